import { type FieldPath, isObject, type Json, sameJson, startsWithPath, valueAt } from "../../lib/json.js";
import type { YamlDocument } from "../../lib/yaml/document.js";

/** The offsets at which a part of a text starts and ends. */
export type Range = readonly [number, number];

/** A field that holds a secret or derives from one, with everything below it. */
export interface SecretPath {
  readonly path: FieldPath;
  /** Set when only these parts of a text are secret. */
  readonly ranges?: readonly Range[];
  /** Set when the field's key is secret too. */
  readonly hasSecretKey?: boolean;
}

export function covers(paths: readonly SecretPath[], path: FieldPath): boolean {
  return paths.some((each) => startsWithPath(path, each.path));
}

/** The ranges to hide. `shownOf` gives how many leading characters of a line may be shown, or undefined for all. */
export function lineRanges(text: string, shownOf: (line: string, index: number) => number | undefined): Range[] {
  let end = -1;
  return text.split("\n").flatMap((line, index): Range[] => {
    const start = end + 1;
    end = start + line.length;
    const shown = shownOf(line, index) ?? line.length;
    return shown < line.length ? [[start + shown, end]] : [];
  });
}

export function linesOfField(document: YamlDocument, path: FieldPath): number[] {
  const { key, value, lastLine } = document.field(path);
  const first = Math.min(key.line, value.line);
  return Array.from({ length: lastLine - first + 1 }, (_, index) => first + index);
}

/** The indentation and `key: ` or `key=` at the start of a line. */
const labelOf = (line: string): string => /^[\s-]*("?[\w.-]+"?(: | = |=(?!=|$)))?/.exec(line)?.[0] ?? "";

/** Everything in `value` that is not also in `other`, which was made in the same way from other secrets. */
export function differences(value: Json, other: Json | undefined, path: FieldPath = []): SecretPath[] {
  if (sameJson(value, other)) return [];
  if (Array.isArray(value))
    return value.flatMap((item, index) => differences(item, valueAt(other, index), [...path, index]));
  if (isObject(value)) {
    return Object.entries(value).flatMap(([key, item]) => {
      const counterpart = valueAt(other, key);
      const isNewKey = isObject(other) && counterpart === undefined;
      const below = differences(item, counterpart, [...path, key]);
      return isNewKey ? [{ path: [...path, key], hasSecretKey: true }, ...below] : below;
    });
  }
  if (typeof value !== "string" || typeof other !== "string" || !value.includes("\n")) return [{ path }];
  const lines = new Set(other.split("\n"));
  const labels = new Set([...lines].map(labelOf));
  const ranges = lineRanges(value, (line) =>
    lines.has(line) ? undefined : labels.has(labelOf(line)) ? labelOf(line).length : 0,
  );
  return [{ path, ranges }];
}
