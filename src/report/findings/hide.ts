import { RANDOM } from "../../build/declared/model.js";
import type { Range, SecretPath } from "../../build/secrets/paths.js";
import { HIDDEN, replaceRanges } from "../../build/secrets/texts.js";
import { groupBy } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import { type FieldPath, isObject, type Json, type JsonObject, setKey, valueAt } from "../../lib/json.js";

/** Stands for a secret inside a diff that is being made. Equal secrets get equal tokens, so edits still show. */
export const TOKEN = /\uE000[0-9a-f]{12}\uE001/g;

const tokenFor = (secret: string): string => `\uE000${sha256(secret).slice(0, 12)}\uE001`;
export const isToken = (text: string): boolean => text.startsWith("\uE000") && text.replace(TOKEN, "") === "";
export const withoutTokens = (text: string): string => text.replace(TOKEN, HIDDEN);

/** The body without SOPS' metadata, and with a token in place of whatever is marked. */
export function withTokens(
  { sops: _sops, ...body }: JsonObject,
  paths: readonly SecretPath[],
  replace: (secret: string) => string = tokenFor,
): JsonObject {
  if (paths.length === 0) return body;
  const byPath = groupBy(paths, ({ path }) => JSON.stringify(path));
  const at = (path: FieldPath): readonly SecretPath[] => byPath.get(JSON.stringify(path)) ?? [];
  const hide = (value: Json, path: FieldPath, isInSecret: boolean): Json => {
    const isWhole = isInSecret || at(path).some(({ ranges }) => !ranges);
    if (Array.isArray(value)) return value.map((item, index) => hide(item, [...path, index], isWhole));
    if (isObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [
          at([...path, key]).some(({ hasSecretKey }) => hasSecretKey) ? replace(key) : key,
          hide(item, [...path, key], isWhole),
        ]),
      );
    }
    if (value === null || value === RANDOM) return value;
    if (isWhole) return replace(String(value));
    const ranges = at(path).flatMap((each) => each.ranges ?? []);
    return ranges.length > 0 ? replaceRanges(String(value), ranges, replace) : value;
  };
  return hide(body, [], false) as JsonObject;
}

export function withHidden(body: JsonObject, paths: readonly SecretPath[]): JsonObject {
  return withTokens(body, paths, () => HIDDEN);
}

/** Copies only the maps that change, since most have no secret. */
function hiddenAsIn(value: Json, other: Json | undefined): Json {
  if (value === other || value === null || other === undefined) return value;
  if (typeof value !== "object")
    return typeof other === "string" && isToken(other) && !isToken(String(value)) ? tokenFor(String(value)) : value;
  if (Array.isArray(value)) return value.map((item, index) => hiddenAsIn(item, valueAt(other, index)));
  let result = value;
  for (const key of Object.keys(value)) {
    const item = hiddenAsIn(value[key] ?? null, valueAt(other, key));
    if (item === value[key]) continue;
    if (result === value) result = { ...value };
    setKey(result, key, item);
  }
  return result;
}

/** A field that is secret in one version of an object is hidden in the other version too. */
export function hideAlike(body: JsonObject | undefined, other: JsonObject | undefined): JsonObject | undefined {
  return body && (hiddenAsIn(body, other) as JsonObject);
}

/** A text with a token in place of each of these ranges. */
export function withTokensAt(text: string, ranges: readonly Range[]): string {
  return replaceRanges(text, ranges, tokenFor);
}
