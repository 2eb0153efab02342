import { hash } from "node:crypto";
import { stringify } from "safe-stable-stringify";

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** A hash of plain data that does not depend on the order of keys. */
export function hashOf(data: unknown): string {
  return sha256(stringify(data) ?? "null");
}
