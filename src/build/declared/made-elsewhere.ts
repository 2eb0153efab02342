// ConfigMaps and Secrets that a controller creates, so that Git shows only that they will exist.

import { type FieldPath, listAt, objectAt, stringAt } from "../../lib/json.js";
import type { Settings } from "../../load/config/settings.js";
import type { Resource, ResourceId } from "./model.js";
import type { ResourceIndex } from "./resource-index.js";

/** Where the kinds that produce a Secret, such as ExternalSecret and Certificate, give its name. */
const PRODUCT_NAME_FIELDS: readonly FieldPath[] = [
  ["target", "name"],
  ["secretName"],
  ["destination", "name"],
  ["externalSecretSpec", "target", "name"],
];

/** Whether `object` makes a controller create the Secret or ConfigMap, by generating it or by copying it there. */
function creates({ kind, group, namespace, name, body }: Resource, ref: ResourceId): boolean {
  const annotations = Object.keys(objectAt(body, "metadata", "annotations") ?? {});
  if (name === ref.name && annotations.some((key) => /reflect|replicat|kubed|sync/.test(key))) return true;
  if (group === "kyverno.io")
    return listAt(body, "spec", "rules").some((rule) => stringAt(rule, "generate", "name") === ref.name);
  if (namespace !== null && namespace !== ref.namespace) return false;
  const isNamesake = name === ref.name && group !== "" && /Secret|OnePassword|^Bundle$/.test(kind);
  return isNamesake || PRODUCT_NAME_FIELDS.some((path) => stringAt(body, "spec", ...path) === ref.name);
}

export function isMadeByController(index: ResourceIndex, ref: ResourceId): boolean {
  return index.all.some((object) => creates(object, ref));
}

/** Something in Git or in the config says that the object exists without a manifest. */
export function isMadeElsewhere(index: ResourceIndex, ref: ResourceId, settings: Settings): boolean {
  return settings.isExternal(ref.kind, ref.namespace, ref.name) || isMadeByController(index, ref);
}
