// What the comment says, for the Action and for `preflux comment`.
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { hasNews } from "../../report/groups.js";
import { formatMarkdown, type MarkdownOptions, markdownTitle } from "../../report/markdown/page.js";
import { blocks, prose } from "../../report/markdown/syntax.js";
import type { Report } from "../../report/report.js";
import type { Compose } from "./sticky-comment.js";

const ALL_FIXED = "✅ The findings that preflux reported earlier are fixed.";

/** With nothing to report and no `remark`, it only brings an existing comment up to date. */
export function composeReport(report: Report, options: MarkdownOptions): Compose {
  return ({ previous, maxBytes }) => {
    if (!previous && !options.remark && !hasNews(report)) return undefined;
    const hadFindings = previous?.hadFindings ?? false;
    // A finding that was silenced or switched off is gone, but not fixed.
    const isClean = report.findings.length + report.silenced + report.policyEdits.length === 0;
    const remark = options.remark ?? (isClean && hadFindings ? ALL_FIXED : undefined);
    const markdown = formatMarkdown(report, { ...options, maxBytes, remark });
    return { markdown, hadFindings: hadFindings || report.findings.length > 0 };
  };
}

export function explain(error: unknown): string {
  if (error instanceof PrefluxError) return `${error.message.replace(/\.$/, "")}. ${error.nextStep}`;
  return `preflux failed unexpectedly: ${errorMessage(error)}. Please report this as a bug.`;
}

export function failureMarkdown(error: unknown, label: string | undefined): string {
  return blocks(markdownTitle("could not check this change", label), prose(explain(error)));
}

/** Replaces an earlier report, which a reader would otherwise take for the result of this commit. */
export function composeFailure(error: unknown, label: string | undefined, logUrl: string | undefined): Compose {
  const markdown = blocks(failureMarkdown(error, label), logUrl && `See the [job's log](${logUrl}).`);
  return ({ previous }) => previous && { ...previous, markdown };
}
