import type { Cluster } from "../../cluster/model.js";
import { objectKey } from "../../cluster/object-index.js";
import type { Settings } from "../../config/settings.js";
import { describeObject } from "../../core/kube-object.js";
import { type Fault, nameSite } from "../observation.js";
import { missingReference, type Reference, referencesOf } from "./references.js";

/** A Kustomization that newly requires variables from an object that only its own next run would create. */
export function ownVariablesFaults(base: Cluster, head: Cluster, settings: Settings): Fault[] {
  const wasRequired = ({ ref }: Reference): boolean =>
    referencesOf(base).some((old) => objectKey(old.ref) === objectKey(ref));
  return referencesOf(head).flatMap((reference) => {
    const { holder, field, ref } = reference;
    const copies = field === "substituteFrom" ? head.index.byKey.get(objectKey(ref)) : undefined;
    if (!copies?.every(({ applierId }) => applierId === holder.key)) return [];
    if (base.index.find(ref) || wasRequired(reference) || settings.isExternal(ref.kind, ref.namespace, ref.name))
      return [];
    const fault = missingReference(
      reference,
      "only that same Kustomization creates it, and it reads its variables first",
      `apply ${describeObject(ref)} from another Kustomization or in an earlier merge, or set optional: true`,
    );
    return { ...fault, sites: [...fault.sites, nameSite(copies[0], "not applied until then")] };
  });
}
