import { unique } from "../../../lib/collections.js";
import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { formatPath, isObject, valueAt } from "../../../lib/json.js";
import { editDistance, nearest } from "../../../lib/nearest.js";
import { UNKNOWN } from "./abstract-value.js";
import { canRead, type Reads, readsAt, readsUnder } from "./reads.js";

export interface Suggestion {
  /** `extra-level`: the key itself should go, and the keys under it belong at `path`. */
  readonly mistake: "dotted" | "misspelt" | "too-deep" | "too-shallow" | "extra-level" | "misplaced" | "renamed";
  /** Where the chart would read the value. */
  readonly path: FieldPath;
}

/** How many levels down a key is looked for. */
const SEARCH_DEPTH = 3;

/** The key that was probably meant by one that nothing reads. */
export function suggestKey(reads: Reads, values: JsonObject, path: FieldPath): Suggestion | undefined {
  const parent = path.slice(0, -1);
  const key = String(path.at(-1));
  const value = valueAt(values, ...path) ?? null;
  const inner = isObject(value) ? Object.keys(value) : [];
  const isFree = (target: FieldPath): boolean => {
    const present = valueAt(values, ...target);
    return present === undefined || (isObject(present) && isObject(value));
  };
  const fits = (target: FieldPath): boolean => isFree(target) && takes(readsAt(reads, target), value);
  const siblings = namedKeys(readsAt(reads, parent));
  const siblingsWhere = (test: (name: string) => boolean): FieldPath[] =>
    siblings.filter(test).map((name) => [...parent, name]);
  const below = (from: FieldPath, depth: number): FieldPath[] => {
    const found = pathsTo({ key, inner }, readsAt(reads, from), valueAt(values, ...from), from, depth);
    return preferWritten(found.filter(fits), values);
  };
  const ancestors = parent.map((_, length) => parent.slice(0, length)).reverse();
  const dotted = [...parent, ...key.split(".")];
  const closest = nearest(
    key,
    siblings.filter((name) => isNear(name, key) && fits([...parent, name])),
  );
  const isWrapper = inner.length > 0 && inner.every((name) => siblings.includes(name) && isFree([...parent, name]));

  // The likeliest mistakes come first. A guess with several answers is passed over.
  const guesses: [Suggestion["mistake"], () => FieldPath[]][] = [
    ["dotted", () => (key.includes(".") && canRead(reads, dotted) ? [dotted] : [])],
    ["misspelt", () => siblingsWhere((name) => squashed(name) === squashed(key))],
    ["misspelt", () => siblingsWhere((name) => name === closest)],
    ["too-deep", () => ancestors.slice(0, 1).flatMap((ancestor) => below(ancestor, 0))],
    ["too-shallow", () => below(parent, 1)],
    ["too-deep", () => ancestors.flatMap((ancestor) => below(ancestor, 0)).slice(0, 1)],
    ["extra-level", () => (isWrapper ? [parent] : [])],
    ["renamed", () => siblingsWhere((name) => sharesWords(name, key)).filter(fits)],
    ["too-shallow", () => below(parent, SEARCH_DEPTH)],
    ["misplaced", () => below([], path.length + 1)],
    ["renamed", () => siblingsWhere((name) => hasKeys(readsAt(reads, [...parent, name]), inner)).filter(isFree)],
  ];
  for (const [mistake, guess] of guesses) {
    const [only, ...others] = guess();
    if (only && others.length === 0) return { mistake, path: only };
  }
  return undefined;
}

export function describeSuggestion({ mistake, path }: Suggestion): string {
  const meant = formatPath(path);
  if (mistake === "dotted") return `write ${meant} as nested keys, because Helm does not split a key at its dots`;
  if (mistake === "extra-level")
    return `move the keys under it ${meant ? `up to ${meant}` : "to the top of the values"}`;
  return mistake === "misspelt" || mistake === "renamed"
    ? `did you mean ${meant}?`
    : `the chart reads ${meant}; move it there`;
}

function namedKeys(reads: Reads | undefined): string[] {
  if (reads === undefined || reads === "whole") return [];
  return unique(reads.map(([key]) => key).filter((key) => !key.includes(UNKNOWN)));
}

/** Whether a value has the shape that templates read here. */
function takes(reads: Reads | undefined, value: Json): boolean {
  if (reads === undefined || reads === "whole") return reads === "whole";
  if (typeof value !== "object") return false;
  const entries = Object.entries(value ?? {});
  return entries.length === 0 || entries.some(([key, item]) => takes(readsUnder(reads, key), item));
}

/** A single key such as `enabled` is read in too many places to show which one was meant. */
function hasKeys(reads: Reads | undefined, keys: readonly string[]): boolean {
  const named = namedKeys(reads);
  return keys.length > 1 && keys.every((key) => named.includes(key));
}

/** The paths within `depth` levels where templates read this key by name, or any key with these keys inside it. */
function pathsTo(
  sought: { readonly key: string; readonly inner: readonly string[] },
  reads: Reads | undefined,
  value: Json | undefined,
  path: FieldPath,
  depth: number,
): FieldPath[] {
  if (reads === undefined || reads === "whole") return [];
  const { key, inner } = sought;
  const named = namedKeys(reads);
  const here: FieldPath[] = named.includes(key) || hasKeys(readsUnder(reads, key), inner) ? [[...path, key]] : [];
  const next = depth === 0 ? [] : unique([...named, ...(isObject(value) ? Object.keys(value) : [])]);
  return here.concat(
    next.flatMap((name) => pathsTo(sought, readsUnder(reads, name), valueAt(value, name), [...path, name], depth - 1)),
  );
}

/** A key more likely belongs in a map that the release already has. */
function preferWritten(paths: readonly FieldPath[], values: JsonObject): FieldPath[] {
  const written = paths.filter((path) => isObject(valueAt(values, ...path.slice(0, -1))));
  return written.length > 0 ? written : [...paths];
}

function squashed(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, "");
}

/** Long keys often differ in one whole word, as `podLabels` and `jobLabels` do, which is not a typo. */
function isNear(a: string, b: string): boolean {
  return editDistance(a.toLowerCase(), b.toLowerCase()) <= (b.length >= 8 && a[0] === b[0] ? 2 : 1);
}

function wordsOf(key: string): string[] {
  return key.split(/[-_]|(?<=[a-z\d])(?=[A-Z])/).map((word) => word.toLowerCase().replace(/s$/, ""));
}

/** One key has the words of the other and one more, as `replicaCount` and `replicas` or `extraEnv` and `env` do. */
function sharesWords(a: string, b: string): boolean {
  const [shorter = [], longer = []] = [wordsOf(a), wordsOf(b)].sort((x, y) => x.length - y.length);
  return longer.length - shorter.length <= 1 && shorter.every((word) => longer.includes(word));
}
