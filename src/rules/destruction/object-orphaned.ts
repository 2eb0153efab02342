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
  plan({ objects, releases }) {
    return [...objects.changes.values()].flatMap(({ change, before, staysBecause }): ProblemDetails | [] => {
      const isReleaseLeft =
        change === "delete" &&
        releases.some(({ object, verdict }) => object.key === before?.key && verdict === "orphan");
      if (!before || (change !== "orphan" && !isReleaseLeft)) return [];
      const because = staysBecause ?? "it is deleted while suspended, so Helm does not uninstall it";
      return {
        subject: before,
        cause: because,
        message: (subjects) =>
          `${listObjects(subjects)} ${subjects.length > 1 ? "leave Git but stay" : "leaves Git but stays"} in the cluster: ${because}`,
        help: `to remove it, ${isReleaseLeft ? "run helm uninstall" : "delete it with kubectl"} after the merge; Flux no longer manages it`,
        locations: [nameLocation(before, "removed")],
      };
    });
  },
});
