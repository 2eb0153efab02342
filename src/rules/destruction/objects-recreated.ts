import { nameLocation } from "../../build/declared/locations.js";
import { pruneMarkerOf } from "../../build/declared/markers.js";
import type { Owner, Resource } from "../../build/declared/model.js";
import { causeOfRemoval } from "../../build/origins/causing-edit.js";
import { describeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { listOf } from "../../lib/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { InterimBuild } from "../../plan/interim-builds.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { APPS, stopPruning } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import {
  describeInterim,
  firstMerge,
  interimLocations,
  originOfInterim,
  twoMerges,
  whyInterim,
} from "../shared/interim.js";
import { deletedBy, heldMoveNotes, type Move, movesIn, removedAncestor } from "../shared/moved-objects.js";
import { dataAtStake } from "../shared/stateful-kinds.js";

/** The setting that makes deleting a Kustomization or ResourceSet harmless, once it is in the cluster. */
function safeguardFor(plan: ClusterPlan, removed: Owner): Pick<ProblemDetails, "help" | "firstMerge"> {
  const second = "rename or move it";
  if (removed.kind === "ResourceSet")
    return { help: twoMerges(`annotate its objects ${pruneMarkerOf(removed)}: disabled`, second, undefined) };
  const followsPrune = (removed.spec.deletionPolicy ?? "MirrorPrune") === "MirrorPrune";
  const [field, value] = followsPrune ? ["prune", false] : ["deletionPolicy", "Orphan"];
  const edit =
    removed.kind === "Kustomization" ? firstMerge(plan, removed.manifest, ["spec", field], value) : undefined;
  return { help: twoMerges(`set ${field}: ${value} on ${removed.name}`, second, edit), firstMerge: edit };
}

/** The objects are gone from the moment of the interim build until the new spec arrives. */
function prunedOnTheWay(plan: ClusterPlan, build: InterimBuild, objects: readonly Resource[]): ProblemDetails {
  const { old, now, built, specFrom } = build;
  const edit = firstMerge(plan, old.manifest, ["spec", "prune"], false);
  const isSure = originOfInterim(build).now.parentId === undefined && !specFrom;
  const pruner = specFrom ? `${describeObject(now)} gets a wrong spec and deletes` : "it deletes";
  const isEmpty = built.objects.length === 0 && built.inputs;
  return {
    subject: now,
    detail: "interim build",
    message: `${isSure ? "when" : "if"} ${describeInterim(build)}, ${pruner} ${listOf(objects.map(describeObject))}, which it then has to create again`,
    help: twoMerges(`set prune: false on ${old.name}`, "make this change and set prune: true again with it", edit),
    firstMerge: edit,
    notes: [
      whyInterim(build),
      ...(isEmpty
        ? [
            `${isEmpty.directory || "the root"} still exists and builds to nothing; if it were gone, Flux would prune nothing`,
          ]
        : []),
      ...dataAtStake(objects),
    ],
    locations: interimLocations(build),
  };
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
    ...safeguardFor(plan, removed),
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
  summary: "Renaming or moving a Kustomization, or its files, deletes objects that are still wanted",
  why: "To Flux, a renamed Kustomization is one deleted and one created. The old one deletes everything that it applied, including the objects of nested Kustomizations and releases. One whose spec changes first builds the new commit with its old spec, and prunes what that build lacks.",
  firesWhen:
    "A Kustomization that is renamed, moved or merged into another deletes objects that are still wanted, or its old spec builds the new commit without them.",
  safeWay:
    "Use two merges: first set `prune: false` or `deletionPolicy: Orphan`, let Flux apply it, then rename or move. `preflux fix` writes the first as a patch.",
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
    const byBuild = groupBy(plan.objects.changes.values(), ({ recreatedBy }) => recreatedBy);
    return [
      ...[...byRemoved].flatMap(([removed, moves]) => (removed ? [recreation(plan, removed, moves)] : [])),
      ...[...byBuild].flatMap(([build, changes]) =>
        build
          ? prunedOnTheWay(
              plan,
              build,
              changes.flatMap(({ before }) => before ?? []),
            )
          : [],
      ),
    ];
  },
});
