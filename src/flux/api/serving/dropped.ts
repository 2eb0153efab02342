import { childrenOf, type FieldPath, formatPath, type Json, type JsonObject, valueAt } from "../../../lib/json.js";
import { rewriteAdvice } from "../../tables/rewrite-advice.js";
import { type ApiProblem, withoutPositions } from "../api-problem.js";
import { childSchema, keepsUnknownFields, type Schema } from "../schema.js";

// Without a conversion webhook the API server relabels an object as the storage version and prunes what that lacks.

/** The fields of `value` that match a path pattern, in which `*` is any list item or key. */
export function fieldsMatching(value: Json | undefined, pattern: readonly string[], path: FieldPath = []): FieldPath[] {
  const [step, ...rest] = pattern;
  if (value === undefined) return [];
  if (step === undefined) return [path];
  if (step !== "*") return fieldsMatching(valueAt(value, step), rest, [...path, step]);
  return childrenOf(value).flatMap(([key, child]) => fieldsMatching(child, rest, [...path, key]));
}

/** The fields of `value` that `written` declares and `stored` does not. */
export function fieldsLost(value: Json, written: Schema, stored: Schema, path: FieldPath = []): FieldPath[] {
  return childrenOf(value).flatMap(([step, child]) => {
    const isServerField = path.length === 0 && ["apiVersion", "kind", "metadata", "status"].includes(String(step));
    const [from, to] = [childSchema(written, step), childSchema(stored, step)];
    if (isServerField || !from) return [];
    if (to) return fieldsLost(child, from, to, [...path, step]);
    return stored.properties && !keepsUnknownFields(stored) ? [[...path, step]] : [];
  });
}

function without(value: Json, [step, ...rest]: FieldPath): Json {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? without(item, rest) : item));
  const kept = childrenOf(value).filter(([key]) => key !== step || rest.length > 0);
  return Object.fromEntries(kept.map(([key, item]) => [key, key === step ? without(item, rest) : item]));
}

export function withoutFields(body: JsonObject, paths: readonly FieldPath[]): JsonObject {
  return paths.reduce<Json>(without, body) as JsonObject;
}

export function droppedProblem(group: string, path: FieldPath, definedBy: string, storage: string): ApiProblem {
  return {
    rule: "field-dropped",
    path,
    message: `sets ${formatPath(path)}, which is accepted and then lost: ${definedBy} stores the object as ${storage}, which has no such field`,
    help: rewriteAdvice(group, path) ?? `Write the object as ${storage}, or remove the field.`,
    detail: withoutPositions(path),
  };
}
