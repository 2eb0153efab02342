import { valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { inEachPlan, withoutKind } from "../rule.js";
import { howToRevive } from "./retries.js";

export const noRetries = inEachPlan(({ releases, head: cluster }) =>
  releases.flatMap(({ verdict, base, head, object }): Observation[] => {
    if (
      verdict !== "install" ||
      base ||
      !head ||
      cluster.install.featureGate("helm-controller", "DefaultToRetryOnFailure")
    )
      return [];
    const retries = (action: string): boolean =>
      Boolean(valueAt(head.spec, action, "remediation", "retries")) ||
      valueAt(head.spec, action, "strategy", "name") === "RetryOnFailure";
    if (retries("install") || retries("upgrade")) return [];
    const setting = cluster.behaviours.hasRetryStrategy
      ? "install.strategy.name: RetryOnFailure"
      : "install.remediation.retries: 3";
    return [
      {
        rule: "no-retries",
        subject: describeObject(object),
        cause: setting,
        message: (subjects) => `one failed install will stall ${listOf(subjects.map(withoutKind))}: no retries are set`,
        help: `set ${setting}, and the same under upgrade; ${howToRevive(head)}`,
        sites: [nameSite(object, "new release")],
      },
    ];
  }),
);
