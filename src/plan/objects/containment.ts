import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { stringAt } from "../../core/json.js";
import type { KubeObject } from "../../core/kube-object.js";

export function isNamespace({ group, kind }: KubeObject): boolean {
  return kind === "Namespace" && group === "";
}

/** Whether this is the Namespace that the cluster's own Flux runs in. */
export function isFluxNamespace({ appliers }: Cluster, object: KubeObject & { readonly target: string }): boolean {
  const [root] = appliers.values();
  return isNamespace(object) && object.target === "" && object.name === (root?.namespace ?? "flux-system");
}

/** A test for the objects in a Namespace, or of a CRD. */
export function isInside({ target, kind, name, body }: AppliedObject): (object: AppliedObject) => boolean {
  const defined = `${stringAt(body, "spec", "group")}/${stringAt(body, "spec", "names", "kind")}`;
  return (object) =>
    object.target === target &&
    (kind === "Namespace" ? object.namespace === name : `${object.group}/${object.kind}` === defined);
}
