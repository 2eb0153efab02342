import { isProtectedFromPruning } from "../../cluster/markers.js";
import { type AppliedObject, type Applier, type Cluster, lineageOf } from "../../cluster/model.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Hold } from "../../plan/holds.js";
import { fateOnDeletionOf } from "../../plan/objects/pruning.js";

export interface Move {
  readonly object: AppliedObject;
  readonly from: Applier;
  readonly to: Applier;
  /** What keeps the new owner from applying it. */
  readonly hold: Hold | undefined;
}

/** Objects that get a new owner while the old one deletes them. */
export function movesIn({ objects, base, head }: ClusterPlan): Move[] {
  return [...objects.changes.values()].flatMap(({ after, awaited, prunedBy }) => {
    const object = after ?? awaited?.object;
    const to = object && head.appliers.get(object.applierId);
    if (!object || !prunedBy || !to) return [];
    const wasOwner = base?.index.byKey.get(object.key)?.some(({ applierId }) => applierId === to.id);
    return wasOwner ? [] : [{ object, from: prunedBy, to, hold: awaited?.hold }];
  });
}

export function heldMoveNotes({ hold }: Move): string[] {
  return hold ? [`${hold.reason}, so nothing is created again until that changes`] : [];
}

/** The outermost applier that the change removes, of those that lead to this one. */
export function removedAncestor({ base, head }: ClusterPlan, id: string): Applier | undefined {
  const lineage = base ? lineageOf(base, id) : [];
  const firstKept = lineage.findIndex((applier) => head.appliers.has(applier.id));
  return firstKept < 0 ? lineage.at(-1) : lineage[firstKept - 1];
}

/** These objects, and all that the Kustomizations among them delete when they are deleted, at any depth. */
export function withWhatTheyPrune(base: Cluster | undefined, objects: readonly AppliedObject[]): AppliedObject[] {
  const reached = new Map(objects.map((object) => [object.key, object]));
  for (const key of reached.keys()) {
    const applier = base?.appliers.get(key);
    if (!applier || fateOnDeletionOf(applier).is !== "deleted") continue;
    for (const object of applier.objects) if (!isProtectedFromPruning(object, applier)) reached.set(object.key, object);
  }
  return [...reached.values()];
}
