import type { ProblemLocation } from "../../build/declared/locations.js";
import { isFromSecret } from "../../build/declared/release-values.js";
import type { Release } from "../../build/helm/release.js";
import { differingPaths, type FieldPath } from "../../lib/json.js";

/** The line that sets one of a release's values, unless that is in a Secret or is a default of the chart. */
export function valueLocations(release: Release, path: FieldPath, label: string): ProblemLocation[] {
  const { layers, composed } = release.values();
  const position = composed.assignmentsTo(path)[0]?.layer;
  if (position === undefined) return [];
  const layer = layers[position];
  if (!layer) return [{ object: release.object, path: ["spec", "values", ...path], label }];
  if (!layer.object || !layer.data || isFromSecret(layer)) return [];
  return [{ object: layer.object, path: layer.data.path, inside: layer.targetPath ? undefined : { path }, label }];
}

/** The edited value that most likely causes a problem: the only edited one, or else one whose key occurs in `words`. */
export function editedValueLocations(
  base: Release | undefined,
  head: Release | undefined,
  words = "",
): ProblemLocation[] {
  if (!base || !head) return [];
  const paths = differingPaths(base.values().composed.values, head.values().composed.values);
  const named = new Set(words.split(/[^\w-]+/));
  const path = paths.length === 1 ? paths[0] : paths.find((each) => named.has(String(each.at(-1))));
  return path ? valueLocations(head, path, "its values are edited here") : [];
}
