import type { FieldPath } from "../../../lib/json.js";

export type ErrorCode =
  /** Refused or dropped, depending on who applies the object. */
  | "unknown-field"
  /** Two items of a list have one key. Only server-side apply refuses that. */
  | "duplicate-key"
  /** The value cannot be decoded: a number for a string, a bad quantity, bad base64. */
  | "wrong-type"
  | "invalid-label"
  /** Any other rule of the API server's validation. */
  | "broken-rule";

export interface FieldError {
  readonly code: ErrorCode;
  /** The offending field. A missing one has the path that it would have. */
  readonly path: FieldPath;
  /** Continues a sentence whose subject is the object. It quotes no value, since any may come from a Secret. */
  readonly message: string;
  readonly help: string;
  /** The nearest valid spelling of the field or value. */
  readonly meant?: string;
}
