import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { boundedMemo, remember } from "../../../lib/collections.js";
import { isObject, type Json, type JsonObject, listAt, stringsAt } from "../../../lib/json.js";
import type { Schema } from "../schema.js";
import { fieldsOf } from "../schema.js";

// ajv checks one node's own keywords at a time. Compiling a whole HelmRelease schema would cost more than the rest of a
// small run, whereas the nodes that an object uses come down to a dozen tiny schemas, shared by all kinds and clusters.

const BOUNDS = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
const TYPES = ["string", "integer", "number", "boolean", "object", "array"];
const JUNCTORS = ["allOf", "anyOf", "oneOf"];
/** Keywords that can be checked exactly inside allOf, anyOf, oneOf or not. A guess at `format` could break a `not`. */
const EXACT = new Set([
  ...BOUNDS,
  ...JUNCTORS,
  ..."not type enum required properties items minimum maximum exclusiveMinimum exclusiveMaximum".split(" "),
]);

function boundsOf(schema: Schema): JsonObject {
  const bounds: JsonObject = {};
  for (const keyword of BOUNDS) if (typeof schema[keyword] === "number") bounds[keyword] = schema[keyword];
  // OpenAPI marks a bound as exclusive with a boolean beside it.
  if (typeof schema.minimum === "number")
    bounds[schema.exclusiveMinimum ? "exclusiveMinimum" : "minimum"] = schema.minimum;
  if (typeof schema.maximum === "number")
    bounds[schema.exclusiveMaximum ? "exclusiveMaximum" : "maximum"] = schema.maximum;
  if (Number.isInteger(schema.multipleOf) && Number(schema.multipleOf) > 0)
    bounds.multipleOf = Number(schema.multipleOf);
  return bounds;
}

/** The keywords that concern the value itself, as JSON Schema. */
function ownKeywords(schema: Schema): JsonObject {
  const own = boundsOf(schema);
  if (schema["x-kubernetes-int-or-string"] === true) own.type = ["integer", "string"];
  else if (typeof schema.type === "string" && TYPES.includes(schema.type)) own.type = schema.type;
  if (listAt(schema, "enum").length > 0) own.enum = listAt(schema, "enum");
  if (schema.required) own.required = stringsAt(schema, "required");
  return own;
}

/** A branch of allOf, anyOf, oneOf or not, as JSON Schema. Undefined if part of it cannot be checked exactly. */
function exactBranch(branch: Json): JsonObject | undefined {
  if (!isObject(branch) || !Object.keys(branch).every((keyword) => EXACT.has(keyword))) return undefined;
  const fields = Object.entries(fieldsOf(branch)).map(([name, field]) => [name, exactBranch(field)]);
  const items = branch.items ? exactBranch(branch.items) : {};
  const junctors = junctorsOf(branch);
  if (!items || fields.some(([, field]) => !field) || Object.values(junctors).includes(undefined)) return undefined;
  return { ...ownKeywords(branch), ...(junctors as JsonObject), items, properties: Object.fromEntries(fields) };
}

function junctorsOf(schema: Schema): Record<string, Json | undefined> {
  const junctors: Record<string, Json | undefined> = {};
  for (const keyword of JUNCTORS.filter((each) => listAt(schema, each).length > 0)) {
    const branches = listAt(schema, keyword).map(exactBranch);
    junctors[keyword] = branches.every((branch) => branch !== undefined) ? branches : undefined;
  }
  if (schema.not) junctors.not = exactBranch(schema.not);
  return junctors;
}

const OPTIONS: Options = {
  meta: false,
  validateSchema: false,
  strict: false,
  allErrors: true,
  messages: false,
  ownProperties: true,
  addUsedSchema: false,
  logger: false,
  code: { optimize: false },
};

const byText = boundedMemo<string, ValidateFunction>(1000);

function validatorOf(keywords: Record<string, Json | undefined>): ValidateFunction | undefined {
  const text = JSON.stringify(keywords);
  // An Ajv instance keeps all that it has compiled, so a shared one would grow past the memo's limit.
  return text === "{}" ? undefined : remember(byText, text, () => new Ajv(OPTIONS).compile(JSON.parse(text)));
}

function errorsOf(validate: ValidateFunction | undefined, value: Json): ErrorObject[] {
  return !validate || validate(value) ? [] : (validate.errors ?? []);
}

const ownValidators = new WeakMap<Schema, ValidateFunction | undefined>();
const junctorValidators = new WeakMap<Schema, ValidateFunction | undefined>();

/** How a value breaks its node's type, enum, bounds and required fields. */
export function ownErrors(schema: Schema, value: Json): ErrorObject[] {
  const validate = remember(ownValidators, schema, () => validatorOf(ownKeywords(schema)));
  return errorsOf(validate, value);
}

export function hasJunctor(schema: Schema): boolean {
  return Boolean(schema.allOf || schema.anyOf || schema.oneOf || schema.not) && !schema["x-kubernetes-int-or-string"];
}

/** Whether a value breaks its node's allOf, anyOf, oneOf or not. */
export function breaksJunctor(schema: Schema, value: Json): boolean {
  const validate = remember(junctorValidators, schema, () => validatorOf(junctorsOf(schema)));
  return errorsOf(validate, value).length > 0;
}
