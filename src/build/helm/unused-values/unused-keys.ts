import { lazy } from "../../../lib/collections.js";
import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { isObject } from "../../../lib/json.js";
import { type Reads, readsUnder } from "./reads.js";
import { type Suggestion, suggestKey } from "./suggest.js";

export interface UnusedKey {
  /** From the root of the values. It ends in a key, and may pass through lists. */
  readonly path: FieldPath;
  /** Worked out on demand, since most keys are never reported. */
  suggestion(): Suggestion | undefined;
}

/** The shallowest keys of some values that no template can read. They are candidates until `confirmUnused` has seen them. */
export function findUnusedKeys(reads: Reads, values: JsonObject): UnusedKey[] {
  return unreadPaths(reads, values, [])
    .filter((path) => !isConvention(path))
    .map((path) => ({ path, suggestion: lazy(() => suggestKey(reads, values, path)) }));
}

function unreadPaths(reads: Reads, value: Json, path: FieldPath): FieldPath[] {
  if (reads === "whole") return [];
  const entries = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => {
    const inner = readsUnder(reads, key);
    if (inner) return unreadPaths(inner, item, [...path, key]);
    return typeof key === "number" ? [] : [[...path, key]];
  });
}

/**
 * At the root, `enabled` is for a parent chart's condition, and `x-` marks a key as not meant for the chart. A key with
 * a placeholder gets its name only in the cluster.
 */
function isConvention(path: FieldPath): boolean {
  const key = String(path.at(-1));
  return (path.length === 1 && (key === "enabled" || key.startsWith("x-"))) || key.includes("${");
}
