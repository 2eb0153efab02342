import { type AppliedObject, type Cluster, isUnknownText, type ObjectRef } from "../../cluster/model.js";
import { objectKey, refFrom } from "../../cluster/object-index.js";
import type { Settings } from "../../config/settings.js";
import { remember } from "../../core/collections.js";
import { type FieldPath, type Json, listAt, objectAt, stringAt } from "../../core/json.js";
import { describeObject, isFluxKustomization } from "../../core/kube-object.js";
import { editDistance } from "../../core/nearest.js";
import { type Fault, nameSite } from "../observation.js";

/** One object that a Flux object cannot do without. */
export interface Reference {
  readonly holder: AppliedObject;
  readonly path: FieldPath;
  readonly field: string;
  readonly ref: ObjectRef;
}

const SOURCE_KINDS = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"];
const MISTAKEN_FOR: Readonly<Record<string, readonly string[]>> = {
  ...Object.fromEntries(SOURCE_KINDS.map((kind) => [kind, SOURCE_KINDS.filter((other) => other !== kind)])),
  ConfigMap: ["Secret"],
  Secret: ["ConfigMap"],
  Kustomization: ["HelmRelease"],
  HelmRelease: ["Kustomization"],
};

function referencesIn(holder: AppliedObject): Reference[] {
  const one = (path: FieldPath, toRef: (entry: Json) => ObjectRef = (entry) => refFrom(holder, entry)): Reference[] => {
    const entry = objectAt(holder.body, "spec", ...path);
    const field = String(path.findLast((step) => typeof step === "string"));
    return entry && entry.optional !== true ? [{ holder, path: ["spec", ...path], field, ref: toRef(entry) }] : [];
  };
  const each = (path: FieldPath, toRef?: (entry: Json) => ObjectRef): Reference[] =>
    listAt(holder.body, "spec", ...path).flatMap((_, index) => one([...path, index], toRef));
  const sameNamespace = (entry: Json): ObjectRef => ({ ...refFrom(holder, entry), namespace: holder.namespace });
  return [
    ...[["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"]].flatMap((path) => one(path)),
    ...each(["valuesFrom"], sameNamespace),
    ...each(["postBuild", "substituteFrom"], sameNamespace),
    ...each(["dependsOn"], (entry) => refFrom(holder, entry, holder.kind)),
  ].filter(({ ref }) => ref.kind && ref.name && !isUnknownText(holder, `${ref.namespace}/${ref.name}`));
}

const known = new WeakMap<Cluster, Reference[]>();

export function referencesOf(cluster: Cluster): Reference[] {
  return remember(known, cluster, () =>
    ["Kustomization", "HelmRelease", "HelmChart"].flatMap((kind) => cluster.index.ofKind(kind)).flatMap(referencesIn),
  );
}

/** Something in Git says that a controller will create the object. */
function isProvided(cluster: Cluster, ref: ObjectRef): boolean {
  if (cluster.sources.isRootSource(ref) || (ref.kind === "ExternalArtifact" && cluster.sources.generatorOf(ref)))
    return true;
  if (ref.kind === "Kustomization")
    return [...cluster.appliers.values()].some((each) => !each.manifest && objectKey(each) === objectKey(ref));
  if (ref.kind !== "Secret" && ref.kind !== "ConfigMap") return false;
  return cluster.index.all.some(({ kind, group, namespace, name, body }) => {
    const named = [
      stringAt(body, "spec", "target", "name"),
      stringAt(body, "spec", "secretName"),
      stringAt(body, "spec", "destination", "name"),
    ];
    const isMaker = group !== "" && /Secret|OnePassword|^Bundle$/.test(kind);
    const isCopied =
      name === ref.name &&
      /reflect|replicat|kubed|sync/.test(Object.keys(objectAt(body, "metadata", "annotations") ?? {}).join());
    return (
      isCopied ||
      ((namespace ?? ref.namespace) === ref.namespace && (named.includes(ref.name) || (isMaker && name === ref.name)))
    );
  });
}

/** The references that nothing in Git satisfies. */
export function danglingReferences(cluster: Cluster, settings: Settings): Reference[] {
  return referencesOf(cluster).filter(
    ({ ref }) =>
      !cluster.index.find(ref) && !settings.isExternal(ref.kind, ref.namespace, ref.name) && !isProvided(cluster, ref),
  );
}

interface Evidence {
  readonly found: AppliedObject;
  readonly what: string;
  readonly help: string;
}

function evidenceAgainst(cluster: Cluster, { ref, holder, field }: Reference): Evidence | undefined {
  const ofKind = (kind: string): AppliedObject[] =>
    cluster.index.ofKind(kind).filter(({ target }) => target === ref.target);
  const isUnseen = ({ applierId }: AppliedObject): boolean => cluster.appliers.get(applierId)?.isUnseen ?? false;
  // An object that is put to use where it is does not look like a slip for this one.
  const isSpare = ({ key }: AppliedObject): boolean =>
    !referencesOf(cluster).some((other) => objectKey(other.ref) === key);
  const isData = ref.kind === "Secret" || ref.kind === "ConfigMap";
  const neighbours = ofKind(ref.kind).filter(({ namespace }) => namespace === ref.namespace);

  const hashed = neighbours.find(
    ({ name }) => name.startsWith(ref.name) && /^-[2456789bcdfghkmt]{10}$/.test(name.slice(ref.name.length)),
  );
  if (hashed) {
    const help = `add a nameReference for ${holder.kind} under the kustomization's configurations, or set disableNameSuffixHash`;
    return { found: hashed, what: `kustomize names it ${hashed.name}`, help };
  }
  const elsewhere = ofKind(ref.kind).find(
    (each) => each.name === ref.name && !isUnseen(each) && !isUnseen(holder) && (!isData || isSpare(each)),
  );
  if (
    elsewhere &&
    ref.namespace !== null &&
    elsewhere.namespace !== null &&
    !isUnknownText(elsewhere, elsewhere.namespace)
  ) {
    const help = isData
      ? `${field} reads only from ${ref.namespace}: put the ${ref.kind} there`
      : `set namespace: ${elsewhere.namespace} in ${field}`;
    return { found: elsewhere, what: `it is in the namespace ${elsewhere.namespace}`, help };
  }
  const otherKind = (MISTAKEN_FOR[ref.kind] ?? [])
    .flatMap(ofKind)
    .find((each) => each.name === ref.name && each.namespace === ref.namespace && (!isData || isSpare(each)));
  if (otherKind) {
    const help =
      field === "dependsOn"
        ? `a ${holder.kind} can depend only on another ${holder.kind}`
        : `set kind: ${otherKind.kind}`;
    return { found: otherKind, what: `that is a ${otherKind.kind}`, help };
  }
  const withoutDigits = (name: string): string => name.replace(/\d+/g, "");
  const isSlip = ({ name }: AppliedObject): boolean =>
    ref.name.length >= 5 &&
    editDistance(name, ref.name) <= (ref.name.length >= 14 ? 2 : 1) &&
    withoutDigits(name) !== withoutDigits(ref.name);
  const similar = neighbours.find((each) => each.key !== holder.key && isSlip(each) && (!isData || isSpare(each)));
  return (
    similar && {
      found: similar,
      what: `there is one named ${similar.name}`,
      help: `change the name to ${similar.name}`,
    }
  );
}

export function missingReference({ holder, path, field, ref }: Reference, what: string, help: string): Fault {
  const subject = describeObject(holder);
  const says =
    field === "dependsOn"
      ? `dependency '${ref.namespace}/${ref.name}' not found`
      : `${ref.kind} "${ref.name}" not found`;
  return {
    rule: "reference-missing",
    subject,
    detail: objectKey(ref),
    message: `${subject} needs ${describeObject(ref)} for its ${field}, but ${what}`,
    help,
    notes: [
      `Flux will log: ${says}`,
      `if it exists outside Git, list ${ref.kind}/${ref.namespace}/${ref.name} under external in .prefluxrc`,
    ],
    sites: [{ object: holder, path: [...path, "name"], label: "not found" }],
    object: holder,
    stops: isFluxKustomization(holder) ? holder.key : undefined,
    isFatal: true,
  };
}

/** Absence from Git proves nothing, so only references with a near miss beside them are faults. */
export function referenceFaults(cluster: Cluster, dangling: readonly Reference[]): Fault[] {
  return dangling.flatMap((reference) => {
    const evidence = evidenceAgainst(cluster, reference);
    if (!evidence) return [];
    const fault = missingReference(reference, evidence.what, evidence.help);
    return { ...fault, sites: [...fault.sites, nameSite(evidence.found, "closest match")] };
  });
}
