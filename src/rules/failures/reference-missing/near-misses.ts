// Evidence that a reference to an object that is not in Git is a mistake.

import { type Declared, isUnknownText, type Resource, type ResourceId } from "../../../build/declared/model.js";
import type { Outline } from "../../../build/declared/outline.js";
import { manifestsInReach } from "../../../build/kustomize/patches.js";
import { editDistance } from "../../../lib/nearest.js";
import { isConfigData, isReferredTo, type Reference } from "../../shared/references.js";

export interface NearMiss {
  readonly found: Resource;
  /** Follows "… does not exist", and starts with its own punctuation. */
  readonly what: string;
  readonly help: string;
}

const SOURCE_KINDS = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"];
const MISTAKEN_FOR: Readonly<Record<string, readonly string[]>> = {
  ...Object.fromEntries(SOURCE_KINDS.map((kind) => [kind, SOURCE_KINDS.filter((other) => other !== kind)])),
  ConfigMap: ["Secret"],
  Secret: ["ConfigMap"],
  Kustomization: ["HelmRelease"],
  HelmRelease: ["Kustomization"],
};
const HASH_SUFFIX = /^-[2456789bcdfghkmt]{10}$/;

/** Whether a reference to `wanted` could be meant for an object called `name`, with or without a hash suffix. */
export function mayBeMistakenFor(wanted: string, name: string): boolean {
  const [one, other] = [wanted.replace(/-[2456789bcdfghkmt]{10}$/, ""), name.replace(/-[2456789bcdfghkmt]{10}$/, "")];
  const typosAllowed = typosAllowedIn(wanted);
  return (
    one === other || (Math.abs(one.length - other.length) <= typosAllowed && editDistance(one, other) <= typosAllowed)
  );
}

function typosAllowedIn(name: string): number {
  return name.length >= 14 ? 2 : Number(name.length >= 3);
}

/** Objects of a kind. They include all with a similar name, and all that the referrer's own owner applies. */
function candidates({ index }: Declared, { target, name }: ResourceId, kind: string): Resource[] {
  const hasSimilar = ({ objects }: Outline): boolean =>
    objects.some((object) => object.kind === kind && mayBeMistakenFor(name, object.name));
  return index.ofKindWhere(kind, hasSimilar).filter((each) => each.target === target);
}

function neighboursOf(declared: Declared, ref: ResourceId): Resource[] {
  return candidates(declared, ref, ref.kind).filter(({ namespace }) => namespace === ref.namespace);
}

function hasHashAfter(start: string, name: string): boolean {
  return name.startsWith(start) && HASH_SUFFIX.test(name.slice(start.length));
}

function withHashSuffix(declared: Declared, { ref, object: from }: Reference): NearMiss | undefined {
  const found = neighboursOf(declared, ref).find(({ name }) => hasHashAfter(ref.name, name));
  const help = `add a nameReference for ${from.kind} under the kustomization's configurations, or set disableNameSuffixHash`;
  return found && { found, what: `: kustomize names it ${found.name}`, help };
}

/** Kustomize does not follow the references in a custom resource when it renames their object. */
function withAffix(declared: Declared, { ref, object: from }: Reference): NearMiss | undefined {
  const found = neighboursOf(declared, ref).find((object) => {
    if (object.ownerId !== from.ownerId || !("built" in object.provenance)) return false;
    const { inputs, built } = object.provenance;
    const renamers = inputs.layers.filter(({ content }) => content.namePrefix || content.nameSuffix);
    const renamed = renamers
      .filter((layer) => manifestsInReach(inputs, layer).has(built.origin ?? ""))
      .reduce((name, { content }) => `${content.namePrefix ?? ""}${name}${content.nameSuffix ?? ""}`, ref.name);
    return object.name === renamed || (renamed !== ref.name && hasHashAfter(renamed, object.name));
  });
  const help = `kustomize does not add the prefix or suffix to references in a ${from.kind}: write the full name, or add a nameReference under configurations`;
  return found && { found, what: `: kustomize names it ${found.name}`, help };
}

function inOtherNamespace(declared: Declared, { ref, object: from, field }: Reference): NearMiss | undefined {
  // A Kustomization that is not in Git may set another namespace.
  const hasSureNamespace = (object: Resource): boolean =>
    object.namespace !== null &&
    !isUnknownText(object, object.namespace) &&
    !declared.owners.get(object.ownerId)?.isUnseen;
  const found = candidates(declared, ref, ref.kind).find(
    (each) => each.name === ref.name && each.key !== from.key && hasSureNamespace(each),
  );
  if (!found || !hasSureNamespace(from)) return undefined;
  // Shared settings are often copied to each namespace, possibly by something that was not built.
  const hasUnbuiltPart = (): boolean => [...declared.owners.values()].some(({ state }) => state === "skipped");
  if (isConfigData(ref) && isReferredTo(declared, found) && hasUnbuiltPart()) return undefined;
  const help = isConfigData(ref)
    ? `${field} reads only from ${ref.namespace}: put the ${ref.kind} there`
    : `set namespace: ${found.namespace} in ${field}`;
  return { found, what: `, but there is one in the namespace ${found.namespace}`, help };
}

function ofOtherKind(declared: Declared, { ref, object: from, field }: Reference): NearMiss | undefined {
  const found = (MISTAKEN_FOR[ref.kind] ?? [])
    .flatMap((kind) => candidates(declared, ref, kind))
    .find(({ name, namespace }) => name === ref.name && namespace === ref.namespace);
  // A ConfigMap in use often has a Secret of the same name beside it, kept out of Git.
  if (!found || (isConfigData(ref) && isReferredTo(declared, found))) return undefined;
  const help =
    field === "dependsOn" ? `a ${from.kind} can depend only on another ${from.kind}` : `set kind: ${found.kind}`;
  return { found, what: `, but there is a ${found.kind} with that name`, help };
}

/** Names such as db-1 and db-2, or vars-eu and vars-us, differ on purpose. */
function areSiblings(one: string, other: string): boolean {
  if (one.replace(/\d+/g, "") === other.replace(/\d+/g, "")) return true;
  const [words, otherWords] = [one.split(/[-.]/), other.split(/[-.]/)];
  const letters = (word: string): string => [...word].sort().join("");
  const isVariant = (word: string, counterpart = ""): boolean =>
    word.length <= 3 && word.length === counterpart.length && letters(word) !== letters(counterpart);
  if (words.length === otherWords.length) return words.some((word, index) => isVariant(word, otherWords[index]));
  return one.startsWith(`${other}-`) || other.startsWith(`${one}-`);
}

function withSimilarName(declared: Declared, { ref, object: from }: Reference): NearMiss | undefined {
  const typosAllowed = typosAllowedIn(ref.name);
  const found = neighboursOf(declared, ref).find(
    ({ key, name }) => key !== from.key && editDistance(name, ref.name) <= typosAllowed && !areSiblings(name, ref.name),
  );
  return found && { found, what: `. Did you mean ${found.name}?`, help: `change the name to ${found.name}` };
}

/** The object that a reference was most likely meant for. */
export function nearMissOf(declared: Declared, reference: Reference): NearMiss | undefined {
  const finders = [withHashSuffix, withAffix, inOtherNamespace, ofOtherKind, withSimilarName];
  return finders.map((find) => find(declared, reference)).find(Boolean);
}
