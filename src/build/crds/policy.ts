// What Helm does with the CRDs in a chart's crds/ directory.

import { isCrd } from "../../flux/kube-object.js";
import { stringAt, valueAt } from "../../lib/json.js";
import type { Release } from "../helm/release.js";
import type { HelmCommand, Render } from "../helm/rendering/render.js";
import type { RenderedResource } from "../helm/rendering/rendered.js";

/** The policy under which an action treats the chart's `crds/` directory. */
export function crdPolicyOf({ spec, declared: { behaviours } }: Release, action: HelmCommand): string {
  const skips =
    action === "install"
      ? behaviours.readsSkipCrds && valueAt(spec, "install", "skipCRDs") === true
      : !behaviours.createsCrdsOnUpgrade;
  return stringAt(spec, action, "crds") ?? (skips ? "Skip" : "Create");
}

/** `Create` overwrites CRDs in a release that uses server-side apply, which Git does not show. */
export function mayOverwriteCrds(release: Release, action: HelmCommand): boolean {
  return (
    crdPolicyOf(release, action) === "Create" &&
    release.declared.behaviours.createMayOverwriteCrds &&
    valueAt(release.spec, action, "serverSideApply") !== (action === "upgrade" ? "disabled" : false)
  );
}

/** The CRDs that a running release has put into the cluster, taking its chart to be the one that installed them. */
export function installedCrds({ request: { release }, objects = [] }: Render): RenderedResource[] {
  const isSkipped = crdPolicyOf(release, "install") === "Skip" && crdPolicyOf(release, "upgrade") !== "CreateReplace";
  return objects.filter((object) => isCrd(object) && !(object.role === "crd" && isSkipped));
}
