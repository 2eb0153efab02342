import { nameLocation } from "../../build/declared/locations.js";
import type { Resource } from "../../build/declared/model.js";
import { originFileOf } from "../../build/declared/model.js";
import { listObjects } from "../../flux/kube-object.js";
import { isBootstrapFile } from "../../lib/paths.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { isFluxNamespace } from "../../plan/objects/containment.js";
import { leftBehindBy } from "../../plan/objects/interim-deletions.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { dropClaim, stopPruning } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { describeInterim, suspendFirst, whyInterim } from "../shared/interim.js";

function isPartOfFlux({ head }: ClusterPlan, object: Resource): boolean {
  return isFluxNamespace(head, object) || isBootstrapFile(originFileOf(object)?.repoPath ?? "");
}

function leavingGit(plan: ClusterPlan): ProblemDetails[] {
  const { objects, releases } = plan;
  return [...objects.changes.values()].flatMap(({ change, before, staysBecause, isAdopted }): ProblemDetails | [] => {
    const isReleaseLeft =
      change === "delete" && releases.some(({ object, verdict }) => object.key === before?.key && verdict === "orphan");
    if (!before || isAdopted || (change !== "orphan" && !isReleaseLeft)) return [];
    const because = staysBecause ?? "it is deleted while suspended, so Helm does not uninstall it";
    const isFlux = isPartOfFlux(plan, before);
    return {
      subject: before,
      cause: `${because}${isFlux ? " (Flux)" : ""}`,
      message: (subjects) =>
        `${listObjects(subjects)} ${subjects.length > 1 ? "leave Git but stay" : "leaves Git but stays"} in the cluster: ${because}`,
      help: isFlux
        ? "leave it in the cluster: it is part of Flux, which something other than Git now has to keep up to date"
        : `to remove it, ${isReleaseLeft ? "run helm uninstall" : "delete it with kubectl"} after the merge; Flux no longer manages it`,
      locations: [nameLocation(before, "removed")],
    };
  });
}

function ofInterimBuilds(plan: ClusterPlan): ProblemDetails[] {
  const { base, head, interim } = plan;
  return interim.builds.flatMap((build) =>
    (base ? leftBehindBy(base, head, build) : []).map(
      (subject): ProblemDetails => ({
        ...suspendFirst(plan, build),
        subject,
        cause: build.now.id,
        message: (subjects) =>
          `if ${describeInterim(build)}, it creates ${listObjects(subjects)}, which nothing prunes afterwards`,
        notes: [whyInterim(build)],
      }),
    ),
  );
}

export default defineRule({
  id: "object-orphaned",
  category: "Destroys",
  severity: "notice",
  summary: "An object leaves Git but stays in the cluster",
  why: "Flux drops an object that it does not prune from its inventory, so turning pruning on later does not delete it.",
  firesWhen:
    "An object leaves Git but stays: pruning is off, it is protected, or its owner is deleted while suspended.",
  safeWay: "To remove it, turn pruning on in an earlier merge, or delete it by hand afterwards.",
  acceptIf: "this is intended",
  examples: {
    invalid: {
      merged: [stopPruning],
      change: dropClaim,
      at: "apps/uploads.yaml:4",
      names: "PersistentVolumeClaim apps/uploads",
    },
    valid: {
      when: "when pruning is back on first",
      mergedFirst: [replace(stopPruning.file, "  prune: false", "  prune: true")],
      leaves: "data-loss",
    },
  },
  plan: (plan) => [...leavingGit(plan), ...ofInterimBuilds(plan)],
});
