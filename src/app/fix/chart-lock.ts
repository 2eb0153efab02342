import { stringify } from "safe-stable-stringify";
import { sha256 } from "../../lib/hash.js";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { parseYaml } from "../../lib/yaml/parse.js";

/** The fields of Helm's `Dependency` struct, in order. */
const FIELDS = ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];

function asHelmPrints(dependency: Json): JsonObject {
  const written = Object.entries(objectAt(dependency) ?? {});
  const entries = FIELDS.flatMap((field) => {
    const value = written.find(([key]) => key.toLowerCase() === field)?.[1];
    const isEmpty = !value || (Array.isArray(value) && value.length === 0);
    if (isEmpty) return field === "name" || field === "repository" ? [[field, ""]] : [];
    // Go prints the keys of a map in sorted order.
    if (field === "enabled" || field === "import-values") return [[field, JSON.parse(stringify(value) ?? "")]];
    return [[field, Array.isArray(value) ? value.map(String) : String(value)]];
  });
  return Object.fromEntries(entries);
}

/** The `digest` that `helm dependency build` expects in the lock file. */
export function lockDigest(chart: string, lock: string): string {
  const read = (text: string): JsonObject[] => listAt(parseYaml(text, "go"), "dependencies").map(asHelmPrints);
  const locked = read(lock);
  // Helm first replaces a repository alias by its URL, which the lock file records.
  const declared = read(chart).map((each, index) =>
    /^(@|alias:)/.test(String(each.repository)) ? { ...each, repository: locked[index]?.repository } : each,
  );
  const escaped = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `sha256:${sha256(JSON.stringify([declared, locked]).replace(/[<>&\u2028\u2029]/g, escaped))}`;
}

export function isLockInSync(chart: string, lock: string): boolean {
  return stringAt(parseYaml(lock, "go"), "digest") === lockDigest(chart, lock);
}
