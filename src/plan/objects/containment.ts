import type { Declared, Resource } from "../../build/declared/model.js";
import type { KubeObject } from "../../flux/kube-object.js";
import { stringAt } from "../../lib/json.js";

export function isNamespace({ group, kind }: KubeObject): boolean {
  return kind === "Namespace" && group === "";
}

/** Whether this is the Namespace that the cluster's own Flux runs in. */
export function isFluxNamespace({ owners }: Declared, object: KubeObject & { readonly target: string }): boolean {
  const [root] = owners.values();
  return isNamespace(object) && object.target === "" && object.name === (root?.namespace ?? "flux-system");
}

/** A predicate for the objects in a Namespace, or of the kind that a CRD defines. */
export function isInside({ target, kind, name, body }: Resource): (object: Resource) => boolean {
  const defined = `${stringAt(body, "spec", "group")}/${stringAt(body, "spec", "names", "kind")}`;
  return (object) =>
    object.target === target &&
    (kind === "Namespace" ? object.namespace === name : `${object.group}/${object.kind}` === defined);
}

/** The objects in a Namespace, or of the kind that a CRD defines. */
export function objectsInside({ index }: Declared, container: Resource): Resource[] {
  const defined = stringAt(container.body, "spec", "names", "kind");
  return index
    .builtWhere(({ objects }) =>
      objects.some(({ namespace, kind }) => namespace === container.name || kind === defined),
    )
    .filter(isInside(container));
}
