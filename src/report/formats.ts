import type { FailOn, Severity } from "../load/config/severity.js";
import { formatAnnotations } from "./annotations.js";
import { formatCodeQuality } from "./code-quality.js";
import { formatJunit } from "./junit.js";
import { formatMarkdown } from "./markdown/page.js";
import type { Report } from "./report.js";
import { inertJson, withShortLines } from "./safe-text.js";
import { formatSarif } from "./sarif.js";
import { formatShort } from "./short.js";
import { formatText } from "./terminal/check.js";

export interface FormatOptions {
  /** Applies to `text` only. */
  color: boolean;
  /** Applies to `junit` only. */
  failOn?: FailOn;
  toolVersion: string;
  rules: readonly { id: string; severity: Severity; summary: string }[];
}

export const FORMATS = ["text", "json", "markdown", "sarif", "github", "gitlab", "junit", "short"] as const;
export type Format = (typeof FORMATS)[number];

/** What `preflux check` prints to stdout. */
export function formatReport(report: Report, format: Format, options: FormatOptions): string {
  switch (format) {
    case "text":
      return withShortLines(formatText(report, options.color));
    case "json":
      return inertJson(report);
    case "markdown":
      return formatMarkdown(report);
    case "sarif":
      return formatSarif(report, options);
    case "github":
      return withShortLines(formatAnnotations(report));
    case "gitlab":
      return formatCodeQuality(report);
    case "junit":
      return formatJunit(report, options.failOn);
    case "short":
      return withShortLines(formatShort(report));
  }
}
