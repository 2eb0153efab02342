import { countOf } from "../lib/phrases.js";
import { deployedDiffs, releasesWithoutDiff, undeployedDiffs } from "./diffs.js";
import { type Format, type FormatOptions, formatReport } from "./formats.js";
import { imageChanges } from "./groups.js";
import { diffFolds, skippedItems } from "./markdown/diffs.js";
import { markdownNote, markdownTitle } from "./markdown/page.js";
import { Room } from "./markdown/room.js";
import { blocks, bullets, code, section } from "./markdown/syntax.js";
import type { Finding, Report, Skipped } from "./report.js";
import { safeLine } from "./safe-text.js";
import { colorsFor, diffWithHeading, noteLines, paragraphs, skippedLines } from "./terminal/parts.js";
import { countFindings, imageChange } from "./wording.js";

// Findings that mean that something was not built or rendered, so that an empty diff proves nothing.
const HIDING_RULES = ["not-checked", "yaml-invalid", "build-failed"];

function withoutDiff(report: Report): Skipped[] {
  const releases = releasesWithoutDiff(report);
  // What a notice says of a release is told with that release: above if it has a diff, else here.
  const isTold = ({ rule, subjects = [] }: Finding): boolean =>
    rule === "not-checked" && subjects[0]?.split(" ")[0] === "HelmRelease";
  const hidden = report.findings
    .filter((finding) => HIDING_RULES.includes(finding.rule) && !isTold(finding))
    .flatMap(({ rule, message, clusters, locations }) =>
      (clusters.length > 0 ? clusters : [""]).map((cluster) => ({
        cluster,
        subject: locations[0]?.file ?? rule,
        reason: message,
      })),
    );
  return [...releases, ...hidden];
}

function closingLine(report: Report): string {
  const [deployed, undeployed] = [deployedDiffs(report).length, undeployedDiffs(report).length];
  const errors = countFindings(report, "error");
  return [
    report.base === null && deployed === 0 ? "no base to compare with" : `${countOf(deployed, "diff")} to deploy`,
    undeployed > 0 && `${undeployed} that Flux will not deploy`,
    withoutDiff(report).length > 0 && "some changes have no diff",
    errors > 0 && `preflux check reports ${countOf(errors, "error")}`,
  ]
    .filter(Boolean)
    .join("; ")
    .replace(/^0 diffs to deploy/, "no rendered changes to deploy");
}

function diffText(report: Report, color: boolean): string {
  const colors = colorsFor(color);
  const titled = (title: string, body: readonly string[][]): string[][] =>
    body.some((lines) => lines.length > 0) ? [[colors.bold(`=== ${title} ===`)], ...body] : [];
  const images = imageChanges(report).map((image) => `image ${safeLine(imageChange(image, String))}`);
  const deployed = deployedDiffs(report).map((group) => diffWithHeading(group, report, colors));
  const undeployed = undeployedDiffs(report).map((group) => diffWithHeading(group, report, colors));
  return paragraphs([
    ...titled("What deploys", [images, ...deployed]),
    ...titled("What does not deploy", undeployed),
    skippedLines("no diff to show", withoutDiff(report), report, colors),
    [...noteLines(report, colors), closingLine(report)],
  ]);
}

function diffMarkdown(report: Report): string {
  const room = new Room(Infinity);
  const images = bullets(imageChanges(report).map((image) => imageChange(image, code)));
  return `${blocks(
    markdownTitle(closingLine(report)),
    section("What deploys", blocks(images, ...diffFolds(deployedDiffs(report), report, room).folds)),
    section("What does not deploy", blocks(...diffFolds(undeployedDiffs(report), report, room).folds)),
    section("No diff to show", skippedItems(withoutDiff(report), report).join("\n")),
    ...report.notes.map(markdownNote),
  )}\n`;
}

/** The output of `preflux diff`. */
export function formatDiffReport(report: Report, format: Format, options: FormatOptions): string {
  if (format === "text") return diffText(report, options.color);
  return format === "markdown" ? diffMarkdown(report) : formatReport(report, format, options);
}
