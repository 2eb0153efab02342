import { productNamesOf } from "../../../build/declared/made-elsewhere.js";
import type { Resource } from "../../../build/declared/model.js";
import { objectKey } from "../../../build/declared/resource-index.js";
import type { Reach } from "../../../plan/reach.js";
import type { ClusterContext } from "../../rule.js";
import {
  builtReferencesOf,
  isConfigData,
  type Reference,
  referencesIn,
  referencesTo,
} from "../../shared/references.js";
import { mayBeMistakenFor } from "./near-misses.js";

/** The kinds that a reference can name, or be mistaken about. */
const TARGET_KINDS = /^(ConfigMap|Secret|Kustomization|HelmRelease|HelmChart|ExternalArtifact|Bucket|\w+Repository)$/;

/** What an object contributes to whether the references of others are satisfied or mistaken, each with a name. */
function factsOf(object: Resource): [fact: string, name: string][] {
  const { key, kind, name, ownerId } = object;
  const read = referencesIn(object).filter(({ ref }) => isConfigData(ref));
  return [
    ...(TARGET_KINDS.test(kind) ? [[`${key} ${ownerId}`, name] as [string, string]] : []),
    ...productNamesOf(object).map((product): [string, string] => [`${key} makes ${product}`, product]),
    ...read.map(({ ref }): [string, string] => [`${key} reads ${objectKey(ref)}`, ref.name]),
  ];
}

function changedNames({ before, after }: Reach): string[] {
  const [old, now] = [before, after].map((objects) => new Map(objects.flatMap(factsOf)));
  return [...(old ?? []), ...(now ?? [])].flatMap(([fact, name]) => (old?.has(fact) && now?.has(fact) ? [] : name));
}

/** The references that the change edits, and those that it may break or show to be mistaken. */
export function reachedReferences({ declared, reach, deleted }: ClusterContext): Reference[] {
  if (!reach) return builtReferencesOf(declared);
  const names = [
    ...new Set([
      ...changedNames(reach),
      ...[...deleted.values()].filter(({ kind }) => TARGET_KINDS.test(kind)).map(({ name }) => name),
    ]),
  ];
  const isNear = (wanted: string): boolean => names.some((name) => mayBeMistakenFor(wanted, name));
  const near = new Set(names.length > 0 ? referencesTo(declared, isNear) : []);
  const edited = new Set([...reach.before, ...reach.after].map(({ key }) => key));
  // The root has an id of its own.
  for (const id of reach.owners) edited.add(declared.owners.get(id)?.manifest?.key ?? id);
  return builtReferencesOf(declared).filter((each) => near.has(each) || edited.has(each.object.key));
}
