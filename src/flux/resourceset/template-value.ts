import { LIMITS } from "../../lib/limits.js";
import { malformed, unsupported } from "./not-expandable.js";

/** A `bigint` is a Go integer, and a `number` one that was read from JSON. */
export type Value = null | boolean | number | bigint | string | Value[] | ValueMap;
export interface ValueMap {
  [key: string]: Value;
}

export function isMap(value: Value): value is ValueMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function sortedEntries(map: ValueMap): [string, Value][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function isTrue(value: Value): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

/** Go's `%v`. */
export function formatValue(value: Value): string {
  if (value === null) return "<nil>";
  if (Array.isArray(value)) return `[${value.map(formatValue).join(" ")}]`;
  if (isMap(value)) {
    const pairs = sortedEntries(value).map(([key, item]) => `${key}:${formatValue(item)}`);
    return `map[${pairs.join(" ")}]`;
  }
  // Go prints these with an exponent if it holds them as floats, which depends on how the operator reads inputs.
  if (typeof value === "number" && value !== 0 && (Math.abs(value) >= 1e6 || Math.abs(value) < 1e-4)) {
    unsupported("a very large or small number that is not quoted");
  }
  return String(value);
}

export function asString(value: Value | undefined): string {
  return typeof value === "string" ? value : malformed("a function needs a string and is given another type");
}

export function asInteger(value: Value | undefined): number {
  const isInteger = typeof value === "bigint" || Number.isInteger(value);
  return isInteger ? Number(value) : malformed("a function needs an integer and is given another type");
}

export function asList(value: Value | undefined): Value[] {
  return Array.isArray(value) ? value : malformed("a function needs a list and is given another type");
}

export function asMap(value: Value = null): ValueMap {
  return isMap(value) ? value : malformed("a function needs a map and is given another type");
}

/** About the bytes that a value takes when it is printed. */
export function sizeOf(value: Value, depth = 0): number {
  if (depth > LIMITS.nesting) unsupported(`values nested deeper than ${LIMITS.nesting} levels`);
  if (typeof value !== "object" || value === null) return 1 + String(value).length;
  return Object.entries(value).reduce((sum, [key, item]) => sum + depth + key.length + sizeOf(item, depth + 1), 2);
}
