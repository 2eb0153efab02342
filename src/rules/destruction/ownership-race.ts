import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { nameLocation, specLocation } from "../../build/declared/locations.js";
import { pruneMarkerOf } from "../../build/declared/markers.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append, remove, replace } from "../examples/edits.js";
import { CLAIM, configMap } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { heldMoveNotes, type Move, movesIn, withWhatTheyPrune } from "../shared/moved-objects.js";
import { dataAtStake } from "../shared/stateful-kinds.js";

/** The moves from one owner to one other. */
function observe({ base, head }: ClusterPlan, route: string, moves: readonly [Move, ...Move[]]): ProblemDetails[] {
  const { from, to, blockedBy } = moves[0];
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
    subject: object,
    cause: route,
    message: (subjects) =>
      `${describeObject(from)} ${blockedBy || waits ? "will" : "may"} prune ${listObjects(subjects)} before ${describeObject(to)} takes over`,
    help: `use two merges: first add the annotation ${pruneMarkerOf(from)}: disabled and let Flux apply that, then make the move`,
    notes,
    locations: [
      nameLocation(object, "moves here"),
      ...specLocation(head.owners.get(from.id) ?? from, ["prune"], "the old owner prunes"),
    ],
  }));
}

/** In the directory of the root Kustomization. */
const AT_ROOT = "clusters/production/settings.yaml";
const settings = (mode: string): string[] => configMap("name: settings, namespace: apps", `mode: ${mode}`);

export default defineRule({
  id: "ownership-race",
  category: "Destroys",
  severity: "warning",
  summary: "An object moves between Kustomizations while the old one prunes",
  why: "If the old owner runs first it deletes the object, and the new one creates it afresh.",
  firesWhen:
    "An object moves between Kustomizations while the old one prunes, unless `dependsOn` makes that one wait for the new one.",
  safeWay: "Use two merges: first annotate it `kustomize.toolkit.fluxcd.io/prune: disabled`, then move it.",
  mayBeMeant: true,
  examples: {
    invalid: {
      merged: [append(AT_ROOT, ...settings("fast"))],
      change: [remove(AT_ROOT), append(CLAIM, ...settings("fast"))],
      at: "apps/uploads.yaml:11",
      names: "ConfigMap apps/settings",
    },
    valid: {
      when: "after an earlier merge",
      mergedFirst: [
        replace(
          AT_ROOT,
          "metadata: { name: settings, namespace: apps }",
          "metadata: { name: settings, namespace: apps, labels: { kustomize.toolkit.fluxcd.io/prune: disabled } }",
        ),
      ],
    },
  },
  plan(plan) {
    const races = movesIn(plan).filter(({ from }) => plan.head.owners.has(from.id));
    const byRoute = groupBy(races, ({ from, to }) => `${from.id} ${to.id}`);
    return [...byRoute].flatMap(([route, moves]) => observe(plan, route, moves));
  },
});
