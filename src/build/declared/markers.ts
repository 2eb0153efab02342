import type { HelmRun } from "../../flux/helm-hooks.js";
import type { KubeObject } from "../../flux/kube-object.js";
import { stringAt, valueAt } from "../../lib/json.js";
import type { Owner } from "./model.js";

/** Whether a `kustomize.toolkit.fluxcd.io/` label or annotation has this value, in any case. */
export function hasMarker({ body }: KubeObject, name: string, value: string): boolean {
  return ["labels", "annotations"].some(
    (field) => stringAt(body, "metadata", field, `kustomize.toolkit.fluxcd.io/${name}`)?.toLowerCase() === value,
  );
}

export function isSuspended(object: KubeObject | undefined): boolean {
  return valueAt(object?.body, "spec", "suspend") === true;
}

/** Flux does not apply the object at all. */
export function isLeftAlone(object: KubeObject): boolean {
  return hasMarker(object, "reconcile", "disabled") || hasMarker(object, "ssa", "ignore");
}

/** Flux does not update the object once it exists. */
export function isNeverUpdated(object: KubeObject): boolean {
  return isLeftAlone(object) || hasMarker(object, "ssa", "ifnotpresent");
}

/** The annotation that has an owner of this kind replace an object which it cannot update. */
export function forceMarkerOf({ kind }: Pick<Owner, "kind">): string {
  return kind === "ResourceSet" ? "fluxcd.controlplane.io/force" : "kustomize.toolkit.fluxcd.io/force";
}

/** Flux deletes the object and creates it again when an update is refused. */
export function isForced(object: KubeObject, owner: Owner): boolean {
  if (owner.kind === "ResourceSet")
    return [object, owner.manifest].some(
      (each) => stringAt(each?.body, "metadata", "annotations", forceMarkerOf(owner)) === "enabled",
    );
  return owner.spec.force === true || hasMarker(object, "force", "enabled");
}

/** The annotation that stops an owner of this kind from pruning an object. */
export function pruneMarkerOf({ kind }: Pick<Owner, "kind">): string {
  return kind === "ResourceSet" ? "fluxcd.controlplane.io/prune" : "kustomize.toolkit.fluxcd.io/prune";
}

/**
 * Flux reads these annotations from the live object. Those of `isLeftAlone` would also prevent pruning, but when they
 * are written in Git, Flux never applies them, so the live object lacks them.
 */
export function isProtectedFromPruning(object: KubeObject, owner: Owner): boolean {
  if (owner.kind === "HelmRelease") return isKeptByHelm(object);
  return owner.kind === "ResourceSet"
    ? stringAt(object.body, "metadata", "annotations", pruneMarkerOf(owner)) === "disabled"
    : hasMarker(object, "prune", "disabled");
}

/** Helm reads the annotation in any letter case when it uninstalls, and only as `keep` when it upgrades. */
export function isKeptByHelm({ body }: KubeObject, run: HelmRun = "uninstall"): boolean {
  const policy = stringAt(body, "metadata", "annotations", "helm.sh/resource-policy");
  return (run === "upgrade" ? policy : policy?.trim().toLowerCase()) === "keep";
}
