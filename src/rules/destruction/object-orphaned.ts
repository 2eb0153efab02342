import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";

export const objectOrphaned = inEachPlan(({ objects, releases }) =>
  [...objects.changes.values()].flatMap(({ change, before, staysBecause }): Observation[] => {
    const isReleaseLeft =
      change === "delete" && releases.some(({ object, verdict }) => object.key === before?.key && verdict === "orphan");
    if (!before || (change !== "orphan" && !isReleaseLeft)) return [];
    const because = staysBecause ?? "it is deleted while suspended, so Helm does not uninstall it";
    return [
      {
        rule: "object-orphaned",
        subject: describeObject(before),
        cause: because,
        message: (subjects) =>
          `${listOf(subjects)} ${subjects.length > 1 ? "leave Git but stay" : "leaves Git but stays"} in the cluster: ${because}`,
        help: `if it should go, ${isReleaseLeft ? "run helm uninstall" : "delete it with kubectl"} after the merge; Flux will not come back to it`,
        sites: [nameSite(before, "removed")],
      },
    ];
  }),
);
