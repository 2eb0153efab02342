import { hash } from "node:crypto";
import { isObject } from "./json.js";

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

function sortKeys(_key: string, value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** A digest of plain data that does not depend on the order of keys. */
export function digestOf(data: unknown): string {
  return sha256(JSON.stringify(data ?? null, sortKeys));
}
