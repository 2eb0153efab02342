import { isMadeByController } from "../../build/declared/made-elsewhere.js";
import { type Declared, isUnknownText, type Resource, type ResourceId } from "../../build/declared/model.js";
import { objectKey, refFrom } from "../../build/declared/resource-index.js";
import { remember } from "../../lib/collections.js";
import { type FieldPath, type Json, listAt, objectAt } from "../../lib/json.js";
import type { Settings } from "../../load/config/settings.js";

/** One object that a Flux object cannot do without. */
export interface Reference {
  readonly holder: Resource;
  readonly path: FieldPath;
  readonly field: string;
  readonly ref: ResourceId;
}

export function isData({ kind }: ResourceId): boolean {
  return kind === "Secret" || kind === "ConfigMap";
}

function referencesIn(holder: Resource): Reference[] {
  const one = (
    path: FieldPath,
    toRef: (entry: Json) => ResourceId = (entry) => refFrom(holder, entry),
  ): Reference[] => {
    const entry = objectAt(holder.body, "spec", ...path);
    const field = String(path.findLast((step) => typeof step === "string"));
    return entry && entry.optional !== true ? [{ holder, path: ["spec", ...path], field, ref: toRef(entry) }] : [];
  };
  const each = (path: FieldPath, toRef?: (entry: Json) => ResourceId): Reference[] =>
    listAt(holder.body, "spec", ...path).flatMap((_, index) => one([...path, index], toRef));
  const sameNamespace = (entry: Json): ResourceId => ({ ...refFrom(holder, entry), namespace: holder.namespace });
  return [
    ...[["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"]].flatMap((path) => one(path)),
    ...each(["valuesFrom"], sameNamespace),
    ...each(["postBuild", "substituteFrom"], sameNamespace),
    ...each(["dependsOn"], (entry) => refFrom(holder, entry, holder.kind)),
  ].filter(({ ref }) => ref.kind && ref.name && !isUnknownText(holder, `${ref.namespace}/${ref.name}`));
}

const known = new WeakMap<Declared, Reference[]>();

export function referencesOf(declared: Declared): Reference[] {
  return remember(known, declared, () =>
    ["Kustomization", "HelmRelease", "HelmChart"].flatMap((kind) => declared.index.ofKind(kind)).flatMap(referencesIn),
  );
}

/** Something in Git says that a controller will create the object. */
function isProvided({ sources, owners, index }: Declared, ref: ResourceId): boolean {
  if (sources.isRootSource(ref)) return true;
  if (ref.kind === "ExternalArtifact") return Boolean(sources.generatorOf(ref));
  if (ref.kind === "Kustomization")
    return [...owners.values()].some((each) => !each.manifest && objectKey(each) === objectKey(ref));
  return isData(ref) && isMadeByController(index, ref);
}

/** The references that nothing in Git satisfies. */
export function danglingReferences(declared: Declared, settings: Settings): Reference[] {
  return referencesOf(declared).filter(
    ({ ref }) =>
      !declared.index.find(ref) &&
      !settings.isExternal(ref.kind, ref.namespace, ref.name) &&
      !isProvided(declared, ref),
  );
}
