import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Chart, ValuesFile } from "../../build/helm/charts/chart.js";
import { defaultsOf, type WrittenDefaults } from "../../build/helm/charts/defaults.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { describeObject, withoutHashSuffix } from "../../flux/kube-object.js";
import { spanInFile } from "../../lib/files/span.js";
import { type FieldPath, isObject, type JsonObject, valueAt } from "../../lib/json.js";
import { childPath, clampPath } from "../../lib/paths.js";

/** One source of a release's values. */
export interface Layer {
  readonly id: string;
  readonly name: string;
  readonly values: JsonObject;
  readonly isChartDefault: boolean;
  /** It is a chart's own values.yaml, as opposed to one of valuesFiles for some environment. */
  readonly isValuesYaml: boolean;
  /** How many subchart names come before its own keys in `values`. */
  readonly depth: number;
  readonly hasTargetPath: boolean;
  locationOf(path: FieldPath, label: string): ProblemLocation;
}

/** A file of default values, whose keys the release finds under the subchart `names`. */
function defaultsLayer({ path, file, values }: ValuesFile, names: readonly string[], isValuesYaml: boolean): Layer {
  return {
    id: [...names, path].join("/"),
    name: file.repoPath ?? path,
    values: names.reduceRight((inner, name): JsonObject => ({ [name]: inner }), values),
    isChartDefault: true,
    isValuesYaml,
    depth: names.length,
    hasTargetPath: false,
    locationOf: (field, label) => ({ span: spanInFile(file, field.slice(names.length)), label }),
  };
}

/** The defaults of the subcharts that are written in this repository. */
function subchartLayers({ request, declared }: Release, chart: Chart): Layer[] {
  if (!request || !isChartInSource(request)) return [];
  const layersBelow = ({ subcharts }: WrittenDefaults, parents: readonly string[]): Layer[] =>
    subcharts
      .filter(({ isPublished }) => !isPublished)
      .flatMap((subchart) => {
        const names = [...parents, subchart.name];
        const [{ file } = {}] = subchart.documents;
        const own = file?.repoPath ? [{ path: "values.yaml", file, values: subchart.values }] : [];
        return [...layersBelow(subchart, names), ...own.map((each) => defaultsLayer(each, names, true))];
      });
  return layersBelow(defaultsOf(chart, false, declared.behaviours.embedsHelm4 ? 4 : 3), []);
}

function chartLayers(release: Release, chart: Chart): Layer[] {
  const { valuesFiles = [], chart: directory = "" } = release.request ?? {};
  const isOwn = (path: string): boolean =>
    valuesFiles.length === 0 || path === childPath(clampPath(directory), "values.yaml");
  return [
    ...subchartLayers(release, chart),
    ...chart.defaults.map((each) => defaultsLayer(each, [], isOwn(each.path))),
  ];
}

interface Layers {
  /** Lowest precedence first. */
  readonly layers: Layer[];
  winnerOf(path: FieldPath): Layer | undefined;
}

export function layersOf(release: Release, chart: ResolvedChart | undefined): Layers {
  const { layers: references, composed } = release.values();
  const plain = { isChartDefault: false, isValuesYaml: false, depth: 0, hasTargetPath: false };
  const defaults = isChart(chart?.built) ? chartLayers(release, chart.built) : [];
  const given = composed.layers.map((values, index): Layer => {
    const { object, data, ref, key, targetPath } = references[index] ?? {};
    const locationOf = (field: FieldPath, label: string): ProblemLocation =>
      object && data && ref
        ? { object, path: data.path, inside: targetPath ? undefined : { path: field }, label }
        : { object: release.object, path: ["spec", "values", ...field], label };
    if (!object || !data || !ref) return { ...plain, id: "inline", name: "the inline values", values, locationOf };
    const id = `${ref.kind} ${withoutHashSuffix(ref.name)} ${key} ${targetPath}`;
    return { ...plain, id, name: describeObject(ref), values, hasTargetPath: targetPath !== undefined, locationOf };
  });
  // A list or a scalar replaces all that is below it, so a layer also wins by setting a parent to one.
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
