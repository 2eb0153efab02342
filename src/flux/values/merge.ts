import { isObject, type JsonObject, setKey, valueAt } from "../../lib/json.js";

/**
 * Flux's `MergeMaps` (fluxcd/pkg kustomize/v1.39.0, chartutil/merge.go). Two maps merge; otherwise `override` wins, even
 * with a null. A map is copied only where both arguments have one. Every other node is shared with its argument.
 */
export function mergeMaps(base: JsonObject, override: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [key, value] of Object.entries(override)) {
    const beneath = valueAt(base, key);
    setKey(merged, key, isObject(value) && isObject(beneath) ? mergeMaps(beneath, value) : value);
  }
  return merged;
}
