import { remember, unique } from "../../../lib/collections.js";
import { hashOf } from "../../../lib/hash.js";
import type { FieldPath, Json } from "../../../lib/json.js";
import { childrenOf, isObject, leavesOf, listAt, stringsAt, valueAt } from "../../../lib/json.js";
import type { IsUnknown } from "../api-problem.js";
import { childSchema, fieldsOf, keepsUnknownFields, type Schema } from "../schema.js";
import { breaksJunctor, hasJunctor, ownErrors } from "./keywords.js";
import { matchesPattern } from "./patterns.js";

/** A value and the schema node that describes it. */
export interface SchemaPosition {
  readonly path: FieldPath;
  readonly value: Json;
  readonly schema: Schema;
}

/**
 * A violated schema keyword. For `unknown` and `required`, `path` is the field's; `schema` and `value` are its
 * parent's.
 */
export interface Violation extends SchemaPosition {
  readonly keyword: string;
}

export interface SchemaCheck {
  readonly violations: Violation[];
  /** The values whose schema has CEL rules. */
  readonly withCelRules: SchemaPosition[];
}

const RESOURCE_FIELDS = {
  apiVersion: { type: "string", pattern: "^[^/]+(/[^/]+)?$" },
  kind: { type: "string", pattern: "^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$" },
  metadata: {},
};

const embeddedSchemas = new WeakMap<Schema, Schema>();

/** An embedded resource has the fields of every object, whether or not its schema lists them. */
function withResourceFields(schema: Schema): Schema {
  return remember(embeddedSchemas, schema, () => ({
    ...schema,
    properties: { ...fieldsOf(schema), ...RESOURCE_FIELDS },
    required: unique([...stringsAt(schema, "required"), "apiVersion", "kind"]),
  }));
}

function hasUnknownPart(value: Json, isUnknown: IsUnknown): boolean {
  return [...leavesOf(value)].some(([, leaf]) => leaf === null || (typeof leaf === "string" && isUnknown(leaf)));
}

/** The position of the first item that repeats an earlier one in a list that is a set or a map. */
function repeatedItem({ value, schema }: SchemaPosition, isUnknown: IsUnknown): number | undefined {
  const listType = schema["x-kubernetes-list-type"];
  if (!Array.isArray(value) || (listType !== "set" && listType !== "map")) return undefined;
  const keys = stringsAt(schema, "x-kubernetes-list-map-keys");
  const seen = new Set<string>();
  for (const [index, item] of value.entries()) {
    const identity = listType === "set" ? item : keys.map((key) => valueAt(item, key) ?? null);
    if (hasUnknownPart(identity, isUnknown)) continue;
    if (seen.size === seen.add(hashOf(identity)).size) return index;
  }
  return undefined;
}

/** Walks a defaulted value and its schema together, as server-side apply and then validation do. */
export async function checkSchema(root: SchemaPosition, isUnknown: IsUnknown): Promise<SchemaCheck> {
  const violations: Violation[] = [];
  const withCelRules: SchemaPosition[] = [];
  const patterned: SchemaPosition[] = [];

  const visit = (position: SchemaPosition, isBelowFreeForm: boolean): void => {
    const { path, value, schema } = position;
    if (typeof value === "string" && isUnknown(value)) return;
    if (value === null && (schema.nullable === true || !(schema.type || schema["x-kubernetes-int-or-string"]))) return;
    const errors = ownErrors(schema, value);
    if (errors.some(({ keyword }) => keyword === "type")) {
      violations.push({ ...position, keyword: "type" });
      return;
    }

    const before = violations.length;
    const broken = errors.find(({ keyword }) => keyword !== "required");
    if (broken) violations.push({ ...position, keyword: broken.keyword });
    else if (typeof value === "string" && typeof schema.pattern === "string") patterned.push(position);
    for (const { keyword, params } of errors)
      if (keyword === "required")
        violations.push({ ...position, keyword, path: [...path, String(params.missingProperty)] });
    const repeated = repeatedItem(position, isUnknown);
    if (repeated !== undefined) violations.push({ ...position, keyword: "duplicate", path: [...path, repeated] });

    // Below a free-form node, server-side apply lets undeclared fields through at every depth.
    const isFreeForm = isBelowFreeForm || keepsUnknownFields(schema);
    for (const [step, child] of childrenOf(value)) {
      const declared = childSchema(schema, step);
      const described = declared?.["x-kubernetes-embedded-resource"] ? withResourceFields(declared) : declared;
      if (described) visit({ path: [...path, step], value: child, schema: described }, isFreeForm);
      else if (typeof step === "string" && !isFreeForm && declaresFields(schema) && !isUnknown(step))
        violations.push({ ...position, keyword: "unknown", path: [...path, step] });
    }

    if (
      violations.length === before &&
      hasJunctor(schema) &&
      !hasUnknownPart(value, isUnknown) &&
      breaksJunctor(schema, value)
    )
      violations.push({ ...position, keyword: "junctor" });
    if (listAt(schema, "x-kubernetes-validations").length > 0) withCelRules.push(position);
  };
  visit(root, false);

  for (const position of patterned)
    if (!(await matchesPattern(String(position.schema.pattern), String(position.value))))
      violations.push({ ...position, keyword: "pattern" });
  return { violations, withCelRules };
}

/** If a schema declares no fields, the API server accepts any field and prunes it. */
function declaresFields({ properties }: Schema): boolean {
  return isObject(properties) && Object.keys(properties).length > 0;
}
