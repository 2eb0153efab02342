import { stringAt } from "../core/json.js";
import type { Release } from "../helm/release.js";
import type { Render } from "../helm/render.js";
import type { RenderedObject } from "../helm/rendered.js";
import { type Comparison, changedPairs } from "./comparison.js";

/** The policy under which an upgrade treats the chart's `crds/` directory. */
export function crdPolicyOf({ spec, cluster }: Release): string {
  return stringAt(spec, "upgrade", "crds") ?? (cluster.behaviours.createsCrdsOnUpgrade ? "Create" : "Skip");
}

/** Parts what an upgrade changes into what Helm applies, and the edits to CRDs that the policy leaves out. */
export function splitByCrdPolicy(
  before: Render,
  after: Render,
  policy: string,
): { deploys: Comparison; ignoredCrds: Comparison | undefined } {
  const isApplied = (old: RenderedObject | undefined, now: RenderedObject | undefined): boolean => {
    if ((old ?? now)?.role !== "crd") return true;
    // No policy ever deletes a CRD.
    return now !== undefined && (policy === "CreateReplace" || (policy === "Create" && !old));
  };
  const ignored: Comparison = { before, after, includes: (old, now) => Boolean(old && now) && !isApplied(old, now) };
  return {
    deploys: { before, after, includes: isApplied },
    ignoredCrds: changedPairs(ignored).length > 0 ? ignored : undefined,
  };
}
