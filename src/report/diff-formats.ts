import { countOf } from "../lib/phrases.js";
import { deployedDiffs, releasesWithoutDiff, undeployedDiffs } from "./diffs.js";
import { type Format, type FormatOptions, formatReport } from "./formats.js";
import { imageChanges } from "./groups.js";
import { skippedItems, wholeFolds } from "./markdown/diffs.js";
import { markdownPage } from "./markdown/page.js";
import { blocks, bullets, code, section } from "./markdown/syntax.js";
import type { Finding, Report, Skipped } from "./report.js";
import { safeLine, withShortLines } from "./safe-text.js";
import { colorsFor, diffWithHeading, noteLines, paragraphs, skippedLines } from "./terminal/parts.js";
import { countFindings, imageChange } from "./wording.js";

// These findings mean that something was not built or rendered, so an empty diff proves nothing.
const HIDING_RULES = ["not-checked", "yaml-invalid", "build-failed"];

function withoutDiff(report: Report): Skipped[] {
  const releases = releasesWithoutDiff(report);
  // A release is already shown, with its diff or in `releases`, so a notice about it would repeat that.
  const isAboutRelease = ({ rule, subjects = [] }: Finding): boolean =>
    rule === "not-checked" && subjects[0]?.split(" ")[0] === "HelmRelease";
  const hidden = report.findings
    .filter((finding) => HIDING_RULES.includes(finding.rule) && !isAboutRelease(finding))
    .flatMap(({ rule, message: reason, clusters, locations: [first] }) =>
      (clusters.length > 0 ? clusters : [""]).map((cluster) => ({ cluster, subject: first?.file ?? rule, reason })),
    );
  return [...releases, ...hidden];
}

function closingLine(report: Report): string {
  const [deployed, undeployed] = [deployedDiffs(report).length, undeployedDiffs(report).length];
  const errors = countFindings(report, "error");
  const nothing = report.base === null ? "no base to compare with" : "no rendered changes to deploy";
  const parts = [
    deployed > 0 ? `${countOf(deployed, "diff")} to deploy` : nothing,
    undeployed > 0 && `${undeployed} that Flux will not deploy`,
    withoutDiff(report).length > 0 && "some changes have no diff",
    errors > 0 && `preflux check reports ${countOf(errors, "error")}`,
  ];
  return parts.filter(Boolean).join("; ");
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
  const images = bullets(imageChanges(report).map((image) => imageChange(image, code)));
  const sections = [
    section("What deploys", blocks(images, ...wholeFolds(deployedDiffs(report), report))),
    section("What does not deploy", blocks(...wholeFolds(undeployedDiffs(report), report))),
    section("No diff to show", skippedItems(withoutDiff(report), report).join("\n")),
  ];
  return markdownPage(closingLine(report), sections, report);
}

/** The output of `preflux diff`. */
export function formatDiffReport(report: Report, format: Format, options: FormatOptions): string {
  if (format === "text") return withShortLines(diffText(report, options.color));
  return format === "markdown" ? diffMarkdown(report) : formatReport(report, format, options);
}
