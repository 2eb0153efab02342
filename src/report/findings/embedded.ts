// JSON and YAML inside a string, such as a dashboard in a ConfigMap, are compared by their structure.

import { orUndefined } from "../../lib/errors.js";
import { isObject, type Json, type JsonObject, sameJson, setKey, valueAt } from "../../lib/json.js";
import { parseDocuments } from "../../lib/yaml/parse.js";
import { printYaml } from "../../lib/yaml/print.js";

type Pair = [before: Json | undefined, after: Json | undefined];

interface Parsed {
  readonly format: "JSON" | "YAML";
  readonly value: Json;
}

const LONG_LINE = /^.{200}/m;
/** A number so long that parsing would round it, which could hide a change. */
const LONG_NUMBER = /[:,[-]\s*\d{16}/;

function parsed(text: Json | undefined): Parsed | undefined {
  if (typeof text !== "string" || LONG_NUMBER.test(text)) return undefined;
  const json = /^\s*[[{]/.test(text) ? orUndefined(() => JSON.parse(text) as Json) : undefined;
  if (json !== undefined) return { format: "JSON", value: json };
  if (!/^\s*[[{]|\n/.test(text)) return undefined;
  const documents = orUndefined(() =>
    parseDocuments(text, "kustomize").flatMap(({ value }) => (value === null ? [] : [value])),
  );
  if (!documents?.length || documents.some((value) => typeof value !== "object")) return undefined;
  return { format: "YAML", value: documents.length > 1 ? documents : (documents[0] ?? null) };
}

function countUnsharedLines(a: string, b: string): number {
  const [old, now] = [new Set(a.split("\n")), new Set(b.split("\n"))];
  return [...old].filter((line) => !now.has(line)).length + [...now].filter((line) => !old.has(line)).length;
}

/** The text is kept where its own diff is as short, since that has the comments too, or where only its layout changes. */
function structureOf([before, after]: Pair): [Parsed | undefined, Parsed | undefined] | undefined {
  const texts = [before, after].filter((text) => typeof text === "string");
  const hasLongLine = texts.some((text) => LONG_LINE.test(text));
  if (before === undefined || after === undefined) {
    const only = hasLongLine ? parsed(before ?? after) : undefined;
    if (only?.format !== "JSON") return undefined;
    return before === undefined ? [undefined, only] : [only, undefined];
  }
  const [old, now] = [parsed(before), parsed(after)];
  if (!old || !now || sameJson(old.value, now.value)) return undefined;
  const isShorter = (): boolean =>
    countUnsharedLines(printYaml(old.value), printYaml(now.value)) < countUnsharedLines(String(before), String(after));
  return hasLongLine || isShorter() ? [old, now] : undefined;
}

function expand([before, after]: Pair, hide: (value: Json) => Json): Pair {
  if (before === after) return [before, after];
  const isList = (value: Json | undefined): value is Json[] | undefined => value === undefined || Array.isArray(value);
  const isMap = (value: Json | undefined): value is JsonObject | undefined => value === undefined || isObject(value);
  if (isList(before) && isList(after)) {
    // An item that only moves must look the same on both sides.
    if (before && after && before.length !== after.length) return [before, after];
    const items = (after ?? before ?? []).map((_, index) => expand([before?.[index], after?.[index]], hide));
    return [before && items.map(([item]) => item ?? null), after && items.map(([, item]) => item ?? null)];
  }
  if (!isMap(before) || !isMap(after)) return [before, after];
  const [old, now]: [JsonObject, JsonObject] = [{}, {}];
  for (const key of Object.keys({ ...before, ...after })) {
    const pair: Pair = [valueAt(before, key), valueAt(after, key)];
    const [a, b] = (pair[0] !== pair[1] && structureOf(pair)) || [];
    const format = (b ?? a)?.format;
    const [first, second] = expand(format ? [a && hide(a.value), b && hide(b.value)] : pair, hide);
    const name = format ? `${key} (parsed ${format})` : key;
    if (first !== undefined) setKey(old, name, first);
    if (second !== undefined) setKey(now, name, second);
  }
  return [before && old, after && now];
}

/**
 * Two versions of an object, with data in place of each edited text that holds JSON or YAML. `hide` is given that data,
 * because parsing undoes escapes that may have kept a secret from being recognised.
 */
export function withEmbeddedData(
  before: JsonObject | undefined,
  after: JsonObject | undefined,
  hide: (value: Json) => Json,
): [JsonObject | undefined, JsonObject | undefined] {
  return expand([before, after], hide) as [JsonObject | undefined, JsonObject | undefined];
}
