import { PrefluxError } from "../core/errors.js";
import { copyTable, isNull, isTable, type Table } from "./value-tree.js";

export interface ChartTree {
  readonly name: string;
  readonly defaults: Table;
  readonly subcharts: readonly ChartTree[];
}

/** What a null does: stay for a later pass, or remove a default by the rules of one major version of Helm. */
export type Nulls = "kept" | 3 | 4;

/** Helm fails with "type mismatch" when the values for a subchart are not a map. */
export class SubchartValuesError extends PrefluxError {
  readonly subchart: string;

  constructor(subchart: string) {
    super(
      `The values for the subchart ${subchart} are not a map`,
      `Make ${subchart} a map in the values, or remove it.`,
    );
    this.subchart = subchart;
  }
}

/** `values` laid over the defaults of a chart and its subcharts. Throws `SubchartValuesError`. */
export function overlay(chart: ChartTree, values: Table, nulls: Nulls): Table {
  const result = copyTable(values);
  fillChart(chart, result, nulls);
  return result;
}

function fillChart(chart: ChartTree, values: Table, nulls: Nulls): void {
  fillOwnDefaults(chart, values, nulls);
  for (const subchart of chart.subcharts) {
    const section = values.get(subchart.name) ?? new Map();
    if (!isTable(section)) throw new SubchartValuesError(subchart.name);
    values.set(subchart.name, section);
    handDownGlobals(values, section);
    fillChart(subchart, section, nulls);
  }
}

function fillOwnDefaults(chart: ChartTree, values: Table, nulls: Nulls): void {
  for (const [key, fallback] of copyTable(chart.defaults)) {
    const given = values.get(key);
    if (given === undefined) {
      if (nulls === 4 && isTable(fallback)) dropNulls(fallback);
      if (nulls !== 4 || !isNull(fallback)) values.set(key, fallback);
    } else if (isNull(given) && nulls !== "kept") values.delete(key);
    else if (isTable(given) && isTable(fallback)) {
      // A null aimed at a subchart has yet to meet that subchart's defaults.
      const nested = chart.subcharts.some(({ name }) => name === key) ? "kept" : nulls;
      if (nested === 4) dropNulls(fallback);
      fillTable(given, fallback, nested);
    }
  }
}

function fillTable(values: Table, defaults: Table, nulls: Nulls): void {
  for (const [key, given] of values) {
    if (!isNull(given)) continue;
    const hasDefault = defaults.has(key) && !isNull(defaults.get(key));
    if (nulls === 3 || (nulls === 4 && hasDefault)) {
      values.delete(key);
      defaults.delete(key);
    } else {
      // Helm writes the null into the defaults too, which shows where globals share them.
      defaults.set(key, given);
    }
  }
  for (const [key, fallback] of defaults) {
    const given = values.get(key);
    if (given === undefined) values.set(key, fallback);
    else if (isTable(given) && isTable(fallback)) fillTable(given, fallback, nulls);
  }
}

function dropNulls(table: Table): void {
  for (const [key, node] of table) {
    if (isTable(node)) dropNulls(node);
    else if (isNull(node)) table.delete(key);
  }
}

/** The parent's globals win, except where one side has a map and the other does not. */
function handDownGlobals(parent: Table, child: Table): void {
  const inherited = parent.get("global") ?? new Map();
  const own = child.get("global") ?? new Map();
  if (!isTable(inherited) || !isTable(own)) return;
  for (const [key, node] of inherited) {
    const beneath = own.get(key);
    if (beneath !== undefined && isTable(beneath) !== isTable(node)) continue;
    // Helm copies one level only, so a subchart's deeper globals leak into its parent's.
    const handed = isTable(node) ? new Map(node) : node;
    if (isTable(handed) && isTable(beneath)) fillTable(handed, beneath, "kept");
    own.set(key, handed);
  }
  child.set("global", own);
}
