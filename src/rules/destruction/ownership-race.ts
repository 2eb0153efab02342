import { waitsForRevisionOf } from "../../cluster/depends-on.js";
import { pruneMarkerOf } from "../../cluster/markers.js";
import { groupBy } from "../../core/collections.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { nameSite, type Observation, specSite } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";
import { heldMoveNotes, type Move, movesIn, withWhatTheyPrune } from "./moves.js";
import { dataAtStake } from "./stateful.js";

/** The moves from one owner to one other. */
function observe({ base, head }: ClusterPlan, route: string, moves: readonly [Move, ...Move[]]): Observation[] {
  const { from, to, hold } = moves[0];
  const waits = waitsForRevisionOf(to, from);
  const moved = moves.map(({ object }) => object);
  const exposed = withWhatTheyPrune(base, moved);
  const notes = [
    ...heldMoveNotes(moves[0]),
    ...(waits ? [`${to.name} depends on ${from.name}, so the deletion always comes first`] : []),
    ...(exposed.length > moved.length ? ["a pruned Kustomization deletes all that it applied"] : []),
    ...dataAtStake(exposed),
  ];
  return moved.map((object) => ({
    rule: "ownership-race",
    subject: describeObject(object),
    cause: route,
    message: (subjects) =>
      `${describeObject(from)} ${hold || waits ? "will" : "may"} prune ${listOf(subjects)} before ${describeObject(to)} takes over`,
    help: `use two merges: first add the annotation ${pruneMarkerOf(from)}: disabled and let Flux apply that, then make the move`,
    notes,
    sites: [
      nameSite(object, "moves here"),
      ...specSite(head.appliers.get(from.id) ?? from, ["prune"], "the old owner prunes"),
    ],
  }));
}

export const ownershipRace = inEachPlan((plan) => {
  const races = movesIn(plan).filter(({ from }) => plan.head.appliers.has(from.id));
  const byRoute = groupBy(races, ({ from, to }) => `${from.id} ${to.id}`);
  return [...byRoute].flatMap(([route, moves]) => observe(plan, route, moves));
});
