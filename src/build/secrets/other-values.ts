// Made-up values to put in place of secrets. Whatever changes as a result came from a secret.

import { type FieldPath, type Json, type JsonObject, mapScalars } from "../../lib/json.js";

const NEXT: Readonly<Record<string, string>> = { z: "a", Z: "A", 9: "1" };
const next = (character: string): string => NEXT[character] ?? String.fromCharCode(character.charCodeAt(0) + 1);

/** Another value of the same shape: each letter and digit becomes the next one. Template actions are kept. */
export function shifted(value: Json): Json {
  if (typeof value === "number") return Number(String(value).replace(/(?<!e.*)\d/g, next));
  if (typeof value !== "string") return value;
  const text = value.replace(/\{\{.*?\}\}|[a-zA-Z0-9\u00a1-\ud7fe]/g, (match) => (match[1] ? match : next(match)));
  return text === value ? `${text}x` : text;
}

export function replaceAt(
  root: JsonObject,
  paths: readonly FieldPath[],
  replace: (value: Json, path: FieldPath) => Json = shifted,
): JsonObject {
  const wanted = new Set(paths.map((path) => JSON.stringify(path)));
  return mapScalars(root, (value, path) =>
    wanted.has(JSON.stringify(path)) ? replace(value, path) : value,
  ) as JsonObject;
}
