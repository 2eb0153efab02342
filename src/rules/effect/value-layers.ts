import { type FieldPath, isObject, type JsonObject, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import type { Release } from "../../helm/release.js";
import { isChart, type ResolvedChart } from "../../helm/resolving/resolved-chart.js";
import type { Site } from "../../plan/observation.js";
import { placeInFile } from "../../sources/place.js";

/** One source of a release's values. */
export interface Layer {
  readonly id: string;
  readonly name: string;
  readonly values: JsonObject;
  readonly isChartDefault: boolean;
  readonly hasTargetPath: boolean;
  siteOf(path: FieldPath, label: string): Site;
}

/** Weakest first. */
export function layersOf(
  release: Release,
  chart: ResolvedChart | undefined,
): { layers: Layer[]; winnerOf(path: FieldPath): Layer | undefined } {
  const { layers: references, composed } = release.values();
  const plain = { isChartDefault: false, hasTargetPath: false };
  const defaults = (isChart(chart?.built) ? chart.built.defaults : []).map(({ path, file, values }): Layer => {
    const siteOf = (field: FieldPath, label: string): Site => ({ place: placeInFile(file, field), label });
    return { ...plain, id: path, name: file.repoPath ?? path, values, isChartDefault: true, siteOf };
  });
  const given = composed.layers.map((values, index): Layer => {
    const { object, data, ref, key, targetPath } = references[index] ?? {};
    if (!object || !data || !ref)
      return {
        ...plain,
        id: "inline",
        name: "the inline values",
        values,
        siteOf: (field, label) => ({ object: release.object, path: ["spec", "values", ...field], label }),
      };
    const id = `${ref.kind} ${ref.name.replace(/-[2456789bcdfghkmt]{10}$/, "")} ${key} ${targetPath}`;
    const siteOf = (field: FieldPath, label: string): Site => ({
      object,
      path: data.path,
      inside: targetPath ? undefined : { path: field },
      label,
    });
    return { ...plain, id, name: describeObject(ref), values, hasTargetPath: targetPath !== undefined, siteOf };
  });
  // A list or a scalar replaces all that is below it, so the winner is whoever sets the nearest such parent.
  const setsIn = (values: JsonObject, path: FieldPath): boolean =>
    path.some((_, depth) => {
      const value = valueAt(values, ...path.slice(0, depth + 1));
      return value !== undefined && (!isObject(value) || depth === path.length - 1);
    });
  const winnerOf = (path: FieldPath): Layer | undefined =>
    given[composed.assignmentsTo(path)[0]?.layer ?? -1] ??
    [...defaults, ...given].findLast(({ values }) => setsIn(values, path));
  return { layers: [...defaults, ...given], winnerOf };
}
