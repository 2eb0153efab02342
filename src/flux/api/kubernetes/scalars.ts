import type { Json } from "../../../lib/json.js";
import { parseQuantity } from "./quantity.js";
import type { Scalar } from "./types.js";

interface ScalarType {
  /** Continues "it must be". */
  readonly expected: string;
  readonly accepts: (value: Json) => boolean;
  readonly help?: string;
}

const TIME = /^\d{4}-\d\d-\d\dT\d\d?:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:\d\d)$/;

const isInteger = (value: Json, bits: number): boolean =>
  Number.isInteger(value) && Number(value) >= -(2 ** (bits - 1)) && Number(value) <= 2 ** (bits - 1) - 1;

/** Go skips line breaks, and needs the padding. */
function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(joined.replace(/==?$/, ""));
}

/** What Go's decoder accepts for each scalar type. */
export const SCALAR_TYPES: Readonly<Record<Scalar, ScalarType>> = {
  string: { expected: "a string", accepts: (value) => typeof value === "string" },
  boolean: { expected: "true or false", accepts: (value) => typeof value === "boolean" },
  number: { expected: "a number", accepts: (value) => typeof value === "number" },
  int32: { expected: "a 32-bit integer", accepts: (value) => isInteger(value, 32) },
  int64: { expected: "an integer", accepts: (value) => isInteger(value, 64) },
  intOrString: {
    expected: "an integer or a string",
    accepts: (value) => typeof value === "string" || isInteger(value, 32),
  },
  quantity: {
    expected: "a quantity",
    accepts: (value) => (typeof value === "string" || typeof value === "number") && parseQuantity(value) !== undefined,
    help: "Write a number with at most one of the suffixes m, k, M, G, T, Ki, Mi, Gi and Ti, such as 500m or 128Mi.",
  },
  base64: {
    expected: "base64",
    accepts: (value) => typeof value === "string" && isBase64(value),
    help: "Encode it as base64. In a Secret, plain text goes under stringData.",
  },
  time: {
    expected: "an RFC 3339 time",
    accepts: (value) => typeof value === "string" && TIME.test(value),
    help: "Write it like 2024-01-31T12:00:00Z.",
  },
};
