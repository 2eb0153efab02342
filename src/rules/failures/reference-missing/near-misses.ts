// Evidence that a reference to an object that is not in Git is a mistake.

import { MAKER_KINDS, mayMake, productsOf } from "../../../build/declared/made-elsewhere.js";
import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import type { Outline } from "../../../build/declared/outline.js";
import { groupOf } from "../../../build/declared/resource-index.js";
import { manifestsInReach } from "../../../build/kustomize/patches.js";
import { asTarget, isConfigData, type Reference, type Target, targetOf } from "../../../build/references/references.js";
import { groupKindOf, REFERENCE_FIELDS, splitKind } from "../../../build/references/table.js";
import { withoutHashSuffix } from "../../../flux/kube-object.js";
import { controllerOf } from "../../../flux/tables/lifecycle.js";
import { type Json, listAt, stringsAt } from "../../../lib/json.js";
import type { ClusterContext } from "../../rule.js";
import { RBAC } from "../../shared/bindings.js";
import { belongsToOperator, hasUnseenOwner, unreadOwner } from "../../shared/checked-resources.js";
import { containersOf } from "../../shared/containers.js";
import { referencesTo } from "../../shared/references.js";
import { isTypoOf } from "../../shared/typos.js";
import { hasName } from "./scripts.js";

export interface NearMiss {
  /** The object that was meant, or the one that makes it. */
  readonly found: Resource;
  /** Follows "… does not exist", and starts with its own punctuation. */
  readonly what: string;
  readonly help: string;
  /** It holds even if a chart in the namespace could not be rendered. */
  readonly isSure?: boolean;
  /** The object is in use where it is, so the reference may be to another that is created outside Git. */
  readonly isWeak?: boolean;
}

interface Candidate extends Target {
  readonly found: Resource;
}

interface Search {
  readonly context: ClusterContext;
  readonly reference: Reference;
  /** The objects of a kind that exist, or that a controller makes. */
  candidates(kind?: string): Candidate[];
}

const FAMILIES: readonly (readonly string[])[] = [
  ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"],
  ["ConfigMap", "Secret"],
  ["Kustomization", "HelmRelease"],
  ["Deployment", "StatefulSet", "DaemonSet"],
  ["Role", "ClusterRole"],
  ["Issuer", "ClusterIssuer"],
  ["SecretStore", "ClusterSecretStore"],
];

function isFluxObject({ group, kind }: Target): boolean {
  return controllerOf(group, kind) !== undefined;
}

function neighbours({ candidates, reference: { ref } }: Search): Candidate[] {
  return candidates().filter(({ namespace }) => namespace === ref.namespace);
}

async function isInUse({ context: { cluster } }: Search, candidate: Candidate): Promise<boolean> {
  // A chart uses what it renders.
  if ("release" in candidate.found.provenance) return true;
  return (await referencesTo(cluster, candidate)).some(({ field }) => field !== "subjects");
}

function hasHashAfter(start: string, name: string): boolean {
  return name !== start && withoutHashSuffix(name) === start;
}

/** kustomize follows the references of Kubernetes' own kinds, but only within one build. */
function renamingHelp({ object: from }: Reference, inCustomResource: string): string {
  const isCustom = belongsToOperator(from) || isFluxObject(from);
  if (isCustom && !("release" in from.provenance)) return inCustomResource;
  return "kustomize updates a reference only in the same build and namespace: write the full name, and set disableNameSuffixHash if it has a hash";
}

function withHashSuffix(search: Search): NearMiss | undefined {
  const { ref, object: from } = search.reference;
  const match = neighbours(search).find(({ name }) => hasHashAfter(ref.name, name));
  const help = renamingHelp(
    search.reference,
    `add a nameReference for ${from.kind} under the kustomization's configurations, or set disableNameSuffixHash`,
  );
  return match && { found: match.found, what: `: kustomize names it ${match.name}`, help, isSure: true };
}

/** Kustomize does not follow the references in a custom resource when it renames their object. */
function withAffix(search: Search): NearMiss | undefined {
  const { ref, object: from } = search.reference;
  const { ownerId } = "release" in from.provenance ? from.provenance.release : from;
  const match = neighbours(search).find(({ name, found: object }) => {
    if (object.ownerId !== ownerId || !("built" in object.provenance)) return false;
    const { inputs, built } = object.provenance;
    const renamers = inputs.layers.filter(({ content }) => content.namePrefix || content.nameSuffix);
    const renamed = renamers
      .filter((layer) => manifestsInReach(inputs, layer).has(built.origin ?? ""))
      .reduce((name, { content }) => `${content.namePrefix ?? ""}${name}${content.nameSuffix ?? ""}`, ref.name);
    return renamed !== ref.name && (name === renamed || hasHashAfter(renamed, name));
  });
  const help = renamingHelp(
    search.reference,
    `kustomize does not add the prefix or suffix to references in a ${from.kind}: write the full name, or add a nameReference under configurations`,
  );
  return match && { found: match.found, what: `: kustomize names it ${match.name}`, help, isSure: true };
}

/** A Kustomization that is not in Git may set another namespace. */
function hasSureNamespace(declared: Declared, object: Resource): boolean {
  return object.namespace !== null && !isUnknownText(object, object.namespace) && !hasUnseenOwner(declared, object);
}

async function inOtherNamespace(search: Search): Promise<NearMiss | undefined> {
  const { declared } = search.context;
  const { ref, object: from, field, role, crosses } = search.reference;
  if (ref.namespace === null || !hasSureNamespace(declared, from)) return undefined;
  const match = search
    .candidates()
    .find(({ name, found }) => name === ref.name && found.key !== from.key && hasSureNamespace(declared, found));
  if (!match) return undefined;
  const isUsed = !isFluxObject(ref) && (await isInUse(search, match));
  // Shared settings are often copied to each namespace: by hand, or by something that was not built.
  if (isUsed && (role === "credential" || unreadOwner(declared))) return undefined;
  const help = crosses
    ? `set namespace: ${match.namespace} in ${field}`
    : `${field} reads only from ${ref.namespace}: put the ${ref.kind} there`;
  const what = `, but there is one in the namespace ${match.namespace}`;
  return { found: match.found, what, help, isSure: isFluxObject(ref), isWeak: isUsed && role !== "input" };
}

async function ofOtherKind(search: Search): Promise<NearMiss | undefined> {
  const { ref, object: from, field } = search.reference;
  const match = (FAMILIES.find((kinds) => kinds.includes(ref.kind)) ?? [])
    .filter((kind) => kind !== ref.kind)
    .flatMap((kind) => search.candidates(kind))
    .find(
      ({ key, name, namespace }) =>
        name === ref.name &&
        key !== from.key &&
        (namespace === null || namespace === (ref.namespace ?? from.namespace)),
    );
  // A ConfigMap in use often has a Secret of the same name beside it, kept out of Git.
  if (!match || (isConfigData(ref) && (await isInUse(search, match)))) return undefined;
  if (isConfigData(ref) && search.reference.role === "credential") return undefined;
  const isDependency = field === "dependsOn" && search.reference.role === "input";
  const hasKindField = !isConfigData(ref) || search.reference.role === "input";
  const help = isDependency
    ? `a ${from.kind} can depend only on another ${from.kind}`
    : hasKindField
      ? `set kind: ${match.kind}`
      : `read it as a ${match.kind}`;
  return {
    found: match.found,
    what: `, but there is a ${match.kind} with that name`,
    help,
    isSure: !isConfigData(ref),
  };
}

async function withSimilarName(search: Search): Promise<NearMiss | undefined> {
  const { ref, object: from } = search.reference;
  const match = neighbours(search).find(({ key, name }) => key !== from.key && isTypoOf(ref.name, name));
  if (!match) return undefined;
  const isSure = isFluxObject(ref) || match.found.ownerId === from.ownerId || !(await isInUse(search, match));
  return {
    found: match.found,
    what: `. Did you mean ${match.name}?`,
    help: `change the name to ${match.name}`,
    isSure,
  };
}

/** Whether the object is a role that lets a pod write the target by name, or a workload whose script applies it. */
function mayWrite(object: Resource, { name }: Target): boolean {
  const allowsIt = (rule: Json): boolean =>
    stringsAt(rule, "resourceNames").includes(name) &&
    stringsAt(rule, "verbs").some((verb) => ["*", "create", "update", "patch"].includes(verb));
  if (object.group === RBAC) return listAt(object.body, "rules").some(allowsIt);
  return containersOf(object).some(([, container]) => {
    const script = [...stringsAt(container, "command"), ...stringsAt(container, "args")].join(" ");
    return /\b(create|apply)\b/.test(script) && hasName(script, name);
  });
}

/** Whether a pod or an operator may create the target for this object. Operators name what they make after it. */
export function mayBeMadeFor(object: Resource, ref: Target): boolean {
  if (mayWrite(object, ref)) return true;
  const isKnown = [Object.keys(REFERENCE_FIELDS), MAKER_KINDS].some((kinds) => kinds.includes(groupKindOf(object)));
  if (isKnown || !belongsToOperator(object) || /Monitor$|Rule$|Policy$|Dashboard$|^Middleware$/.test(object.kind))
    return false;
  // A short name is also found in the middle of many an unrelated word.
  const words = `-${ref.name}-`.replaceAll(".", "-");
  const name = object.name.replaceAll(".", "-");
  return (
    words.includes(`-${name}`) || words.includes(`${name}-`) || JSON.stringify(object.body).includes(`"${ref.name}"`)
  );
}

/** The object that a reference was most likely meant for. `siblings` are the other objects of the same chart. */
export async function nearMissOf(
  context: ClusterContext,
  reference: Reference,
  siblings: readonly Resource[],
): Promise<NearMiss | undefined> {
  const { cluster, declared, deleted } = context;
  const { ref, role } = reference;
  const likely =
    role === "input" || ref.namespace === null ? [] : cluster.releasesNamed(ref, (name) => resembles(name, ref));
  const rendered = [...siblings, ...(await cluster.renderedByAll(likely)).found];
  const ofKind = ({ group, kind }: { group: string; kind: string }): Resource[] =>
    [
      ...declared.index.ofKindWhere(kind, (outline) => mayHaveSimilar(outline, kind, ref), group),
      ...rendered.filter((each) => each.kind === kind && each.group === group),
    ].filter(({ target, key }) => target === ref.target && !deleted.has(key));
  const candidates = (kind = ref.kind): Candidate[] => [
    ...ofKind({ kind, group: kind === ref.kind || belongsToOperator(ref) ? ref.group : groupOf(kind) }).map(
      (found) => ({
        ...asTarget(declared, found),
        found,
      }),
    ),
    ...(kind === "Secret" ? MAKER_KINDS.map(splitKind).flatMap(ofKind).flatMap(productsOf) : [])
      .filter((product) => product.kind === kind)
      .map((product) => ({ ...targetOf(product), found: product.maker })),
  ];
  for (const find of [withHashSuffix, withAffix, inOtherNamespace, ofOtherKind, withSimilarName]) {
    const nearMiss = await find({ context, reference, candidates });
    if (!nearMiss) continue;
    if (role === "input" || isFluxObject(ref)) return nearMiss;
    const nearby = [...rendered, ...declared.index.mentioning(ref.name.split("-")[0] ?? "")];
    return nearby.some((each) => each.namespace === ref.namespace && mayBeMadeFor(each, ref)) ? undefined : nearMiss;
  }
  return undefined;
}

/** Whether a release of that name may render the object that was meant. */
function resembles(release: string, { name }: Target): boolean {
  return name.includes(release) || isTypoOf(name, release) || isTypoOf(name.slice(0, release.length), release);
}

/** Whether a deferred owner may apply, or have a controller make, an object with about the name of the target. */
function mayHaveSimilar(outline: Outline, kind: string, { name: wanted }: Target): boolean {
  const isSimilar = (name: string): boolean => name === wanted || isTypoOf(wanted, name) || hasHashAfter(wanted, name);
  if (MAKER_KINDS.some((each) => splitKind(each).kind === kind)) return mayMake(outline, isSimilar);
  return outline.objects.some((object) => object.kind === kind && isSimilar(object.name));
}
