import { nameLocation } from "../../build/declared/locations.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { describeObject } from "../../flux/kube-object.js";
import { describeCondition } from "../../load/cluster-facts/status.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { isRequested, isSpecEdited } from "../../plan/releases/decide.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { replace } from "../examples/edits.js";
import { RELEASE, setInlineTag } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { kubectlCommand, resetCommand } from "../shared/flux-commands.js";

/**
 * A new generation, chart version or values resets the failure counts.
 * helm-controller v1.3.0, internal/action/reset.go, MustResetFailures
 */
function getsAnotherTry({ base, head, verdict, helmAction }: ReleasePlan): boolean {
  if (!base || !head || verdict === "unknown" || verdict === "upgrade" || verdict === "reinstall") return true;
  if (helmAction && helmAction.type !== "none") return true;
  return isSpecEdited(base, head) || (head.declared.behaviours.hasForceAndReset && isRequested("resetAt", base, head));
}

/** Set if the live cluster says that the release has used up its retries. */
export function stalledRelease(declared: Declared, object: Resource, more = ""): ProblemDetails | undefined {
  const { stalled, failure } = (object.target === "" && declared.facts.live?.statusOf(object)) || {};
  if (!stalled) return undefined;
  const why = failure && failure.reason !== stalled.reason ? ` (${failure.reason})` : "";
  return {
    subject: object,
    message: `${describeObject(object)} has used up its retries (${describeCondition(stalled)})${more}`,
    help: `once the cause is gone, run \`${resetCommand(declared, object)}\``,
    notes: [`\`${kubectlCommand(declared, "describe", object)}\` shows why it failed${why}`],
    locations: [nameLocation(object, "stalled in the cluster")],
  };
}

export default defineRule({
  id: "release-stalled",
  category: "Will not take effect",
  severity: "warning",
  summary: "A release has used up its retries, and this change does not reset them",
  why: "Flux stops trying a failed release until its spec, chart version or values change, or a reset is requested.",
  firesWhen:
    "With `--context`: the cluster says that a release is stalled, and the change touches it without resetting its retries. With `--all`, any stalled release.",
  safeWay: "Run `flux reconcile helmrelease NAME --reset`, or put the fix into the release's values or chart version.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      change: [replace(RELEASE, "  name: web", "  name: web", "  annotations: { retry: please }")],
      inCluster: "apps/web is stalled",
      at: "apps/web.yaml:4",
      names: "apps/web",
    },
    valid: { when: "when its values change", instead: [setInlineTag] },
  },
  plan({ releases, head }, { everything }) {
    const { live } = head.facts;
    if (!live) return [];
    const planned = new Map(releases.map((plan) => [plan.object.key, plan]));
    const stalled = [...live.statuses.values()].filter(({ stalled }) => stalled);
    return stalled.flatMap((status) => {
      const key = objectKey({ ...status, target: "" });
      const plan = planned.get(key);
      const object = (plan ? !getsAnotherTry(plan) : everything) ? head.index.get(key) : undefined;
      return (object && stalledRelease(head, object, plan ? ", and this change does not reset them" : "")) ?? [];
    });
  },
});
