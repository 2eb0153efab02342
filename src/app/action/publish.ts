import { appendFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setOutput } from "@actions/core";
import { errorMessage } from "../../lib/errors.js";
import { annotationLines } from "../../report/annotations.js";
import { hasNews } from "../../report/groups.js";
import type { LinkTo } from "../../report/links.js";
import { formatMarkdown, markdownTitle } from "../../report/markdown/page.js";
import { alert, blocks, prose } from "../../report/markdown/syntax.js";
import type { Report } from "../../report/report.js";
import { inertJson } from "../../report/safe-text.js";
import { formatText } from "../../report/terminal/check.js";
import { countFindings } from "../../report/wording.js";
import type { Compose } from "./comment.js";
import type { WorkflowRun } from "./event.js";
import type { Inputs } from "./inputs.js";
import { annotate, logCommands, logLine, logReport } from "./log.js";
import { isForbidden } from "./retry.js";

/** The runner discards a summary that is larger than this. */
const SUMMARY_BYTES = 1024 * 1024;
const ALL_FIXED = "✅ The findings that preflux reported earlier are fixed.";
const NOT_COMPARED = "**This change was not checked against its base.** The note at the end says why.";
const TITLE_WITH_FINDINGS = /^### preflux.*: \d+ (error|warning|notice|accepted)/m;

function writeSummary(markdown: string): void {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (file) appendFileSync(file, markdown);
}

function setOutputs(report: Report): void {
  const file = join(mkdtempSync(join(process.env.RUNNER_TEMP || tmpdir(), "preflux-report-")), "report.json");
  writeFileSync(file, inertJson(report));
  setOutput("errors", countFindings(report, "error"));
  setOutput("warnings", countFindings(report, "warning"));
  setOutput("report", file);
}

/** Never fails the step: the summary and the annotations carry the same report. */
async function writeComment(inputs: Inputs, run: WorkflowRun, compose: Compose): Promise<void> {
  if (!inputs.comment || run.event.kind !== "pull_request") return;
  const fallback = "The report is in the job summary.";
  if (!inputs.token) return annotate("warning", `No comment was written, because github-token is empty. ${fallback}`);
  try {
    const { writeStickyComment } = await import("./comment.js");
    const target = { run, number: run.event.number, token: inputs.token, key: inputs.commentKey };
    logLine(`comment ${await writeStickyComment(target, compose)}`);
  } catch (error) {
    const cause = isForbidden(error)
      ? "the token may not write one. That is expected on a pull request from a fork; elsewhere, give the job the permission pull-requests: write"
      : `GitHub's API failed: ${errorMessage(error)}`;
    annotate("warning", `No comment was written, because ${cause}. ${fallback}`);
  }
}

function hadFindings(previous: string | undefined): boolean {
  return previous !== undefined && (TITLE_WITH_FINDINGS.test(previous) || previous.includes(`\n${ALL_FIXED}\n`));
}

export interface Checked {
  readonly report: Report;
  readonly linkTo: LinkTo;
  /** No base was found, so the change was not checked. The comment must say so, even if there are no findings. */
  readonly lacksBase: boolean;
}

export async function publishReport(
  { report, linkTo, lacksBase }: Checked,
  inputs: Inputs,
  run: WorkflowRun,
): Promise<void> {
  const shared = { linkTo, label: inputs.commentKey, remark: lacksBase ? alert("WARNING", NOT_COMPARED) : undefined };
  logReport(formatText(report, !process.env.NO_COLOR));
  logCommands(annotationLines(report));
  setOutputs(report);
  writeSummary(
    formatMarkdown(report, { ...shared, maxBytes: SUMMARY_BYTES, restIsIn: "the file that the `report` output names" }),
  );
  await writeComment(inputs, run, ({ previous, maxBytes }) => {
    if (previous === undefined && !lacksBase && !hasNews(report)) return undefined;
    // A finding that was silenced or switched off is gone, but not fixed.
    const isClean = report.findings.length + report.silenced + report.policyEdits.length === 0;
    const remark = shared.remark ?? (isClean && hadFindings(previous) ? ALL_FIXED : undefined);
    return formatMarkdown(report, { ...shared, maxBytes, remark, restIsIn: `the [job summary](${run.url})` });
  });
}

/** Replaces an earlier report, which a reader would otherwise take for the result of this commit. */
export async function publishFailure(explanation: string, inputs: Inputs, run: WorkflowRun): Promise<void> {
  const markdown = blocks(markdownTitle("could not check this change", inputs.commentKey), prose(explanation));
  writeSummary(`${markdown}\n`);
  await writeComment(inputs, run, ({ previous }) => previous && blocks(markdown, `See the [job's log](${run.url}).`));
}
