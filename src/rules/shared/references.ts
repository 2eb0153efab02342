import { isMadeByController } from "../../build/declared/made-elsewhere.js";
import { type Declared, isUnknownText, type Resource, type ResourceId } from "../../build/declared/model.js";
import type { Outline } from "../../build/declared/outline.js";
import { objectKey, refFrom } from "../../build/declared/resource-index.js";
import { remember } from "../../lib/collections.js";
import { type FieldPath, type Json, listAt, objectAt } from "../../lib/json.js";
import type { Settings } from "../../load/config/settings.js";
import { sourceNamesIn } from "../../plan/reach.js";

/** A required reference from `object`, at `path`, to the object `ref`. */
export interface Reference {
  readonly object: Resource;
  readonly path: FieldPath;
  readonly field: string;
  readonly ref: ResourceId;
}

export function isConfigData({ kind }: ResourceId): boolean {
  return kind === "Secret" || kind === "ConfigMap";
}

export function referencesIn(object: Resource): Reference[] {
  const one = (path: FieldPath, toRef = (entry: Json): ResourceId => refFrom(object, entry)): Reference[] => {
    const entry = objectAt(object.body, "spec", ...path);
    const field = String(path.findLast((step) => typeof step === "string"));
    return entry && entry.optional !== true ? [{ object, path: ["spec", ...path], field, ref: toRef(entry) }] : [];
  };
  const each = (path: FieldPath, toRef?: (entry: Json) => ResourceId): Reference[] =>
    listAt(object.body, "spec", ...path).flatMap((_, index) => one([...path, index], toRef));
  const sameNamespace = (entry: Json): ResourceId => ({ ...refFrom(object, entry), namespace: object.namespace });
  return [
    ...[["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"]].flatMap((path) => one(path)),
    ...each(["valuesFrom"], sameNamespace),
    ...each(["postBuild", "substituteFrom"], sameNamespace),
    ...each(["dependsOn"], (entry) => refFrom(object, entry, object.kind)),
  ].filter(({ ref }) => ref.kind && ref.name && !isUnknownText(object, `${ref.namespace}/${ref.name}`));
}

const references = new WeakMap<Declared, Reference[]>();

const REFERRERS = ["Kustomization", "HelmRelease", "HelmChart"];

/** The references of the built objects. Only a HelmRelease's can be missing from them, as the other kinds are built. */
export function builtReferencesOf(declared: Declared): Reference[] {
  return remember(references, declared, () =>
    REFERRERS.flatMap((kind) => declared.index.ofKindWhere(kind, () => false)).flatMap(referencesIn),
  );
}

/** The references whose target has a name that passes the test. */
export function referencesTo(declared: Declared, isWanted: (name: string) => boolean): Reference[] {
  const namesIn = (outline: Outline): string[] => [
    ...sourceNamesIn(outline),
    ...["valuesFrom", "dependsOn"].flatMap((field) => outline.stringsAt("HelmRelease", "spec", field, "name")),
  ];
  declared.index.ofKindWhere("HelmRelease", (outline) => namesIn(outline).some(isWanted));
  return builtReferencesOf(declared).filter(({ ref }) => isWanted(ref.name));
}

export function isReferredTo(declared: Declared, { key, name }: Resource): boolean {
  // kustomize may have added a prefix or a suffix to the name as it is written.
  return referencesTo(declared, (each) => name.includes(each)).some(({ ref }) => objectKey(ref) === key);
}

/** Something in Git says that a controller will create the object. */
function isProvided({ sources, owners, index }: Declared, ref: ResourceId): boolean {
  if (sources.isRootSource(ref)) return true;
  if (ref.kind === "ExternalArtifact") return Boolean(sources.generatorOf(ref));
  if (ref.kind === "Kustomization")
    return [...owners.values()].some((each) => !each.manifest && objectKey(each) === objectKey(ref));
  return isConfigData(ref) && isMadeByController(index, ref);
}

/** Those of the references that nothing in Git satisfies. */
export function danglingReferences(declared: Declared, among: readonly Reference[], settings: Settings): Reference[] {
  return among.filter(
    ({ ref }) =>
      !declared.index.find(ref) &&
      !settings.isExternal(ref.kind, ref.namespace, ref.name) &&
      !isProvided(declared, ref),
  );
}
