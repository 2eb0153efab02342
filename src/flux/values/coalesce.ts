import { isDeepStrictEqual } from "node:util";
import { type FieldPath, type JsonObject, valueAt } from "../../lib/json.js";
import { type ChartTree, overlay } from "./overlay.js";
import { type Contribution, leafOn, plainValues, type Table, tableOf } from "./value-tree.js";

export interface ChartDefaults {
  /** The alias, if it has one. */
  name: string;
  values: JsonObject;
  /** In the order of Chart.yaml. */
  subcharts: readonly ChartDefaults[];
  condition?: string;
  tags?: readonly string[];
  /** The chart is in `charts/`, but its parent's Chart.yaml does not list it. */
  unlisted?: boolean;
}

export interface Coalesced {
  values: JsonObject;
  /** The winner first. Where a null removed the key, that null comes first. */
  contributionsTo(path: FieldPath): Contribution[];
  /** Whether Helm renders the subchart that these names lead to. */
  isEnabled(names: readonly string[]): boolean;
}

interface ChartNode extends ChartTree {
  readonly source: ChartDefaults;
  readonly subcharts: readonly ChartNode[];
}

/**
 * The `.Values` that Helm 3.19 (up to 3.19.4) or 4.2 gives a chart's templates, except for `import-values`. Follows
 * Helm 4.2, pkg/chart/common/util/coalesce.go. Throws `SubchartValuesError`.
 */
export function coalesceValues(chart: ChartDefaults, user: JsonObject, helmMajor: 3 | 4): Coalesced {
  const given = tableOf(user, undefined);
  const enabled = withoutDisabled(chartOf(chart, []), given, [], helmMajor);
  const table = overlay(withSubchartDefaults(enabled, helmMajor), given, { helmMajor, keepsNulls: false });

  function contributionsTo(path: FieldPath): Contribution[] {
    const all = candidatesFor(enabled, user, path);
    const found = leafOn(table, path);
    if (!found) return all;
    const value = valueAt(found.leaf.value, ...found.rest);
    // A scalar or list higher up has replaced everything beneath it.
    if (value === undefined) return [];
    const winner = { chart: found.leaf.chart, path: [...found.leaf.path, ...found.rest], value };
    return [
      winner,
      ...all.filter((other) => !isDeepStrictEqual([other.chart, other.path], [winner.chart, winner.path])),
    ];
  }

  return { values: plainValues(table), contributionsTo, isEnabled: (names) => hasSubchart(enabled, names) };
}

function hasSubchart({ subcharts }: ChartNode, [first, ...rest]: readonly string[]): boolean {
  return first === undefined || subcharts.some((subchart) => subchart.name === first && hasSubchart(subchart, rest));
}

function chartOf(source: ChartDefaults, names: readonly string[]): ChartNode {
  const ordered = source.subcharts.toSorted((a, b) => Number(!a.unlisted) - Number(!b.unlisted));
  const subcharts = ordered.map((subchart) => chartOf(subchart, [...names, subchart.name]));
  return { name: source.name, defaults: tableOf(source.values, names), subcharts, source };
}

function listsSubcharts(chart: ChartNode): boolean {
  return chart.subcharts.some(({ source }) => !source.unlisted);
}

/** At every depth Helm lays the root's values over the chart's defaults, and reads conditions by their full path. */
function withoutDisabled(chart: ChartNode, rootValues: Table, names: readonly string[], helmMajor: 3 | 4): ChartNode {
  if (!listsSubcharts(chart)) return chart;
  const values = overlay(chart, rootValues, { helmMajor, keepsNulls: false });
  const subcharts = chart.subcharts
    .filter(({ source }) => isEnabled(source, values, names))
    .map((subchart) => withoutDisabled(subchart, values, [...names, subchart.name], helmMajor));
  return { ...chart, subcharts };
}

function isEnabled({ condition = "", tags = [] }: ChartDefaults, values: Table, parents: readonly string[]): boolean {
  const switchesAt = (paths: FieldPath[]): boolean[] =>
    paths
      .map((path) => leafOn(values, path))
      .map((found) => (found?.rest.length === 0 ? found.leaf.value : undefined))
      .filter((value) => typeof value === "boolean");
  const conditions = condition.trim().split(",").filter(Boolean);
  const [decided] = switchesAt(conditions.map((path) => [...parents, ...path.split(".")]));
  const tagged = switchesAt(tags.map((tag) => ["tags", tag]));
  return decided ?? (tagged.length === 0 || tagged.includes(true));
}

/** Before it renders, Helm folds the defaults of subcharts into their parent's. */
function withSubchartDefaults(chart: ChartNode, helmMajor: 3 | 4): ChartNode {
  const folded = { ...chart, subcharts: chart.subcharts.map((subchart) => withSubchartDefaults(subchart, helmMajor)) };
  if (!listsSubcharts(chart)) return folded;
  return { ...folded, defaults: overlay(folded, new Map(), { helmMajor, keepsNulls: true }) };
}

/** Every value that is set for `path`, highest precedence first. */
function candidatesFor(root: ChartNode, user: JsonObject, path: FieldPath): Contribution[] {
  const charts = [root];
  for (const step of path) {
    const subchart = charts.at(-1)?.subcharts.find(({ name }) => name === step);
    if (!subchart) break;
    charts.push(subchart);
  }
  const names = charts.slice(1).map(({ name }) => name);
  const inner = path.slice(names.length);
  // A global may be set for any chart above, and the outermost wins.
  const depths = inner[0] === "global" ? [...charts.keys()] : [names.length];
  return depths.flatMap((depth) => {
    const full = [...names.slice(0, depth), ...inner];
    const defaults = charts
      .slice(0, depth + 1)
      .flatMap(({ source }, level) => writtenAt(source.values, names.slice(0, level), full.slice(level)));
    return [...writtenAt(user, undefined, full), ...defaults];
  });
}

function writtenAt(document: JsonObject, chart: Contribution["chart"], path: FieldPath): Contribution[] {
  const value = valueAt(document, ...path);
  return value === undefined ? [] : [{ chart, path, value }];
}
