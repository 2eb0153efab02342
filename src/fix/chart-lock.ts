import { sha256 } from "../core/digest.js";
import { type Json, listAt, stringAt, valueAt } from "../core/json.js";
import { parseYaml } from "../yaml/parse.js";

/** Helm's fields of a dependency, in the order in which it prints them. */
const FIELDS = ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];

function asHelmPrints(dependency: Json): Json {
  const entries = FIELDS.flatMap((field) => {
    const value = valueAt(dependency, field);
    const isEmpty = !value || (Array.isArray(value) && value.length === 0);
    if (isEmpty) return field === "name" || field === "repository" ? [[field, ""]] : [];
    return [[field, typeof value === "number" ? String(value) : value]];
  });
  return Object.fromEntries(entries);
}

/** What `helm dependency build` compares with the lock file's `digest`. */
export function lockDigest(chart: string, lock: string): string {
  const lists = [chart, lock].map((text) => listAt(parseYaml(text, "go"), "dependencies").map(asHelmPrints));
  const json = JSON.stringify(lists).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  return `sha256:${sha256(json)}`;
}

export function isLockInSync(chart: string, lock: string): boolean {
  return stringAt(parseYaml(lock, "go"), "digest") === lockDigest(chart, lock);
}
