import { unique } from "../../lib/collections.js";
import { isObject, type Json, type JsonObject, listAt, objectAt, sameJson, stringAt, valueAt } from "../../lib/json.js";
import { withoutTokens } from "../findings/hide.js";
import type { CrdChange } from "../report.js";

type Fields = Pick<CrdChange, "fieldsAdded" | "fieldsRemoved" | "fieldsChanged">;

const NESTED = ["items", "additionalProperties"];
const NOT_VALIDATION = ["description", "title", "example", "externalDocs", "properties"];

function servedSchemas(crd: JsonObject | undefined): Map<string, Json | undefined> {
  const served = listAt(crd, "spec", "versions").filter((version) => valueAt(version, "served") !== false);
  return new Map(served.map((each) => [stringAt(each, "name") ?? "", valueAt(each, "schema", "openAPIV3Schema")]));
}

function compareSchemas(before: Json | undefined, after: Json | undefined, field: string, found: Fields): void {
  if (!isObject(before) || !isObject(after)) return;
  const differs = (key: string): boolean => {
    const [old, now] = [before[key], after[key]];
    if (!NESTED.includes(key) || !isObject(old) || !isObject(now))
      return !NOT_VALIDATION.includes(key) && !sameJson(old, now);
    compareSchemas(old, now, `${field}[]`, found);
    return false;
  };
  if (Object.keys({ ...before, ...after }).filter(differs).length > 0) found.fieldsChanged.push(field || ".");
  const [old, now] = [objectAt(before, "properties"), objectAt(after, "properties")];
  for (const name of Object.keys({ ...old, ...now })) {
    const [a, b, inner] = [valueAt(old, name), valueAt(now, name), field ? `${field}.${name}` : name];
    if (a === undefined) found.fieldsAdded.push(inner);
    else if (b === undefined) found.fieldsRemoved.push(inner);
    else compareSchemas(a, b, inner, found);
  }
}

/** The versions and fields by which two revisions of a CRD differ. */
export function crdChange(before: JsonObject | undefined, after: JsonObject | undefined): CrdChange {
  const [old, now] = [servedSchemas(before), servedSchemas(after)];
  const found: Fields = { fieldsAdded: [], fieldsRemoved: [], fieldsChanged: [] };
  for (const [name, schema] of now) compareSchemas(old.get(name), schema, "", found);
  const shown = (names: string[]): string[] => unique(names.map(withoutTokens));
  return {
    versionsAdded: shown([...now.keys()].filter((name) => !old.has(name))),
    versionsRemoved: shown([...old.keys()].filter((name) => !now.has(name))),
    fieldsAdded: shown(found.fieldsAdded),
    fieldsRemoved: shown(found.fieldsRemoved),
    fieldsChanged: shown(found.fieldsChanged),
  };
}
