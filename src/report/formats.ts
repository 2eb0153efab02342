import type { Severity } from "../load/config/severity.js";
import { formatAnnotations } from "./annotations.js";
import { formatMarkdown } from "./markdown/page.js";
import type { Report } from "./report.js";
import { inertJson } from "./safe-text.js";
import { formatSarif } from "./sarif.js";
import { formatText } from "./terminal/check.js";

export interface FormatOptions {
  /** Applies to `text` only. */
  color: boolean;
  toolVersion: string;
  rules: readonly { id: string; severity: Severity; summary: string }[];
}

export type Format = "text" | "json" | "markdown" | "sarif" | "github";
export const FORMATS: readonly Format[] = ["text", "json", "markdown", "sarif", "github"];

/** The whole output of `preflux check`, ending in a line feed. */
export function formatReport(report: Report, format: Format, options: FormatOptions): string {
  switch (format) {
    case "text":
      return formatText(report, options.color);
    case "json":
      return inertJson(report);
    case "markdown":
      return formatMarkdown(report);
    case "sarif":
      return formatSarif(report, options);
    case "github":
      return formatAnnotations(report);
  }
}
