import { PrefluxError } from "../../lib/errors.js";
import { copyTable, isNull, isTable, type Table } from "./value-tree.js";

export interface ChartTree {
  readonly name: string;
  readonly defaults: Table;
  readonly subcharts: readonly ChartTree[];
}

export interface Pass {
  readonly helmMajor: 3 | 4;
  /** A null stays for a later pass, rather than removing the default beneath it. */
  readonly keepsNulls: boolean;
}

/** Helm fails with "type mismatch" when the values for a subchart are not a map. */
export class SubchartValuesError extends PrefluxError {
  constructor(readonly subchart: string) {
    const message = `The values for the subchart ${subchart} are not a map`;
    super(message, `Make ${subchart} a map in the values, or remove it.`);
  }
}

/** `values` laid over the defaults of a chart and its subcharts. Throws `SubchartValuesError`. */
export function overlay(chart: ChartTree, values: Table, pass: Pass): Table {
  const result = copyTable(values);
  fillChart(chart, result, pass);
  return result;
}

function fillChart(chart: ChartTree, values: Table, pass: Pass): void {
  fillOwnDefaults(chart, values, pass);
  for (const subchart of chart.subcharts) {
    const section = values.get(subchart.name) ?? new Map();
    if (!isTable(section)) throw new SubchartValuesError(subchart.name);
    values.set(subchart.name, section);
    handDownGlobals(values, section, pass);
    fillChart(subchart, section, pass);
  }
}

function fillOwnDefaults(chart: ChartTree, values: Table, pass: Pass): void {
  const dropsDefaultNulls = pass.helmMajor === 4 && !pass.keepsNulls;
  for (const [key, fallback] of copyTable(chart.defaults)) {
    const given = values.get(key);
    if (given === undefined) {
      if (dropsDefaultNulls && isTable(fallback)) dropNulls(fallback);
      if (!dropsDefaultNulls || !isNull(fallback)) values.set(key, fallback);
    } else if (isNull(given) && !pass.keepsNulls) values.delete(key);
    else if (isTable(given) && isTable(fallback)) {
      // A null in a subchart's values is kept, because it must still remove that subchart's own default.
      const isSubchart = chart.subcharts.some(({ name }) => name === key);
      if (dropsDefaultNulls && !isSubchart) dropNulls(fallback);
      fillTable(given, fallback, isSubchart ? { ...pass, keepsNulls: true } : pass);
    }
  }
}

function fillTable(values: Table, defaults: Table, pass: Pass): void {
  for (const [key, fallback] of defaults) {
    const given = values.get(key);
    if (given === undefined) values.set(key, fallback);
    else if (isNull(given) && !pass.keepsNulls) values.delete(key);
    else if (isTable(given) && isTable(fallback)) fillTable(given, fallback, pass);
  }
  // Helm 4 also writes nulls into the defaults. That matters where globals share a map with them.
  if (pass.helmMajor === 4) for (const [key, given] of values) if (isNull(given)) defaults.set(key, given);
}

function dropNulls(table: Table): void {
  for (const [key, node] of table) {
    if (isTable(node)) dropNulls(node);
    else if (isNull(node)) table.delete(key);
  }
}

/** The parent's globals win, except where one chart has a map and the other does not. */
function handDownGlobals(parent: Table, child: Table, pass: Pass): void {
  const inherited = parent.get("global") ?? new Map();
  const own = child.get("global") ?? new Map();
  if (!isTable(inherited) || !isTable(own)) return;
  for (const [key, node] of inherited) {
    const beneath = own.get(key);
    if (beneath !== undefined && isTable(beneath) !== isTable(node)) continue;
    // Helm copies one level only, so a subchart's deeper globals leak into its parent's.
    const handed = isTable(node) ? new Map(node) : node;
    if (isTable(handed) && isTable(beneath)) fillTable(handed, beneath, { ...pass, keepsNulls: true });
    own.set(key, handed);
  }
  child.set("global", own);
}
