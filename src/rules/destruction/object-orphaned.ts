import { nameLocation } from "../../build/declared/locations.js";
import { listObjects } from "../../flux/kube-object.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { dropClaim, stopPruning } from "../examples/repository.js";
import { defineRule } from "../rule.js";

export default defineRule({
  id: "object-orphaned",
  category: "Destroys",
  severity: "notice",
  summary: "An object leaves Git but stays in the cluster",
  why: "What Flux does not prune, it forgets. Turning pruning on later does not remove it.",
  firesWhen:
    "An object leaves Git but stays: pruning is off, it is protected, or its owner is deleted while suspended.",
  safeWay: "If it should go, turn pruning on in an earlier merge, or delete it by hand afterwards.",
  mayBeMeant: true,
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
  plan({ objects, releases }) {
    return [...objects.changes.values()].flatMap(({ change, before, staysBecause }): ProblemDetails[] => {
      const isReleaseLeft =
        change === "delete" &&
        releases.some(({ object, verdict }) => object.key === before?.key && verdict === "orphan");
      if (!before || (change !== "orphan" && !isReleaseLeft)) return [];
      const because = staysBecause ?? "it is deleted while suspended, so Helm does not uninstall it";
      return [
        {
          subject: before,
          cause: because,
          message: (subjects) =>
            `${listObjects(subjects)} ${subjects.length > 1 ? "leave Git but stay" : "leaves Git but stays"} in the cluster: ${because}`,
          help: `if it should go, ${isReleaseLeft ? "run helm uninstall" : "delete it with kubectl"} after the merge; Flux will not come back to it`,
          locations: [nameLocation(before, "removed")],
        },
      ];
    });
  },
});
