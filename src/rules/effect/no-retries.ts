import { nameLocation } from "../../build/declared/locations.js";
import { listNames } from "../../flux/kube-object.js";
import { valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { LIST, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { howToRetry } from "../shared/retry-advice.js";

export default defineRule({
  id: "no-retries",
  category: "Will not take effect",
  severity: "notice",
  summary: "A new release has no retries, so one failure stalls it",
  why: "By default Flux tries an install once. After a failure the release stalls until someone steps in.",
  firesWhen: "A new release has neither remediation retries nor a retry strategy.",
  safeWay: "Set `install.remediation.retries` or, from Flux 2.7, `install.strategy.name: RetryOnFailure`.",
  examples: {
    invalid: {
      merged: [replace(LIST, "  - web.yaml")],
      change: [append(LIST, "  - web.yaml")],
      at: "apps/web.yaml:4",
      names: "apps/web",
    },
    valid: { when: "with retries", also: [append(RELEASE, "  install: { remediation: { retries: 3 } }")] },
  },
  plan({ releases, head: declared }) {
    if (declared.install.featureGate("helm-controller", "DefaultToRetryOnFailure")) return [];
    const setting = declared.behaviours.hasRetryStrategy
      ? "install.strategy.name: RetryOnFailure"
      : "install.remediation.retries: 3";
    return releases.flatMap(({ verdict, base, head, object }): ProblemDetails | [] => {
      if (verdict !== "install" || base || !head) return [];
      const retries = (action: string): boolean =>
        Boolean(valueAt(head.spec, action, "remediation", "retries")) ||
        valueAt(head.spec, action, "strategy", "name") === "RetryOnFailure";
      if (retries("install") || retries("upgrade")) return [];
      return {
        subject: object,
        cause: setting,
        message: (subjects) => `one failed install will stall ${listNames(subjects)}: no retries are set`,
        help: `set ${setting}, and the same under upgrade; ${howToRetry(head)}`,
        locations: [nameLocation(object, "new release")],
      };
    });
  },
});
