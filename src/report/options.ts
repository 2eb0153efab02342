import type { Severity } from "../load/config/severity.js";

export interface FormatOptions {
  /** Applies to `text` only. */
  color: boolean;
  toolVersion: string;
  rules: readonly { id: string; severity: Severity; summary: string }[];
}
