import { RANDOM } from "../../build/declared/model.js";
import type { SecretPath } from "../../build/secrets/paths.js";
import { HIDDEN, replaceRanges } from "../../build/secrets/texts.js";
import { groupBy } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import { type FieldPath, isObject, type Json, type JsonObject, mapScalars, stringAt } from "../../lib/json.js";

/** Stands for a secret inside a diff that is being made. Equal secrets get equal tokens, so edits still show. */
export const TOKEN = /\uE000[0-9a-f]{12}\uE001/g;

const tokenFor = (secret: string): string => `\uE000${sha256(secret).slice(0, 12)}\uE001`;
const isToken = (text: string): boolean => text.length > 0 && text.replace(TOKEN, "") === "";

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

/** A field that is secret in one version of an object is hidden in the other version too. */
export function hideAlike(body: JsonObject | undefined, other: JsonObject | undefined): JsonObject | undefined {
  if (!body || !other) return body;
  return mapScalars(body, (value, path) => {
    const isHiddenThere = isToken(stringAt(other, ...path) ?? "");
    return isHiddenThere && value !== null && !isToken(String(value)) ? tokenFor(String(value)) : value;
  }) as JsonObject;
}
