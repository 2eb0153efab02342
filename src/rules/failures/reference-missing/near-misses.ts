// Evidence that a reference to an object that is not in Git is a mistake.

import { type Declared, isUnknownText, type Resource, type ResourceId } from "../../../build/declared/model.js";
import { manifestsInReach } from "../../../build/kustomize/patches.js";
import { editDistance } from "../../../lib/nearest.js";
import { isData } from "../../shared/references.js";

export interface NearMiss {
  readonly found: Resource;
  /** Continues "…, but". */
  readonly what: string;
  readonly help: string;
}

interface Sought {
  readonly holder: Resource;
  readonly field: string;
  readonly ref: ResourceId;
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

function candidates({ index }: Declared, { target }: ResourceId, kind: string): Resource[] {
  return index.ofKind(kind).filter((each) => each.target === target);
}

function neighboursOf(declared: Declared, ref: ResourceId): Resource[] {
  return candidates(declared, ref, ref.kind).filter(({ namespace }) => namespace === ref.namespace);
}

function hasHashAfter(start: string, name: string): boolean {
  return name.startsWith(start) && HASH_SUFFIX.test(name.slice(start.length));
}

function withHashSuffix(declared: Declared, { ref, holder }: Sought): NearMiss | undefined {
  const found = neighboursOf(declared, ref).find(({ name }) => hasHashAfter(ref.name, name));
  const help = `add a nameReference for ${holder.kind} under the kustomization's configurations, or set disableNameSuffixHash`;
  return found && { found, what: `kustomize names it ${found.name}`, help };
}

/** Kustomize does not follow the references in a custom resource when it renames their object. */
function withAffix(declared: Declared, { ref, holder }: Sought): NearMiss | undefined {
  const found = neighboursOf(declared, ref).find((object) => {
    if (object.ownerId !== holder.ownerId || !("built" in object.provenance)) return false;
    const { inputs, built } = object.provenance;
    const renamers = inputs.layers.filter(({ content }) => content.namePrefix || content.nameSuffix);
    const renamed = renamers
      .filter((layer) => manifestsInReach(inputs, layer).has(built.origin ?? ""))
      .reduce((name, { content }) => `${content.namePrefix ?? ""}${name}${content.nameSuffix ?? ""}`, ref.name);
    return object.name === renamed || (renamed !== ref.name && hasHashAfter(renamed, object.name));
  });
  const help = `a name prefix or suffix does not reach into a ${holder.kind}: write the full name, or add a nameReference under configurations`;
  return found && { found, what: `kustomize names it ${found.name}`, help };
}

function inOtherNamespace(
  declared: Declared,
  { ref, holder, field }: Sought,
  isReferredTo: (object: Resource) => boolean,
): NearMiss | undefined {
  // A Kustomization that is not in Git may set another namespace.
  const hasSureNamespace = (object: Resource): boolean =>
    object.namespace !== null &&
    !isUnknownText(object, object.namespace) &&
    !declared.owners.get(object.ownerId)?.isUnseen;
  const found = candidates(declared, ref, ref.kind).find(
    (each) => each.name === ref.name && each.key !== holder.key && hasSureNamespace(each),
  );
  if (!found || !hasSureNamespace(holder)) return undefined;
  // Shared settings are often copied to each namespace, and what does that may be in a part that was not built.
  const hasUnbuiltPart = [...declared.owners.values()].some(({ state }) => state === "skipped");
  if (isData(ref) && hasUnbuiltPart && isReferredTo(found)) return undefined;
  const help = isData(ref)
    ? `${field} reads only from ${ref.namespace}: put the ${ref.kind} there`
    : `set namespace: ${found.namespace} in ${field}`;
  return { found, what: `it is in the namespace ${found.namespace}`, help };
}

function ofOtherKind(
  declared: Declared,
  { ref, holder, field }: Sought,
  isReferredTo: (object: Resource) => boolean,
): NearMiss | undefined {
  const found = (MISTAKEN_FOR[ref.kind] ?? [])
    .flatMap((kind) => candidates(declared, ref, kind))
    .find(({ name, namespace }) => name === ref.name && namespace === ref.namespace);
  // A ConfigMap in use often has a Secret of the same name beside it, kept out of Git.
  if (!found || (isData(ref) && isReferredTo(found))) return undefined;
  const help =
    field === "dependsOn" ? `a ${holder.kind} can depend only on another ${holder.kind}` : `set kind: ${found.kind}`;
  return { found, what: `that is a ${found.kind}`, help };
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

function withSimilarName(declared: Declared, { ref, holder }: Sought): NearMiss | undefined {
  const slipsAllowed = ref.name.length >= 14 ? 2 : Number(ref.name.length >= 3);
  const found = neighboursOf(declared, ref).find(
    ({ key, name }) =>
      key !== holder.key && editDistance(name, ref.name) <= slipsAllowed && !areSiblings(name, ref.name),
  );
  return found && { found, what: `there is one named ${found.name}`, help: `change the name to ${found.name}` };
}

/** The object that a reference was most likely meant for. */
export function nearMissOf(
  declared: Declared,
  sought: Sought,
  isReferredTo: (object: Resource) => boolean,
): NearMiss | undefined {
  return (
    withHashSuffix(declared, sought) ??
    withAffix(declared, sought) ??
    inOtherNamespace(declared, sought, isReferredTo) ??
    ofOtherKind(declared, sought, isReferredTo) ??
    withSimilarName(declared, sought)
  );
}
