import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { isObject, sameJson } from "../../../lib/json.js";

/** What a release renders with these values, with random parts covered, or undefined if it does not render. */
export type RenderValues = (values: JsonObject) => Promise<Json | undefined>;

/** Renders beyond the first two happen only when some candidate does matter. */
const MAX_RENDERS = 8;

/**
 * The candidates without which the release renders the same, all left out together. One render settles that, beside
 * the one with all the values. If it differs, the candidates are tried in halves. Nothing is confirmed for a release
 * that does not render.
 */
export async function confirmUnused<Key extends { readonly path: FieldPath }>(
  candidates: readonly Key[],
  values: JsonObject,
  render: RenderValues,
): Promise<Key[]> {
  const expected = candidates.length > 0 ? await render(values) : undefined;
  if (expected === undefined) return [];
  const confirmed: Key[] = [];
  const groups = [candidates];
  for (const [index, group] of groups.entries()) {
    if (index === MAX_RENDERS) break;
    const reduced = [...confirmed, ...group].reduce((rest, { path }) => withoutKey(rest, path), values);
    const half = group.length >> 1;
    if (sameJson(await render(reduced), expected)) confirmed.push(...group);
    else if (half > 0) groups.push(group.slice(0, half), group.slice(half));
  }
  return candidates.filter((key) => confirmed.includes(key));
}

function withoutKey(map: JsonObject, [first, ...rest]: FieldPath): JsonObject {
  const entries = Object.entries(map).filter(([key]) => key !== first || rest.length > 0);
  return Object.fromEntries(entries.map(([key, item]) => [key, key === first ? without(item, rest) : item]));
}

function without(value: Json, path: FieldPath): Json {
  if (Array.isArray(value))
    return value.map((item, index) => (index === path[0] ? without(item, path.slice(1)) : item));
  return isObject(value) ? withoutKey(value, path) : value;
}
