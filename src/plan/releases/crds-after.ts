import { crdPolicyOf, installedCrds, mayOverwriteCrds } from "../../build/crds/policy.js";
import { isKeptByHelm } from "../../build/declared/markers.js";
import type { Render } from "../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import { isCrd } from "../../flux/kube-object.js";
import { unknown } from "../../lib/unknown.js";
import type { Lookup } from "../cluster.js";
import type { ReleasePlan } from "./release-plan.js";

/** The CRDs that a release leaves in the cluster once Helm has deployed `render`. Both are listed if either may stay. */
export function crdsAfter({ verdict, base, deploys }: ReleasePlan, render: Render): Lookup<RenderedResource[]> {
  const { release } = render.request;
  const action = verdict === "upgrade" ? "upgrade" : "install";
  const policy = crdPolicyOf(release, action);
  const rendered = (render.objects ?? []).filter(isCrd);
  if (base && !deploys?.before && policy !== "CreateReplace" && rendered.some(({ role }) => role === "crd"))
    return { unknown: unknown("needs-cluster", "Helm keeps the CRDs of the old chart, which was not rendered") };

  const old = deploys?.before ? installedCrds(deploys.before) : [];
  const isIn = (crds: readonly RenderedResource[], { name }: RenderedResource): boolean =>
    crds.some((crd) => crd.name === name);
  const applied = rendered.filter(
    (crd) => crd.role !== "crd" || policy === "CreateReplace" || (policy === "Create" && !isIn(old, crd)),
  );
  const kept = old.filter((crd) => !isIn(applied, crd) && (crd.role !== "resource" || isKeptByHelm(crd)));
  const perhaps = mayOverwriteCrds(release, action) ? rendered.filter((crd) => !applied.includes(crd)) : [];
  return { found: [...applied, ...kept, ...perhaps] };
}
