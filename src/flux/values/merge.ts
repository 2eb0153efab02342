import { isObject, type JsonObject, setKey, valueAt } from "../../lib/json.js";

/**
 * Flux's `MergeMaps`: two maps merge, and in any other pairing `override` wins, a null included.
 * A map is copied only where both sides have one; every other node is shared with the side that it came from.
 */
export function mergeMaps(base: JsonObject, override: JsonObject): JsonObject {
  const merged = { ...base };
  for (const [key, value] of Object.entries(override)) {
    const beneath = valueAt(base, key);
    setKey(merged, key, isObject(value) && isObject(beneath) ? mergeMaps(beneath, value) : value);
  }
  return merged;
}
