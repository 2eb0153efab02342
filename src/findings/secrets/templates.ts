import { type FieldPath, type JsonObject, valueAt } from "../../core/json.js";
import type { Chart } from "../../helm/charts/chart.js";
import type { Release } from "../../helm/release.js";
import { textOf } from "../../sources/place.js";

/** What each of a release's layers of values, shadowed or not, has at `path`. */
export function writtenAt(release: Release, chart: Chart, path: FieldPath): string[] {
  const layers: JsonObject[] = [...chart.defaults.map(({ values }) => values), ...release.values().composed.layers];
  return layers.flatMap((layer) => {
    const value = valueAt(layer, ...path);
    return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
  });
}

/** The actions with which a chart's own templates print into a Secret's data. */
function actionsIntoSecrets({ files }: Chart): string[] {
  return [...files.files]
    .filter(([path]) => path.startsWith("templates/"))
    .flatMap(([, file]) => textOf(file).split(/^---/m))
    .filter((document) => /^kind: *"?Secret\b/m.test(document))
    .flatMap((document) => document.split(/^(?:data|stringData):/m).slice(1))
    .flatMap((data) => data.match(/\{\{(?!-?\s*(?:if|else|with)\b).*?\}\}/g) ?? []);
}

/** The values that go into a Secret, as far as the templates' text tells. */
export function pathsIntoSecrets(chart: Chart): FieldPath[] {
  return actionsIntoSecrets(chart).flatMap((action) =>
    [...action.matchAll(/\.Values\.([\w.]+)/g)].map(([, path = ""]) => path.split(".")),
  );
}

/** The files of the repository that go into a Secret through `.Files`. A glob stands for all that starts like it. */
export function filesIntoSecrets(chart: Chart): string[] {
  const starts = actionsIntoSecrets(chart).flatMap((action) =>
    [...action.matchAll(/\.Files\.\w+\s+"([^"*?{[]*)/g)].map(([, start = ""]) => start),
  );
  return [...chart.files.files].flatMap(([path, { repoPath }]) =>
    repoPath !== undefined && starts.some((start) => path.startsWith(start)) ? repoPath : [],
  );
}
