import type { Release } from "../../build/helm/release.js";
import type { HelmCommand, Render } from "../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import { stringAt, valueAt } from "../../lib/json.js";
import { type Comparison, changedPairs } from "./comparison.js";

/** The policy under which an action treats the chart's `crds/` directory. */
export function crdPolicyOf({ spec, declared: { behaviours } }: Release, action: HelmCommand): string {
  const skips =
    action === "install"
      ? behaviours.readsSkipCrds && valueAt(spec, "install", "skipCRDs") === true
      : !behaviours.createsCrdsOnUpgrade;
  return stringAt(spec, action, "crds") ?? (skips ? "Skip" : "Create");
}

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
