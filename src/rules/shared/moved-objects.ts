import { isProtectedFromPruning } from "../../build/declared/markers.js";
import { type Declared, lineageOf, type Owner, type Resource } from "../../build/declared/model.js";
import type { BlockedBy } from "../../plan/blocked-by.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { fateOnDeletionOf } from "../../plan/objects/pruning.js";

export interface Move {
  readonly object: Resource;
  readonly from: Owner;
  readonly to: Owner;
  /** What keeps the new owner from applying it. */
  readonly blockedBy: BlockedBy | undefined;
}

/** Objects that get a new owner while the old one deletes them. */
export function movesIn({ objects, base, head }: ClusterPlan): Move[] {
  return [...objects.changes.values()].flatMap(({ after, awaited, prunedBy }) => {
    const object = after ?? awaited?.object;
    const to = object && head.owners.get(object.ownerId);
    if (!object || !prunedBy || !to) return [];
    const wasOwner = base?.index.byKey.get(object.key)?.some(({ ownerId }) => ownerId === to.id);
    return wasOwner ? [] : [{ object, from: prunedBy, to, blockedBy: awaited?.blockedBy }];
  });
}

export function heldMoveNotes({ blockedBy }: Move): string[] {
  return blockedBy ? [`${blockedBy.reason}, so nothing is created again until that changes`] : [];
}

/** The outermost owner that the change removes, among this one and its ancestors. */
export function removedAncestor({ base, head }: ClusterPlan, id: string): Owner | undefined {
  const lineage = base ? lineageOf(base, id) : [];
  const firstKept = lineage.findIndex((owner) => head.owners.has(owner.id));
  return firstKept < 0 ? lineage.at(-1) : lineage[firstKept - 1];
}

/** The moved objects, and everything that the Kustomizations among them prune when deleted, at any depth. */
export function deletedBy(base: Declared | undefined, moves: readonly Move[]): Resource[] {
  const reached = new Map(moves.map(({ object }) => [object.key, object]));
  for (const key of reached.keys()) {
    const owner = base?.owners.get(key);
    if (!owner || fateOnDeletionOf(owner).is !== "deleted") continue;
    for (const object of owner.objects) if (!isProtectedFromPruning(object, owner)) reached.set(object.key, object);
  }
  return [...reached.values()];
}
