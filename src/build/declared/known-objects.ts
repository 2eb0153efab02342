import type { KnownObject, ObjectName } from "../../load/cluster-facts/facts.js";
import { type Declared, isPruning, type ResourceId } from "./model.js";
import { objectKey } from "./resource-index.js";

/**
 * What the facts say about an object that Git does not declare. Git wins for what it manages: if a snapshot has the
 * object from a Kustomization that prunes and no longer applies it, it has gone since.
 */
export function knownObject(
  { facts, owners, index, api }: Declared,
  ref: ObjectName & ResourceId,
): KnownObject | "absent" | undefined {
  if (facts.isExternal(ref)) return {};
  const lacksNamespace = ref.namespace === null && api.scopeOf(ref.group, ref.kind) === "namespaced";
  const known = ref.target === "" && !lacksNamespace ? facts.objectOf(ref) : undefined;
  if (known === "absent" || !known?.kustomization || facts.live) return known;
  const [namespace = "", name = ""] = known.kustomization.split("/");
  const owner = owners.get(objectKey({ target: "", kind: "Kustomization", namespace, name }));
  return owner && isPruning(owner) && !index.get(objectKey(ref, ref.group)) ? "absent" : known;
}
