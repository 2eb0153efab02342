import { crdPolicyOf } from "../../build/crds/policy.js";
import type { HelmCommand, Render } from "../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import { valueAt } from "../../lib/json.js";
import { type Comparison, changedPairs } from "./comparison.js";

/** The difference between two renders, split by what the release's settings let Helm apply. */
export interface AppliedPart {
  readonly deploys: Comparison;
  /** New and edited CRDs that the policy leaves out. */
  readonly skippedCrds: Comparison | undefined;
}

export function appliedPart(before: Render | undefined, after: Render, action: HelmCommand): AppliedPart {
  const { release } = after.request;
  const policy = crdPolicyOf(release, action);
  const runsHooks = valueAt(release.spec, action, "disableHooks") !== true;
  const isApplied = (old: RenderedResource | undefined, now: RenderedResource | undefined): boolean => {
    const role = (now ?? old)?.role;
    if (role !== "crd") return role !== "hook" || runsHooks || old?.role === "resource";
    // No policy ever deletes a CRD.
    return now !== undefined && (policy === "CreateReplace" || (policy === "Create" && !old));
  };
  const skipped: Comparison = { before, after, includes: (old, now) => now?.role === "crd" && !isApplied(old, now) };
  return {
    deploys: { before, after, includes: isApplied },
    skippedCrds: before && changedPairs(skipped).length > 0 ? skipped : undefined,
  };
}
