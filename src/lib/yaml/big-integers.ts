// Kubernetes keeps 64-bit integers, and a JavaScript number rounds them above 2^53. An object's body holds the rounded
// number, which is right for schemas and for Helm's values. The digits are kept beside it, to compare and to print.
import type { ScalarTag } from "yaml";
import { orUndefined } from "../errors.js";
import { type FieldPath, type Json, type JsonObject, leavesOf, mapScalars, stringAt } from "../json.js";
import { parseYaml } from "./parse.js";

export interface BigInteger {
  readonly path: FieldPath;
  readonly digits: string;
}

export interface WithBigIntegers {
  readonly body: JsonObject;
  readonly bigIntegers?: readonly BigInteger[];
}

const LONG_NUMBER = /[\s,[]-?[1-9]\d{15,18}(?![\w.])/;
const INTEGER = /^-?[1-9]\d{15,18}$/;
const PREFIX = "\0integer ";

const isRounded = (value: Json): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

/** The integers that were rounded when `text` was parsed to `value`, if there are any. */
export function bigIntegersIn(text: string, value: Json): BigInteger[] | undefined {
  const rounded = LONG_NUMBER.test(text) ? [...leavesOf(value)].filter(([, leaf]) => isRounded(leaf)) : [];
  if (rounded.length === 0) return undefined;
  const asTyped = orUndefined(() => parseYaml(text, "text"));
  return rounded.flatMap(([path]) => {
    const digits = stringAt(asTyped, ...path) ?? "";
    return INTEGER.test(digits) ? { path, digits } : [];
  });
}

/**
 * The body with a prefixed string in place of each rounded number, only for comparing or printing. `body` may be a copy
 * of the object's body in which fields were hidden or replaced, and those stay as they are.
 */
export function exactBody(object: WithBigIntegers, body: JsonObject = object.body): JsonObject {
  if (!object.bigIntegers) return body;
  const digitsAt = new Map(object.bigIntegers.map(({ path, digits }) => [JSON.stringify(path), digits]));
  return mapScalars(body, (value, path) => {
    const digits = isRounded(value) ? digitsAt.get(JSON.stringify(path)) : undefined;
    return digits !== undefined && Number(digits) === value ? PREFIX + digits : value;
  }) as JsonObject;
}

/** Prints the prefixed strings of `exactBody` as integers. It must come before the tags for strings. */
export const BIG_INTEGER_TAG: ScalarTag = {
  tag: "tag:yaml.org,2002:int",
  default: true,
  identify: (value) =>
    typeof value === "string" && value.startsWith(PREFIX) && INTEGER.test(value.slice(PREFIX.length)),
  resolve: (text) => text,
  stringify: ({ value }) => String(value).slice(PREFIX.length),
};

/** The same for the output of `JSON.stringify`. */
export function withBigIntegersUnquoted(json: string): string {
  return json.replace(/(?<!\\)"\\u0000integer (-?\d+)"(?!:)/g, "$1");
}
