import { createContext, runInContext } from "node:vm";
import { Environment, type ParseResult } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import { boundedMemo, remember } from "../../../lib/collections.js";
import { orUndefined } from "../../../lib/errors.js";
import { formatPath, isObject, type Json, leavesOf, listAt, stringAt } from "../../../lib/json.js";
import { LIMITS } from "../../../lib/limits.js";
import { type ApiProblem, type IsUnknown, invalid } from "../api-problem.js";
import { childSchema, fieldsOf, type Schema, schemaAt } from "../schema.js";
import type { SchemaPosition } from "./violations.js";

/** The API server converts strings of these formats to other CEL types. */
const TYPED_FORMATS = ["byte", "date", "date-time", "duration"];
const ESCAPES: Readonly<Record<string, string>> = {
  __: "__underscores__",
  ".": "__dot__",
  "-": "__dash__",
  "/": "__slash__",
};

const patterns = boundedMemo<string, RE2JS>(1000);
const compiled = (pattern: string): RE2JS => remember(patterns, pattern, () => RE2JS.compile(pattern));
const environment = new Environment({ enableOptionalTypes: true })
  .registerVariable("self", "dyn")
  .registerFunction("string.matchesInGo(string): bool", (text: string, pattern: string) =>
    compiled(pattern).matcher(text).find(),
  );

const programs = boundedMemo<string, ParseResult>(1000);
const timed = createContext();

/** `value` with CEL's types, and with each declared field under the names that a rule may use for it. */
function toCel(value: Json, schema: Schema | undefined): unknown {
  if (typeof value === "number") return Number.isInteger(value) && schema?.type !== "number" ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map((item, index) => toCel(item, childSchema(schema, index)));
  if (!isObject(value)) return value;
  const fields = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value)) {
    if (item === null) continue;
    const isDeclared = Object.hasOwn(fieldsOf(schema), key);
    // A name that is a reserved word in CEL, such as `namespace`, is written `__namespace__`.
    const names = isDeclared ? [key.replace(/__|[./-]/g, (sign) => ESCAPES[sign] ?? sign), `__${key}__`] : [key];
    const converted = toCel(item, childSchema(schema, key));
    for (const name of names) fields.set(name, converted);
  }
  return fields;
}

/** False for a rule that needs the old object or one of the functions that Kubernetes adds to CEL. */
function isBroken(rule: string, self: unknown): boolean {
  if (rule.includes("oldSelf")) return false;
  const compile = (): ParseResult => environment.parse(rule.replaceAll(".matches(", ".matchesInGo("));
  return orUndefined(() => remember(programs, rule, compile)({ self })) === false;
}

function problemsAt({ path, value, schema }: SchemaPosition, isUnknown: IsUnknown): ApiProblem[] {
  const hasUnknownPart = [...leavesOf(value)].some(
    ([at, leaf]) =>
      typeof leaf === "string" &&
      (isUnknown(leaf) || TYPED_FORMATS.includes(stringAt(schemaAt(schema, at), "format") ?? "")),
  );
  if (hasUnknownPart || value === null) return [];
  const self = toCel(value, schema);
  return listAt(schema, "x-kubernetes-validations").flatMap((validation) => {
    const rule = stringAt(validation, "rule") ?? "";
    if (!isBroken(rule, self)) return [];
    const said = stringAt(validation, "message") ?? `failed rule: ${rule}`;
    return invalid(path, "rule", {
      message: `breaks a rule of its CRD${path.length > 0 ? ` at ${formatPath(path)}` : ""}: ${said}`,
      help: "Change it to satisfy that rule.",
    });
  });
}

/** The CEL rules of a CRD that an object breaks. */
export function celProblems(positions: readonly SchemaPosition[], isUnknown: IsUnknown): ApiProblem[] {
  timed.evaluate = (): ApiProblem[] => positions.flatMap((position) => problemsAt(position, isUnknown));
  try {
    // Nested loops in a rule can take for ever, and only a time-out of `vm` stops synchronous code.
    return runInContext("evaluate()", timed, { timeout: LIMITS.ruleSeconds * 1000 });
  } catch {
    const message = `was refused: the rules of its CRD ran longer than the limit of ${LIMITS.ruleSeconds} seconds`;
    return [invalid([], "rule", { message, help: "Simplify the x-kubernetes-validations of the CRD." })];
  }
}
