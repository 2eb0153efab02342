import { remember, unique } from "../../../lib/collections.js";
import { hashOf } from "../../../lib/hash.js";
import {
  childrenOf,
  type FieldPath,
  isObject,
  type Json,
  leavesOf,
  listAt,
  stringsAt,
  valueAt,
} from "../../../lib/json.js";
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

/** A broken keyword. For `unknown` and `required`, `path` is the field's, and `schema` and `value` are its parent's. */
export interface Fault extends SchemaPosition {
  readonly keyword: string;
}

export interface SchemaCheck {
  readonly faults: Fault[];
  /** Objects that carry CEL rules. */
  readonly ruled: SchemaPosition[];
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

function isOpaque(value: Json, isUnknown: IsUnknown): boolean {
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
    if (isOpaque(identity, isUnknown)) continue;
    if (seen.size === seen.add(hashOf(identity)).size) return index;
  }
  return undefined;
}

/** Walks a defaulted value and its schema together, as server-side apply and then validation do. */
export async function checkSchema(root: SchemaPosition, isUnknown: IsUnknown): Promise<SchemaCheck> {
  const faults: Fault[] = [];
  const ruled: SchemaPosition[] = [];
  const patterned: SchemaPosition[] = [];

  const visit = (position: SchemaPosition, isBelowFreeForm: boolean): void => {
    const { path, value, schema } = position;
    if (typeof value === "string" && isUnknown(value)) return;
    if (value === null && (schema.nullable === true || !(schema.type || schema["x-kubernetes-int-or-string"]))) return;
    const errors = ownErrors(schema, value);
    if (errors.some(({ keyword }) => keyword === "type")) {
      faults.push({ ...position, keyword: "type" });
      return;
    }

    const before = faults.length;
    const broken = errors.find(({ keyword }) => keyword !== "required");
    if (broken) faults.push({ ...position, keyword: broken.keyword });
    else if (typeof value === "string" && typeof schema.pattern === "string") patterned.push(position);
    for (const { keyword, params } of errors)
      if (keyword === "required")
        faults.push({ ...position, keyword, path: [...path, String(params.missingProperty)] });
    const repeated = repeatedItem(position, isUnknown);
    if (repeated !== undefined) faults.push({ ...position, keyword: "duplicate", path: [...path, repeated] });

    // Below a free-form node, server-side apply lets undeclared fields through at every depth.
    const isFreeForm = isBelowFreeForm || keepsUnknownFields(schema);
    for (const [step, child] of childrenOf(value)) {
      const declared = childSchema(schema, step);
      const described = declared?.["x-kubernetes-embedded-resource"] ? withResourceFields(declared) : declared;
      if (described) visit({ path: [...path, step], value: child, schema: described }, isFreeForm);
      else if (typeof step === "string" && !isFreeForm && declaresFields(schema) && !isUnknown(step))
        faults.push({ ...position, keyword: "unknown", path: [...path, step] });
    }

    if (faults.length === before && hasJunctor(schema) && !isOpaque(value, isUnknown) && breaksJunctor(schema, value))
      faults.push({ ...position, keyword: "junctor" });
    if (listAt(schema, "x-kubernetes-validations").length > 0) ruled.push(position);
  };
  visit(root, false);

  for (const position of patterned)
    if (!(await matchesPattern(String(position.schema.pattern), String(position.value))))
      faults.push({ ...position, keyword: "pattern" });
  return { faults, ruled };
}

/** An object that declares no field at all accepts any, and prunes them. */
function declaresFields({ properties }: Schema): boolean {
  return isObject(properties) && Object.keys(properties).length > 0;
}
