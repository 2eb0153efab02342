// Makes Helm 4 render a chart as the Helm 3 in an older Flux would.

import { mergeMaps } from "../../../flux/values/merge.js";
import { documentsOf, textOf } from "../../../lib/files/span.js";
import { memoryFile, Tree } from "../../../lib/git/tree.js";
import { isObject, type Json, type JsonObject, setKey, valueAt } from "../../../lib/json.js";
import type { Chart } from "../charts/chart.js";
import { defaultsOf } from "../charts/defaults.js";

/** The nulls of `overrides` that override a value in `defaults`. */
function removals(overrides: Json | undefined, defaults: Json | undefined): JsonObject {
  const found: JsonObject = {};
  if (!isObject(overrides) || !isObject(defaults)) return found;
  for (const [key, value] of Object.entries(overrides)) {
    const beneath = valueAt(defaults, key);
    const inner = removals(value, beneath);
    if (value === null && beneath !== undefined) setKey(found, key, null);
    else if (Object.keys(inner).length > 0) setKey(found, key, inner);
  }
  return found;
}

/**
 * To Helm 3 a null in a chart's defaults removes a subchart's default. Helm 4 does that only for a null among the
 * release's values, so these are the values with which Helm 4 renders as Helm 3 would.
 */
export function withHelm3Nulls(chart: Chart, hasValuesFiles: boolean, values: JsonObject): JsonObject {
  const parent = defaultsOf(chart, hasValuesFiles, 3);
  const beneath = Object.fromEntries(parent.subcharts.map((subchart) => [subchart.name, subchart.values]));
  return mergeMaps(removals(parent.values, beneath), values);
}

/** Helm 3 reads only the first document of values.yaml, and Helm 4 merges them all. */
export function withHelm3Defaults(chart: Chart): Chart {
  const file = chart.files.files.get("values.yaml");
  const documents = file && textOf(file).includes("\n---") ? documentsOf(file, "go") : [];
  if (documents.length < 2) return chart;
  const first = memoryFile(JSON.stringify(documents[0]?.value ?? {}));
  return { ...chart, files: new Tree([...chart.files.files, ["values.yaml", first]]) };
}
