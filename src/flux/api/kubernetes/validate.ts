import { remember } from "../../../lib/collections.js";
import { type JsonObject, sameJson } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import type { IsUnknown } from "../api-problem.js";
import { decode } from "./decode.js";
import { Field, type Validation } from "./field.js";
import type { FieldError } from "./field-error.js";
import { checkRules } from "./rules/index.js";
import { NEWEST_MINOR, OLDEST_MINOR, typeOfKind } from "./types.js";

/** Undefined if the minor lacks the kind in this API version. */
function errorsIn(object: KubeObject, minor: number, isUnknown: IsUnknown): FieldError[] | undefined {
  const nearestMinor = Math.min(Math.max(minor, OLDEST_MINOR), NEWEST_MINOR);
  const type = typeOfKind(object.apiVersion, object.kind, nearestMinor);
  if (!type) return undefined;
  const validation: Validation = { minor: nearestMinor, errors: [], hasReadUnknown: false };
  // Flux removes `sops` when it decrypts an object.
  const { sops: _, ...body } = object.body;
  checkRules(decode(new Field(validation), body, type, { isUnknown, isTyped: true }), object);
  // A minor that the table lacks may have other fields, so only a misspelling counts there.
  return validation.errors.filter(({ code, meant }) => minor === nearestMinor || code !== "unknown-field" || meant);
}

const results = new WeakMap<IsUnknown, WeakMap<JsonObject, Map<number, FieldError[] | undefined>>>();

export function isSameError(a: FieldError, b: FieldError): boolean {
  return a.code === b.code && sameJson([...a.path], [...b.path]);
}

/**
 * What every one of these Kubernetes minors finds wrong with an object of a built-in kind. Any other object has no
 * errors, and neither has one whose API version none of the minors serves.
 */
export function validateBuiltIn(object: KubeObject, minors: readonly number[], isUnknown: IsUnknown): FieldError[] {
  const byBody = remember(results, isUnknown, () => new WeakMap<JsonObject, Map<number, FieldError[] | undefined>>());
  const byMinor = remember(byBody, object.body, () => new Map<number, FieldError[] | undefined>());
  let common: FieldError[] | undefined;
  // The newest minor goes first: it accepts the most, so a valid object usually needs one pass.
  for (const minor of minors.toSorted((a, b) => b - a)) {
    const errors = remember(byMinor, minor, () => errorsIn(object, minor, isUnknown));
    if (!errors) continue;
    common = common?.filter((error) => errors.some((other) => isSameError(error, other))) ?? errors;
    if (common.length === 0) break;
  }
  return common ?? [];
}
