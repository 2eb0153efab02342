import { type FieldPath, type JsonObject, valueAt } from "../core/json.js";
import type { Chart } from "../helm/chart.js";
import type { Release } from "../helm/release.js";
import { textOf } from "../sources/place.js";

/** What each of a release's layers of values, shadowed or not, has at `path`. */
export function writtenAt(release: Release, chart: Chart, path: FieldPath): string[] {
  const layers: JsonObject[] = [...chart.defaults.map(({ values }) => values), ...release.values().composed.layers];
  return layers.flatMap((layer) => {
    const value = valueAt(layer, ...path);
    return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
  });
}

/** The values that a chart's own templates print into a Secret's data, as far as their text tells. */
export function pathsIntoSecrets({ files }: Chart): FieldPath[] {
  return [...files.files]
    .filter(([path]) => path.startsWith("templates/"))
    .flatMap(([, file]) => textOf(file).split(/^---/m))
    .filter((document) => /^kind: *"?Secret\b/m.test(document))
    .flatMap((document) => document.split(/^(?:data|stringData):/m).slice(1))
    .flatMap((data) => data.match(/\{\{(?!-?\s*(?:if|else|with|range)\b).*?\}\}/g) ?? [])
    .flatMap((action) => [...action.matchAll(/\.Values\.([\w.]+)/g)].map(([, path = ""]) => path.split(".")));
}
