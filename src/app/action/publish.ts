import { appendFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setOutput } from "@actions/core";
import { annotationLines } from "../../report/annotations.js";
import type { LinkTo } from "../../report/links.js";
import { formatMarkdown } from "../../report/markdown/page.js";
import { alert } from "../../report/markdown/syntax.js";
import type { Report } from "../../report/report.js";
import { inertJson } from "../../report/safe-text.js";
import { formatText } from "../../report/terminal/check.js";
import { countFindings } from "../../report/wording.js";
import { composeFailure, composeReport, failureMarkdown } from "../forges/compose.js";
import type { Job } from "../forges/forge.js";
import { type Compose, explainCommentFailure, writeStickyComment } from "../forges/sticky-comment.js";
import type { Inputs } from "./inputs.js";
import { annotate, logCommands, logLine, logReport } from "./log.js";

/** The runner discards a summary that is larger than this. */
const SUMMARY_BYTES = 1024 * 1024;
const NOT_COMPARED = "**This change was not checked against its base.** The note at the end says why.";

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
async function writeComment(inputs: Inputs, run: Job, compose: Compose): Promise<void> {
  if (!inputs.comment || run.event.kind !== "pull_request") return;
  const fallback = "The report is in the job summary.";
  if (!inputs.token) return annotate("warning", `No comment was written, because github-token is empty. ${fallback}`);
  const { forge, event } = run;
  const target = { forge, number: event.number, token: inputs.token, key: inputs.commentKey, log: logLine };
  try {
    logLine(`comment ${await writeStickyComment(target, compose)}`);
  } catch (error) {
    const { cause, isAboutToken } = explainCommentFailure(error, target);
    const advice = ` That is expected on a pull request from a fork; elsewhere, the token needs ${forge.tokenNeeds}.`;
    annotate("warning", `No comment was written, because ${cause}.${isAboutToken ? advice : ""} ${fallback}`);
  }
}

export interface Checked {
  readonly report: Report;
  readonly linkTo: LinkTo;
  /** No base was found, so the change was not checked. The comment must say so, even if there are no findings. */
  readonly lacksBase: boolean;
}

export async function publishReport({ report, linkTo, lacksBase }: Checked, inputs: Inputs, run: Job): Promise<void> {
  const shared = { linkTo, label: inputs.commentKey, remark: lacksBase ? alert("WARNING", NOT_COMPARED) : undefined };
  logReport(formatText(report, !process.env.NO_COLOR));
  logCommands(annotationLines(report));
  setOutputs(report);
  const room = { maxBytes: SUMMARY_BYTES, bytesForOthers: SUMMARY_BYTES };
  writeSummary(formatMarkdown(report, { ...shared, ...room, restIsIn: "the file that the `report` output names" }));
  await writeComment(inputs, run, composeReport(report, { ...shared, restIsIn: `the [job summary](${run.url})` }));
}

export async function publishFailure(error: unknown, inputs: Inputs, run: Job): Promise<void> {
  writeSummary(`${failureMarkdown(error, inputs.commentKey)}\n`);
  await writeComment(inputs, run, composeFailure(error, inputs.commentKey, run.url));
}
