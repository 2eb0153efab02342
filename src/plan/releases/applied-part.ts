import { crdPolicyOf } from "../../build/crds/policy.js";
import { isKeptByHelm } from "../../build/declared/markers.js";
import type { Release } from "../../build/helm/release.js";
import type { HelmCommand, Render } from "../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import { type HelmRun, isHookOf } from "../../flux/helm-hooks.js";
import { valueAt } from "../../lib/json.js";
import { type Comparison, changedPairs } from "./comparison.js";

/** Whether Helm applies this object as a hook in that run. */
export function runsHook({ spec }: Release, run: HelmRun, object: RenderedResource): boolean {
  return object.role === "hook" && isHookOf(run, object) && valueAt(spec, run, "disableHooks") !== true;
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
  const isApplied = (old: RenderedResource | undefined, now: RenderedResource | undefined): boolean => {
    const object = now ?? old;
    if (object?.role !== "crd") {
      const isDeleted = old?.role === "resource" && !isKeptByHelm(old, action);
      return now?.role === "resource" || isDeleted || (object !== undefined && runsHook(release, action, object));
    }
    // No policy ever deletes a CRD.
    return now !== undefined && (policy === "CreateReplace" || (policy === "Create" && !old));
  };
  const skipped: Comparison = { before, after, includes: (old, now) => now?.role === "crd" && !isApplied(old, now) };
  return {
    deploys: { before, after, includes: isApplied, run: action },
    skippedCrds: before && changedPairs(skipped).length > 0 ? skipped : undefined,
  };
}
