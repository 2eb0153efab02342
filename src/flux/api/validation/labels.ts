import { uniqueBy } from "../../../lib/collections.js";
import type { Json } from "../../../lib/json.js";
import { type FieldPath, objectAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import type { IsUnknown } from "../api-problem.js";
import { isQualifiedName } from "../kubernetes/rules/formats.js";

export interface InvalidLabel {
  readonly path: FieldPath;
  readonly key: string;
  readonly value: string;
  /** Continues "the label …". */
  readonly cause: string;
}

const NAME = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;

function whyInvalid(key: string, value: string): string | undefined {
  if (!isQualifiedName(key)) return "has a key that is not a valid name";
  if (value.length > 63) return `has a value of ${value.length} characters, where 63 are allowed`;
  if (value === "" || NAME.test(value)) return undefined;
  const stray = /[^\w.-]/.exec(value)?.[0];
  return stray
    ? `has a value that holds ${JSON.stringify(stray)}`
    : "has a value that does not start and end with a letter or digit";
}

/** Labels that the API server refuses. A label with an unknown key or value is assumed to be valid. */
export function invalidLabels(object: KubeObject, fields: readonly FieldPath[], isUnknown: IsUnknown): InvalidLabel[] {
  return labelsWith(object, fields, (key, value) =>
    typeof value === "string" && !isUnknown(key + value) ? whyInvalid(key, value) : undefined,
  );
}

/** Labels whose values are unquoted numbers or booleans. */
export function unquotedLabels(object: KubeObject, fields: readonly FieldPath[]): InvalidLabel[] {
  return labelsWith(object, fields, (_, value) =>
    typeof value === "number" || typeof value === "boolean"
      ? `is a ${typeof value}, where a string is needed`
      : undefined,
  );
}

/** The labels in `fields` for which `causeOf` gives a cause. A key that is repeated counts once. */
function labelsWith(
  { body }: KubeObject,
  fields: readonly FieldPath[],
  causeOf: (key: string, value: Json) => string | undefined,
): InvalidLabel[] {
  const found = fields.flatMap((field) =>
    Object.entries(objectAt(body, ...field) ?? {}).flatMap(([key, value]) => {
      const cause = causeOf(key, value);
      return cause ? { path: [...field, key], key, value: String(value), cause } : [];
    }),
  );
  return uniqueBy(found, ({ key }) => key);
}
