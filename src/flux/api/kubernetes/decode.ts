import type { Json, JsonObject } from "../../../lib/json.js";
import { isObject, valueAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import type { IsUnknown } from "../api-problem.js";
import { Field, UNKNOWN } from "./field.js";
import { SCALAR_TYPES } from "./scalars.js";
import { fieldsOfStruct, type Type, typeIn } from "./types.js";

interface Decoding {
  readonly isUnknown: IsUnknown;
  /** Whether server-side apply checks this part against the schema. If not, only Go's decoder does. */
  readonly isTyped: boolean;
}

function describe(value: Json): string {
  return Array.isArray(value) ? "a list" : isObject(value) ? "a map" : `a ${typeof value}`;
}

function refuseType(field: Field, value: Json, type: Type): void {
  const scalar = type.is === "scalar" ? SCALAR_TYPES[type.name] : undefined;
  const expected = scalar?.expected ?? (type.is === "list" ? "a list" : "a map");
  const isQuoted = typeof value === "string" && /^(-?\d+|true|false)$/.test(value) && scalar?.accepts(toJson(value));
  const lacksQuotes = typeof value !== "object" && scalar === SCALAR_TYPES.string;
  const advice = lacksQuotes ? "Put it in quotes." : isQuoted ? "Remove the quotes." : `Write it as ${expected}.`;
  const found = scalar?.help && typeof value === "string" ? "" : `, and is ${describe(value)}`;
  field.content = UNKNOWN;
  const message = `has an invalid ${field.label}: it must be ${expected}${found}`;
  field.refuse(message, scalar?.help ?? advice, "wrong-type");
}

function toJson(text: string): Json {
  return text === "true" || text === "false" ? text === "true" : Number(text);
}

/** The struct that a field holds, alone or as the items of a list. */
function structIn(type: Type | undefined): string | undefined {
  return type?.is === "list" ? structIn(type.of) : type?.is === "struct" ? type.name : undefined;
}

/** Where a field that is indented too far or too little belongs. */
function properParentOf(name: string, holder: Field): string | undefined {
  const declares = (struct = ""): boolean => typeIn(holder.minor, fieldsOfStruct(struct).get(name)) !== undefined;
  for (const [sibling, declarations] of fieldsOfStruct(holder.struct ?? ""))
    if (holder.at(sibling).content !== undefined && declares(structIn(typeIn(holder.minor, declarations))))
      return holder.at(sibling).label;
  const above = holder.parent?.struct ? holder.parent : holder.parent?.parent;
  return above && declares(above.struct) ? above.label || "the top level" : undefined;
}

/** The one field that `name` is with its middle left out, as `workDir` is for `workingDir`. */
function spelledOut(name: string, fields: readonly string[]): string | undefined {
  const isShortFor = (field: string): boolean =>
    [...name].some(
      (_, cut) =>
        cut >= 3 && name.length - cut >= 3 && field.startsWith(name.slice(0, cut)) && field.endsWith(name.slice(cut)),
    );
  const [field, other] = fields.filter(isShortFor);
  return other ? undefined : field;
}

function refuseUnknownField(holder: Field, name: string, written: JsonObject): void {
  const { minor } = holder;
  const fields = fieldsOfStruct(holder.struct ?? "");
  const field = holder.at(name);
  const refuse = (help: string, meant?: string): void =>
    field.refuse(`has an unknown field ${field.label}`, help, "unknown-field", meant);
  const declarations = fields.get(name) ?? [];
  const siblings = [...fields.keys()].filter((each) => typeIn(minor, fields.get(each)));
  const first = Math.min(...declarations.map((each) => each.first));
  const last = Math.max(...declarations.map((each) => each.last));
  const meant = nearest(name, siblings) ?? spelledOut(name, siblings);
  // A map with no entries has most likely lost them to the level above.
  const emptied = siblings.find((each) => written[each] === null && typeIn(minor, fields.get(each))?.is === "map");
  const parent = properParentOf(name, holder) ?? (emptied && holder.at(emptied).label);
  if (declarations.length > 0 && first > minor) refuse(`It came with Kubernetes 1.${first}.`);
  else if (declarations.length > 0) refuse(`Kubernetes 1.${last + 1} removed it.`);
  else if (meant && !(parent && holder.at(meant).content !== undefined)) refuse(`Did you mean ${meant}?`, meant);
  else if (parent) refuse(`It belongs under ${parent}.`);
  else refuse(`Remove it. The fields here are ${listOf(siblings, 8)}.`);
}

function refuseDuplicateKeys(list: Field, items: readonly Json[], keys: readonly string[], how: Decoding): void {
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const parts = keys.map((key) => valueAt(item, key) ?? (key === "protocol" ? "TCP" : ""));
    const identity = JSON.stringify(keys.length > 0 ? parts : item);
    if (seen.size < seen.add(identity).size || how.isUnknown(identity)) continue;
    const same = keys.length > 0 ? listOf(keys) : "value";
    const field = new Field(list.validation, list, index);
    const message = `has two items with the same ${same} in ${list.label}, which server-side apply refuses`;
    field.refuse(message, `Remove one of them, or change its ${keys[0] ?? "value"}.`, "duplicate-key");
  }
}

/** Go decodes null in a list or map as the type's zero value. */
function zeroOf(type: Type): Json {
  if (type.is === "scalar") return SCALAR_TYPES[type.name].accepts("") ? "" : null;
  return type.is === "struct" ? {} : null;
}

function decodeChild(parent: Field, key: string | number, value: Json, type: Type, how: Decoding): Field {
  return decode(new Field(parent.validation, parent, key), value ?? zeroOf(type), type, how);
}

function decodeStruct(field: Field, value: JsonObject, struct: string, how: Decoding): void {
  const fields = fieldsOfStruct(struct);
  const children = new Map<string, Field>();
  const undeclared: string[] = [];
  for (const [name, child] of Object.entries(value)) {
    const type = typeIn(field.minor, fields.get(name));
    if (!type) undeclared.push(name);
    else if (child !== null) children.set(name, decodeChild(field, name, child, type, how));
  }
  // A key that holds a placeholder may turn into any field.
  if (undeclared.some(how.isUnknown)) {
    field.content = UNKNOWN;
    return;
  }
  field.struct = struct;
  field.content = children;
  if (how.isTyped) for (const name of undeclared) refuseUnknownField(field, name, value);
}

/** Fills `field` with what the API server decodes from `value`, and records what does not fit the type. */
export function decode(field: Field, value: Json, type: Type, how: Decoding): Field {
  if (value === null) return field;
  if (type.is === "any") field.content = true;
  else if (typeof value === "string" && how.isUnknown(value)) field.content = UNKNOWN;
  else if (type.is === "scalar" && typeof value !== "object" && SCALAR_TYPES[type.name].accepts(value))
    field.content = value;
  else if (type.is === "list" && Array.isArray(value)) {
    field.content = value.map((item, index) => decodeChild(field, index, item, type.of, how));
    if (type.keys && how.isTyped && value.length > 1) refuseDuplicateKeys(field, value, type.keys, how);
  } else if (type.is === "map" && isObject(value)) {
    const entries = Object.entries(value).map(([key, item]) => decodeChild(field, key, item, type.of, how));
    field.content = Object.keys(value).some(how.isUnknown)
      ? UNKNOWN
      : new Map(entries.map((entry) => [String(entry.key), entry]));
  } else if (type.is === "struct" && isObject(value))
    decodeStruct(field, value, type.name, type.isUntyped ? { ...how, isTyped: false } : how);
  else if (type.is === "struct" && type.isUntyped) field.content = UNKNOWN;
  else refuseType(field, value, type);
  return field;
}
