import { type FieldPath, isObject, type Json, type JsonObject } from "../../lib/json.js";

export interface Contribution {
  /** The subchart names from the root to the chart whose defaults gave it; undefined for the user's values. */
  chart: readonly string[] | undefined;
  /** The path in that chart's values.yaml, or in the user's values. */
  path: FieldPath;
  value: Json;
}

/** Values that remember where they came from. A list is one leaf, since Helm never merges lists. */
export type Table = Map<string, ValueNode>;
export type ValueNode = Table | Contribution;

export function isTable(node: ValueNode | undefined): node is Table {
  return node instanceof Map;
}

export function isNull(node: ValueNode | undefined): boolean {
  return !isTable(node) && node?.value === null;
}

export function tableOf(values: JsonObject, chart: Contribution["chart"], parent: FieldPath = []): Table {
  const table: Table = new Map();
  for (const [key, value] of Object.entries(values)) {
    const path = [...parent, key];
    table.set(key, isObject(value) ? tableOf(value, chart, path) : { chart, path, value });
  }
  return table;
}

export function copyTable(table: Table): Table {
  return new Map([...table].map(([key, node]) => [key, isTable(node) ? copyTable(node) : node]));
}

export function plainValues(table: Table): JsonObject {
  return Object.fromEntries([...table].map(([key, node]) => [key, isTable(node) ? plainValues(node) : node.value]));
}

/** The leaf at `path`, or the one above that holds it, with the steps that are left. */
export function leafOn(root: Table, path: FieldPath): { leaf: Contribution; rest: FieldPath } | undefined {
  let table = root;
  for (const [index, step] of path.entries()) {
    const node = table.get(String(step));
    if (!isTable(node)) return node && { leaf: node, rest: path.slice(index + 1) };
    table = node;
  }
  return undefined;
}
