import { nameLocation } from "../../build/declared/locations.js";
import { pruneMarkerOf } from "../../build/declared/markers.js";
import type { Owner } from "../../build/declared/model.js";
import { causeOfRemoval } from "../../build/origins/causing-edit.js";
import { describeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { listOf } from "../../lib/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { APPS, stopPruning } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { deletedBy, heldMoveNotes, type Move, movesIn, removedAncestor } from "../shared/moved-objects.js";
import { dataAtStake } from "../shared/stateful-kinds.js";

/** The setting that makes deleting a Kustomization or ResourceSet harmless, once it is in the cluster. */
function safeguardFor(removed: Owner): string {
  if (removed.kind === "ResourceSet") return `annotate its objects ${pruneMarkerOf(removed)}: disabled`;
  const followsPrune = (removed.spec.deletionPolicy ?? "MirrorPrune") === "MirrorPrune";
  return `set ${followsPrune ? "prune: false" : "deletionPolicy: Orphan"} on ${removed.name}`;
}

function recreation(plan: ClusterPlan, removed: Owner, moves: readonly [Move, ...Move[]]): ProblemDetails {
  const { base } = plan;
  const { to } = moves[0];
  const objects = deletedBy(base, moves);
  const successor = base?.owners.has(to.id) ? undefined : to.manifest;
  return {
    subject: removed,
    cause: removed.manifest && causeOfRemoval(plan, removed.manifest),
    message: `deleting ${describeObject(removed)} deletes ${listOf(objects.map(describeObject))}, which ${describeObject(to)} then has to create again`,
    help: `use two merges: first ${safeguardFor(removed)} and let Flux apply that, then rename or move it`,
    notes: [...heldMoveNotes(moves[0]), ...dataAtStake(objects)],
    locations: [
      ...(successor ? [nameLocation(successor, `Flux sees this as a new ${to.kind}`)] : []),
      ...(removed.manifest ? [nameLocation(removed.manifest, "deleted, with everything that it applied")] : []),
    ],
  };
}

const metadata = (name: string): string => `metadata: { name: ${name}, namespace: flux-system }`;

export default defineRule({
  id: "objects-recreated",
  category: "Destroys",
  severity: "error",
  summary: "Renaming or moving a Kustomization deletes objects that are still wanted",
  why: "To Flux, a renamed Kustomization is one deleted and one created. The old one deletes everything that it applied, including the objects of nested Kustomizations and releases.",
  firesWhen: "A Kustomization that is renamed, moved or merged into another deletes objects that are still wanted.",
  safeWay: "Use two merges: first set `prune: false` or `deletionPolicy: Orphan`, let Flux apply it, then rename.",
  headline: "Destroys",
  acceptIf: "this is intended",
  examples: {
    invalid: {
      change: [replace(APPS, metadata("apps"), metadata("shop"))],
      at: "clusters/production/apps.yaml:3",
      names: "Kustomization flux-system/apps",
    },
    valid: { when: "after an earlier merge", mergedFirst: [stopPruning] },
  },
  plan(plan) {
    const byRemoved = groupBy(movesIn(plan), ({ from }) => removedAncestor(plan, from.id));
    return [...byRemoved].flatMap(([removed, moves]) => (removed ? [recreation(plan, removed, moves)] : []));
  },
});
