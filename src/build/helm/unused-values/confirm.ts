import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { isObject } from "../../../lib/json.js";

/** One render is enough unless leaving out a candidate changes the output. */
const MAX_RENDERS = 8;

/**
 * The candidates without which the release renders the same, all left out together. One render settles that. If it
 * differs, the candidates are tried in halves.
 */
export async function confirmUnused<Key>(
  candidates: readonly Key[],
  rendersSameWithout: (keys: readonly Key[]) => Promise<boolean>,
): Promise<Key[]> {
  const confirmed: Key[] = [];
  const groups = candidates.length > 0 ? [candidates] : [];
  for (const [index, group] of groups.entries()) {
    if (index === MAX_RENDERS) break;
    const half = group.length >> 1;
    if (await rendersSameWithout([...confirmed, ...group])) confirmed.push(...group);
    else if (half > 0) groups.push(group.slice(0, half), group.slice(half));
  }
  return candidates.filter((key) => confirmed.includes(key));
}

export function withoutKeys(values: JsonObject, keys: readonly { readonly path: FieldPath }[]): JsonObject {
  return keys.reduce((rest, { path }) => withoutKey(rest, path), values);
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
