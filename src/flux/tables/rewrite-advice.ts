import type { FieldPath } from "../../lib/json.js";
import { isFluxGroup } from "./lifecycle.js";

const NO_EFFECT = "Remove it: nothing replaces it.";

const ADVICE: ReadonlyMap<unknown, string> = new Map([
  ["valuesFile", "Make it the first item of valuesFiles."],
  ["patchesStrategicMerge", "Move each item to the start of patches, as `patch:` with the item as a string."],
  ["patchesJson6902", "Move each item to the end of patches, with its target and its operations as a string."],
  ["validation", NO_EFFECT],
  ["gitImplementation", NO_EFFECT],
  ["accessFrom", NO_EFFECT],
]);

/** What to write in place of a field that a newer Flux API version no longer has. */
export function rewriteAdvice(group: string, path: FieldPath): string | undefined {
  return isFluxGroup(group) ? ADVICE.get(path.at(-1)) : undefined;
}
