import { pruneMarkerOf } from "../../cluster/markers.js";
import type { Applier } from "../../cluster/model.js";
import { groupBy } from "../../core/collections.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { causeOfRemoval } from "../../findings/edit-behind.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";
import { heldMoveNotes, type Move, movesIn, removedAncestor, withWhatTheyPrune } from "./moves.js";
import { dataAtStake } from "./stateful.js";

/** What makes the deletion of an applier harmless, once it is in the cluster. */
function safeguardFor(removed: Applier): string {
  if (removed.kind === "ResourceSet") return `annotate its objects ${pruneMarkerOf(removed)}: disabled`;
  const followsPrune = (removed.spec.deletionPolicy ?? "MirrorPrune") === "MirrorPrune";
  return `set ${followsPrune ? "prune: false" : "deletionPolicy: Orphan"} on ${removed.name}`;
}

function observe(plan: ClusterPlan, removed: Applier, moves: readonly [Move, ...Move[]]): Observation {
  const { base } = plan;
  const subject = describeObject(removed);
  const { to } = moves[0];
  const objects = withWhatTheyPrune(
    base,
    moves.map(({ object }) => object),
  );
  const successor = base?.appliers.has(to.id) ? undefined : to.manifest;
  return {
    rule: "objects-recreated",
    subject,
    cause: removed.manifest && causeOfRemoval(plan, removed.manifest),
    message: `deleting ${subject} deletes ${listOf(objects.map(describeObject))}, which ${describeObject(to)} then has to create again`,
    help: `use two merges: first ${safeguardFor(removed)} and let Flux apply that, then rename or move it`,
    notes: [...heldMoveNotes(moves[0]), ...dataAtStake(objects)],
    sites: [
      ...(successor ? [nameSite(successor, `a new ${to.kind} to Flux`)] : []),
      ...(removed.manifest ? [nameSite(removed.manifest, "deleted, with all that it applied")] : []),
    ],
  };
}

export const objectsRecreated = inEachPlan((plan) => {
  const byRemoved = groupBy(movesIn(plan), ({ from }) => removedAncestor(plan, from.id));
  return [...byRemoved].flatMap(([removed, moves]) => (removed ? [observe(plan, removed, moves)] : []));
});
