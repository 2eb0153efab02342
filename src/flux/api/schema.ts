import { isObject, type Json, type JsonObject, objectAt, setKey, valueAt } from "../../lib/json.js";

/** An OpenAPI schema as a CRD has it. It may come from the repository, so no keyword is sure to be well-formed. */
export type Schema = JsonObject;

export function fieldsOf(schema: Schema | undefined): JsonObject {
  return objectAt(schema, "properties") ?? {};
}

/** The schema of one field or list item, if `schema` describes it. */
export function childSchema(schema: Schema | undefined, step: string | number): Schema | undefined {
  if (typeof step === "number") return objectAt(schema, "items");
  return objectAt(schema, "properties", step) ?? objectAt(schema, "additionalProperties");
}

export function schemaAt(schema: Schema | undefined, path: readonly (string | number)[]): Schema | undefined {
  return path.reduce(childSchema, schema);
}

export function keepsUnknownFields(schema: Schema): boolean {
  return schema["x-kubernetes-preserve-unknown-fields"] === true || schema.additionalProperties === true;
}

/** `value` as the API server validates it: with defaults in place of absent and null fields. */
export function withDefaults(value: Json, schema: Schema | undefined): Json {
  if (!schema) return value;
  if (value === null) return hasDefault(schema) && schema.nullable !== true ? defaultOf(schema) : null;
  if (Array.isArray(value)) return value.map((item, index) => withDefaults(item, childSchema(schema, index)));
  if (!isObject(value) || !(schema.properties || schema.additionalProperties)) return value;
  const result: JsonObject = {};
  for (const [key, item] of Object.entries(value)) setKey(result, key, withDefaults(item, childSchema(schema, key)));
  for (const [key, field] of Object.entries(fieldsOf(schema)))
    if (isObject(field) && hasDefault(field) && valueAt(value, key) === undefined)
      setKey(result, key, defaultOf(field));
  return result;
}

function hasDefault(schema: Schema): boolean {
  return schema.default !== undefined && schema.default !== null;
}

function defaultOf(schema: Schema): Json {
  return withDefaults(schema.default ?? null, schema);
}
