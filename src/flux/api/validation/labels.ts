import { uniqueBy } from "../../../lib/collections.js";
import { type FieldPath, objectAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";

export interface InvalidLabel {
  readonly path: FieldPath;
  readonly key: string;
  readonly value: string;
  /** Continues "the label …". */
  readonly cause: string;
}

const NAME = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;
const PREFIX = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;
const WORKLOAD_FIELDS: readonly FieldPath[] = [
  ["spec", "selector", "matchLabels"],
  ["spec", "template", "metadata", "labels"],
  ["spec", "jobTemplate", "metadata", "labels"],
  ["spec", "jobTemplate", "spec", "template", "metadata", "labels"],
];

export function labelFieldsOf({ group, kind }: KubeObject): FieldPath[] {
  const own = ["metadata", "labels"];
  if (group === "apps" || group === "batch") return [own, ...WORKLOAD_FIELDS];
  return group === "" && kind === "Service" ? [own, ["spec", "selector"]] : [own];
}

function faultOf(key: string, value: string): string | undefined {
  const [name = "", prefix, extra] = key.split("/").reverse();
  if (!NAME.test(name) || name.length > 63 || extra !== undefined || (prefix !== undefined && !PREFIX.test(prefix)))
    return "has a key that is not a valid name";
  if (value.length > 63) return `has a value of ${value.length} characters, where 63 are allowed`;
  if (value === "" || NAME.test(value)) return undefined;
  const stray = /[^\w.-]/.exec(value)?.[0];
  return stray
    ? `has a value that holds ${JSON.stringify(stray)}`
    : "has a value that does not start and end with a letter or digit";
}

/** Labels that the API server refuses. Texts for which `isUnknown` holds get the benefit of the doubt. */
export function invalidLabels(object: KubeObject, isUnknown: (text: string) => boolean): InvalidLabel[] {
  const seen = new Set<string>();
  return labelFieldsOf(object).flatMap((field) =>
    Object.entries(objectAt(object.body, ...field) ?? {}).flatMap(([key, value]) => {
      const cause =
        typeof value === "string" && !isUnknown(key + value) && !seen.has(key) ? faultOf(key, value) : undefined;
      if (!cause) return [];
      seen.add(key);
      return { path: [...field, key], key, value: String(value), cause };
    }),
  );
}

/** Labels that lack their quotes, so that they are numbers or booleans. */
export function unquotedLabels(
  object: KubeObject,
  fields: readonly FieldPath[] = labelFieldsOf(object),
): InvalidLabel[] {
  const found = fields.flatMap((field) =>
    Object.entries(objectAt(object.body, ...field) ?? {}).flatMap(([key, value]) =>
      typeof value === "number" || typeof value === "boolean"
        ? [
            {
              path: [...field, key],
              key,
              value: String(value),
              cause: `is a ${typeof value}, where a string is needed`,
            },
          ]
        : [],
    ),
  );
  return uniqueBy(found, ({ key }) => key);
}
