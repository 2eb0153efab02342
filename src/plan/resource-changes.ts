import { isLeftAlone, isProtectedFromPruning } from "../build/declared/markers.js";
import type { Resource } from "../build/declared/model.js";
import { appliedObjects } from "../build/helm/rendering/resources.js";
import type { ClusterPlan } from "./cluster-plan.js";

/** An object that the change creates or edits. */
export interface ResourceChange {
  readonly before: Resource | undefined;
  readonly after: Resource;
}

/**
 * What the change creates or edits, chart output included. Edits that wait for a suspension or a failure are listed
 * too, so that one mistake does not hide the next.
 */
export function resourceChanges({ objects, releases }: ClusterPlan): ResourceChange[] {
  const waiting = [...objects.blocked.values()].filter(({ blockedBy }) => blockedBy.kind !== "pinned");
  const applied = [...objects.changes.values(), ...waiting].flatMap(({ before, after }) =>
    after && !isLeftAlone(after) ? { before, after } : [],
  );
  const rendered = releases.flatMap(({ ships, replaces, deploys }) => {
    const old = new Map((replaces?.render ?? deploys?.before)?.objects?.map((object) => [object.key, object]));
    return (ships?.render ? appliedObjects(ships.render) : [])
      .map((after) => ({ before: old.get(after.key), after }))
      .filter(({ before, after }) => before?.hash !== after.hash);
  });
  return [...applied, ...rendered];
}

/** The objects that a failing Kustomization will prune as soon as it is repaired. */
export function postponedDeletions({ objects, head }: ClusterPlan): Resource[] {
  return [...objects.blocked.values()].flatMap(({ before, after, blockedBy }) => {
    const owner = before && !after && blockedBy.kind === "failing" ? head.owners.get(before.ownerId) : undefined;
    const prunes = owner?.state === "built" && owner.spec.prune === true;
    return before && prunes && !isProtectedFromPruning(before, owner) ? before : [];
  });
}
