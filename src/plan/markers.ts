import { stringAt } from "../core/json.js";
import type { KubeObject } from "../core/kube-object.js";

/** Whether a `kustomize.toolkit.fluxcd.io/` label or annotation has this value, in any case. */
export function hasMarker({ body }: KubeObject, name: string, value: string): boolean {
  return ["labels", "annotations"].some(
    (field) => stringAt(body, "metadata", field, `kustomize.toolkit.fluxcd.io/${name}`)?.toLowerCase() === value,
  );
}

/** Flux does not apply the object at all. */
export function isLeftAlone(object: KubeObject): boolean {
  return hasMarker(object, "reconcile", "disabled") || hasMarker(object, "ssa", "ignore");
}

/** Flux does not update the object once it exists. */
export function isNeverUpdated(object: KubeObject): boolean {
  return isLeftAlone(object) || hasMarker(object, "ssa", "ifnotpresent");
}

export function isProtectedFromPruning(object: KubeObject): boolean {
  const byOperator = stringAt(object.body, "metadata", "annotations", "fluxcd.controlplane.io/prune") === "disabled";
  return byOperator || hasMarker(object, "prune", "disabled") || isLeftAlone(object);
}

export function isKeptByHelm({ body }: KubeObject): boolean {
  return stringAt(body, "metadata", "annotations", "helm.sh/resource-policy")?.trim().toLowerCase() === "keep";
}
