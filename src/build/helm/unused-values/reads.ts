import { remember } from "../../../lib/collections.js";
import type { Tree } from "../../../lib/git/tree.js";
import { hashOf } from "../../../lib/hash.js";
import type { Cache } from "../../../lib/host/cache.js";
import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { isObject } from "../../../lib/json.js";
import { LIMITS } from "../../../lib/limits.js";
import type { Unknown } from "../../../lib/unknown.js";
import type { Chart } from "../charts/chart.js";
import { type Collection, mayEqual } from "./abstract-value.js";
import { type ChartNode, chartTree, mapsIn } from "./chart-tree.js";
import { CannotFollow, Heap } from "./heap.js";
import { type LookupUse, renderAbstractly } from "./render-abstractly.js";

/** What templates can read at one path: everything, or these keys. A computed key has `UNKNOWN` parts. */
export type Reads = "whole" | readonly (readonly [key: string, reads: Reads])[];

export type ChartReads =
  | { readonly status: "known"; readonly reads: Reads; readonly lookups: readonly LookupUse[] }
  | ({ readonly status: "unknown" } & Unknown);

export interface ReadsOptions {
  readonly cache?: Pick<Cache, "getJson" | "putJson">;
  readonly steps?: number;
}

interface TemplateString {
  readonly keys: readonly string[];
  readonly text: string;
}

/** Raise it whenever the analysis can give another result. */
const CACHE_FORMAT = "chart reads 1";
/** Many releases have no other actions in their values, and so share one cache entry. */
const READS_NO_VALUES = /\{\{-? *\$?\.(Release|Chart)\.\w+ *-?\}\}/g;

const known = new WeakMap<Tree, Map<string, ChartReads>>();

/**
 * The paths under `.Values` that a chart's templates can read, whichever features are on. Of a release's values only
 * the strings that `tpl` could run matter. The result holds names of keys and no values.
 */
export function chartReads(chart: Chart, values: JsonObject, options: ReadsOptions = {}): ChartReads {
  const { cache, steps = LIMITS.templateSteps } = options;
  const given = templateStrings(values, []);
  const key = hashOf([CACHE_FORMAT, steps, chart.files.hash, given]);
  return remember(
    remember(known, chart.files, () => new Map()),
    key,
    () => {
      const cached = cache?.getJson<ChartReads>(key);
      if (cached) return cached;
      const result = analyse(chartTree(chart.files, chart.name), given, new Heap(steps));
      cache?.putJson(key, result);
      return result;
    },
  );
}

function analyse(chart: ChartNode, given: readonly TemplateString[], heap: Heap): ChartReads {
  try {
    const strings = [...given, ...defaultTemplateStrings(chart, [])];
    const values = heap.valuesPath(
      [],
      strings.map(({ keys, text }) => ({ keys, text: heap.templateText(text) })),
    );
    const lookups = renderAbstractly(heap, chart, values);
    return { status: "known", reads: readsOf(values, 0), lookups };
  } catch (error) {
    if (error instanceof CannotFollow) return { status: "unknown", code: error.code, reason: error.message };
    throw error;
  }
}

function templateStrings(value: Json, keys: readonly string[]): TemplateString[] {
  if (typeof value === "string")
    return value.replace(READS_NO_VALUES, "").includes("{{") ? [{ keys, text: value }] : [];
  if (!isObject(value) && !Array.isArray(value)) return [];
  // A key may be a template too.
  return Object.entries(value).flatMap(([key, item]) =>
    [key, item].flatMap((each) => templateStrings(each, [...keys, key])),
  );
}

function defaultTemplateStrings({ files, subcharts }: ChartNode, keys: readonly string[]): TemplateString[] {
  const own = files?.read("values.yaml")?.includes("{{") ? mapsIn(files, "values.yaml") : [];
  return [
    ...own.flatMap((values) => templateStrings(values, keys)),
    ...subcharts.flatMap((subchart) => defaultTemplateStrings(subchart, [...keys, subchart.name])),
  ];
}

function readsOf({ path }: Collection, depth: number): Reads {
  if (!path || path.isReadWhole || depth > LIMITS.nesting) return "whole";
  return [...path.children].map(([key, child]) => [key, readsOf(child, depth + 1)]);
}

/** What is read under one key or list index, or undefined if nothing can read it. */
export function readsUnder(reads: Reads, key: string | number): Reads | undefined {
  if (reads === "whole") return reads;
  const matches = reads.filter(([name]) => mayEqual(name, String(key))).map(([, inner]) => inner);
  if (matches.length === 0) return undefined;
  const keys = matches.flatMap((inner) => (inner === "whole" ? [] : inner));
  // A value whose keys are never looked up is printed or tested as it is.
  return keys.length === 0 || matches.includes("whole") ? "whole" : keys;
}

export function readsAt(reads: Reads, path: FieldPath): Reads | undefined {
  return path.reduce<Reads | undefined>((outer, key) => outer && readsUnder(outer, key), reads);
}

export function canRead(reads: Reads, path: FieldPath): boolean {
  return readsAt(reads, path) !== undefined;
}
