// Narrows a release's values to one key.
import { unique } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import {
  childrenOf,
  type FieldPath,
  formatPath,
  type Json,
  type JsonObject,
  leavesOf,
  startsWithPath,
  valueAt,
} from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import { UNREAD_STATES, type ValuesResult } from "../../../report/terminal/values.js";

type Result = Omit<ValuesResult, "clusters">;

/** `.Values.env[0].name` and `env.0.name` are one key. A dot inside a key may be escaped, as for `helm --set`. */
function dotted(key: string): string {
  return key
    .replace(/^\.(Values\.)?/, "")
    .replaceAll("\\.", ".")
    .replace(/\[(\d+)\]/g, ".$1");
}

/** The path of every value and of each map or list above it, including the values that a null removed. */
function pathsIn({ values, removed }: Result): FieldPath[] {
  const leaves = [...[...leavesOf(values)].map(([path]) => path), ...removed.map(({ path }) => path)];
  return leaves.flatMap((path) => path.map((_, depth) => path.slice(0, depth + 1)));
}

function narrowed(result: Result, key: string): Result {
  const path = pathsIn(result).find((each) => dotted(each.join(".")) === dotted(key));
  if (!path)
    return {
      ...result,
      notes: [...result.notes, `${key} is not set`],
      values: {},
      origins: [],
      removed: [],
      unused: [],
      key: null,
    };
  // A list stays whole, so that its items keep their positions.
  const listEnd = path.findIndex((step) => typeof step === "number");
  const kept = listEnd < 0 ? path : path.slice(0, listEnd);
  const inner = valueAt(result.values, ...kept);
  const nested = inner === undefined ? {} : kept.reduceRight<Json>((value, step) => ({ [step]: value }), inner);
  const isOnTheWay = (each: { path: FieldPath }): boolean =>
    startsWithPath(each.path, kept) || startsWithPath(kept, each.path);
  return {
    ...result,
    values: nested as JsonObject,
    origins: result.origins.filter(isOnTheWay),
    removed: result.removed.filter(isOnTheWay),
    unused: result.unused.filter(isOnTheWay),
    key: { path, value: valueAt(result.values, ...path) ?? null },
  };
}

function unknownKey(key: string, results: readonly Result[]): PrefluxError {
  const paths = results.flatMap(pathsIn);
  const meant =
    nearest(key, unique(paths.map(formatPath))) ?? paths.map(formatPath).find((each) => each.endsWith(`.${key}`));
  const parent = paths.reduce<FieldPath>(
    (longest, each) => (each.length > longest.length && dotted(key).startsWith(`${each.join(".")}.`) ? each : longest),
    [],
  );
  const siblings = unique(
    results.flatMap(({ values }) => childrenOf(valueAt(values, ...parent)).map(([step]) => String(step))),
  );
  const holder = parent.length > 0 ? formatPath(parent) : "The top level";
  const listing = `${holder} has ${siblings.length > 0 ? listOf(siblings.sort(), 12) : "no keys"}.`;
  const unread = results.flatMap(({ layers }) =>
    layers.flatMap(({ state, title }) => (UNREAD_STATES.includes(state) ? title : [])),
  );
  const caveat = unread.length > 0 ? ` It may be in what could not be read: ${unique(unread).join("; ")}.` : "";
  return new PrefluxError(
    `the release's values have no key "${key}"`,
    (meant ? `Did you mean ${meant}?` : listing) + caveat,
  );
}

/** Each result with only the values under `key`. Throws if none of them has the key. */
export function withOneKey(results: readonly Result[], key: string): Result[] {
  const all = results.map((result) => narrowed(result, key));
  if (all.every((result) => !result.key)) throw unknownKey(key, results);
  return all;
}
