// ConfigMaps and Secrets that a controller creates, so that Git shows only that they will exist.

import { listAt, objectAt, stringAt } from "../../lib/json.js";
import type { Settings } from "../../load/config/settings.js";
import type { Resource, ResourceId } from "./model.js";
import type { Outline } from "./outline.js";
import type { ResourceIndex } from "./resource-index.js";

/** Where the kinds that produce a Secret, such as ExternalSecret and Certificate, give its name. */
const PRODUCT_NAME_FIELDS: readonly string[][] = [
  ["target", "name"],
  ["secretName"],
  ["destination", "name"],
  ["externalSecretSpec", "target", "name"],
];

function isCopiedAround({ body }: Resource): boolean {
  return Object.keys(objectAt(body, "metadata", "annotations") ?? {}).some((key) =>
    /reflect|replicat|kubed|sync/.test(key),
  );
}

/** The names of the Secrets and ConfigMaps that `object` makes a controller generate. */
function generatedNamesOf({ kind, group, name, body }: Resource): string[] {
  if (group === "kyverno.io")
    return listAt(body, "spec", "rules").flatMap((rule) => stringAt(rule, "generate", "name") ?? []);
  const namesake = group !== "" && /Secret|OnePassword|^Bundle$/.test(kind) ? [name] : [];
  return [...namesake, ...PRODUCT_NAME_FIELDS.flatMap((path) => stringAt(body, "spec", ...path) ?? [])];
}

/** The names of the Secrets and ConfigMaps that `object` makes a controller create, in any namespace. */
export function productNamesOf(object: Resource): string[] {
  return [...(isCopiedAround(object) ? [object.name] : []), ...generatedNamesOf(object)];
}

/** Whether `object` makes a controller create the Secret or ConfigMap, by generating it or by copying it there. */
function creates(object: Resource, ref: ResourceId): boolean {
  const { group, namespace, name } = object;
  if (name === ref.name && isCopiedAround(object)) return true;
  const isThere = group === "kyverno.io" || namespace === null || namespace === ref.namespace;
  return isThere && generatedNamesOf(object).includes(ref.name);
}

export function isMadeByController(index: ResourceIndex, ref: ResourceId): boolean {
  const isMade = (objects: readonly Resource[]): boolean => objects.some((object) => creates(object, ref));
  const mayMake = (outline: Outline): boolean =>
    outline.objects.some(({ kind, group, name }) => {
      if (name === ref.name) return true;
      const paths = group === "kyverno.io" ? [["rules", "generate", "name"]] : PRODUCT_NAME_FIELDS;
      return paths.some((path) => outline.stringsAt(kind, "spec", ...path).includes(ref.name));
    });
  return isMade(index.built) || isMade(index.builtWhere(mayMake));
}

/** Something in Git or in the config says that the object exists without a manifest. */
export function isMadeElsewhere(index: ResourceIndex, ref: ResourceId, settings: Settings): boolean {
  return settings.isExternal(ref.kind, ref.namespace, ref.name) || isMadeByController(index, ref);
}
