import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { nameLocation, specLocation } from "../../build/declared/locations.js";
import { pruneMarkerOf } from "../../build/declared/markers.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { remove, replace } from "../examples/edits.js";
import { addSettings, CLAIM, ROOT_SETTINGS } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { firstMerge, twoMerges } from "../shared/interim.js";
import { deletedBy, heldMoveNotes, type Move, movesIn } from "../shared/moved-objects.js";
import { dataAtStake } from "../shared/stateful-kinds.js";

/** All of `moves` have the same old owner and the same new one. */
function races(plan: ClusterPlan, route: string, moves: readonly [Move, ...Move[]]): ProblemDetails[] {
  const { base, head } = plan;
  const { from, to, blockedBy } = moves[0];
  const waits = waitsForRevisionOf(to, from);
  const deleted = deletedBy(base, moves);
  const notes = [
    ...heldMoveNotes(moves[0]),
    ...(waits ? [`${to.name} depends on ${from.name}, so the deletion always comes first`] : []),
    ...(deleted.length > moves.length ? ["a pruned Kustomization deletes everything that it applied"] : []),
    ...dataAtStake(deleted),
  ];
  const running = new Map(from.objects.map((object) => [object.key, object]));
  const marker = ["metadata", "annotations", pruneMarkerOf(from)];
  const edits = moves.map(({ object }) => firstMerge(plan, running.get(object.key), marker, "disabled"));
  return moves.map(({ object }, index) => ({
    subject: object,
    cause: route,
    message: (subjects) =>
      `${describeObject(from)} ${blockedBy || waits ? "will" : "may"} prune ${listObjects(subjects)} before ${describeObject(to)} takes over`,
    help: twoMerges(`add the annotation ${pruneMarkerOf(from)}: disabled`, "make the move", edits[index]),
    firstMerge: edits[index],
    notes,
    locations: [
      nameLocation(object, "moves here"),
      ...specLocation(head.owners.get(from.id) ?? from, ["prune"], "the old owner prunes"),
    ],
  }));
}

export default defineRule({
  id: "ownership-race",
  category: "Destroys",
  severity: "warning",
  summary: "An object moves between Kustomizations while the old one prunes",
  why: "If the old owner runs first it deletes the object, and the new one creates it again.",
  firesWhen:
    "An object moves between Kustomizations while the old one prunes, unless `dependsOn` makes that one wait for the new one.",
  safeWay:
    "Use two merges: first annotate it `kustomize.toolkit.fluxcd.io/prune: disabled`, then move it. `preflux fix` writes the first as a patch.",
  acceptIf: "this is intended",
  examples: {
    invalid: {
      merged: [addSettings(ROOT_SETTINGS, "fast")],
      change: [remove(ROOT_SETTINGS), addSettings(CLAIM, "fast")],
      at: "apps/uploads.yaml:11",
      names: "ConfigMap apps/settings",
    },
    valid: {
      when: "after an earlier merge",
      mergedFirst: [
        replace(
          ROOT_SETTINGS,
          "metadata: { name: settings, namespace: apps }",
          "metadata: { name: settings, namespace: apps, labels: { kustomize.toolkit.fluxcd.io/prune: disabled } }",
        ),
      ],
    },
  },
  plan(plan) {
    const moves = movesIn(plan).filter(({ from }) => plan.head.owners.has(from.id));
    const byRoute = groupBy(moves, ({ from, to }) => `${from.id} ${to.id}`);
    return [...byRoute].flatMap(([route, group]) => races(plan, route, group));
  },
});
