import { qualifiedName } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import { countOf, listOf } from "../lib/phrases.js";
import { diffSize } from "./diffs.js";
import { type Format, type FormatOptions, formatReport } from "./formats.js";
import { type Group, groupAlike } from "./groups.js";
import { commitList, skippedItems } from "./markdown/diffs.js";
import { markdownPage } from "./markdown/page.js";
import { blocks, bullets, fenced, folded, prose, section, table, tableRow } from "./markdown/syntax.js";
import type { Finding, ReleaseResult, Report } from "./report.js";
import { safeLine, withShortLines } from "./safe-text.js";
import { colorsFor, diffLines, hanging, noteLines, skippedLines, withClosingLine } from "./terminal/parts.js";
import { commitLine, withClusters } from "./wording.js";

function ignoredReleases(report: Report): ReleaseResult[] {
  return report.releases.filter(({ verdict }) => verdict === "ignored");
}

function ignoredGroups(report: Report): Group<ReleaseResult>[] {
  const likeness = ({ reason, commits, ignoredDiff }: ReleaseResult): unknown => [reason, commits, ignoredDiff];
  return groupAlike(ignoredReleases(report), qualifiedName, likeness);
}

function subjectOf({ names, clusters }: Group<ReleaseResult>, report: Report): string {
  return withClusters(listOf(names, names.length), clusters, report);
}

/** What a live cluster shows to be suspended, failing, stalled or behind. */
function stoppages({ findings }: Report): Finding[] {
  return findings.filter(({ rule }) => rule !== "chart-edit-ignored");
}

/** What to do about the undeployed edits of these releases. */
function fixesFor({ names, clusters }: Group<ReleaseResult>, { findings }: Report): string[] {
  const isAbout = (finding: Finding): boolean =>
    finding.rule === "chart-edit-ignored" &&
    finding.clusters.some((cluster) => clusters.includes(cluster)) &&
    names.some((name) => finding.subjects?.includes(`HelmRelease ${name}`));
  return unique(findings.filter(isAbout).map(({ help }) => help));
}

function closingLine(report: Report): string {
  const releases = ignoredReleases(report).length;
  const found =
    releases > 0 ? `${countOf(releases, "release")} with edits that Flux never deployed` : "no undeployed edits found";
  const skipped = report.skipped.length > 0 ? `; ${countOf(report.skipped.length, "item")} not checked` : "";
  const count = stoppages(report).length;
  const stopped = count > 0 ? `${countOf(count, "Flux object")} not running what Git declares` : "";
  const all = releases > 0 && stopped ? `${found}, and ${stopped},` : stopped || found;
  return `${all} in ${countOf(report.clusters.length, "cluster")}${skipped}`;
}

/** `3 commits since 2026-03-02` */
function backlogOf({ commits }: ReleaseResult): string {
  const [oldest] = commits.map(({ date }) => date).sort();
  return `${countOf(commits.length, "commit")}${oldest ? ` since ${oldest}` : ""}`;
}

function sizeOf({ ignoredDiff }: ReleaseResult): string {
  return ignoredDiff ? diffSize(ignoredDiff) : "not rendered";
}

function auditText(report: Report, color: boolean): string {
  const colors = colorsFor(color);
  const groups = ignoredGroups(report);
  const summary = groups.map(
    (group) => `  ${safeLine(subjectOf(group, report))}: ${backlogOf(group.first)} (${sizeOf(group.first)})`,
  );
  const body = [
    groups.length > 0 ? [colors.bold(`${closingLine(report)}:`), ...summary] : [],
    ...groups.map((group) => {
      const { reason, commits, ignoredDiff } = group.first;
      return [
        `${colors.bold(colors.red("never deployed"))}: ${colors.bold(safeLine(subjectOf(group, report)))}`,
        `  = ${hanging(reason, 4)}`,
        ...commits.map((commit) => `  commit ${safeLine(commitLine(commit))}`),
        ...fixesFor(group, report).map((fix) => `  = fix: ${safeLine(fix)}`),
        ...(ignoredDiff ? ["", ...diffLines(ignoredDiff, colors)] : []),
      ];
    }),
    ...stoppages(report).map(({ message, clusters, notes, help }) => [
      `${colors.bold(colors.red("not running"))}: ${colors.bold(safeLine(withClusters(message, clusters, report)))}`,
      ...[...notes, `fix: ${help}`].map((line) => `  = ${safeLine(line)}`),
    ]),
    skippedLines("not checked", report.skipped, report, colors),
  ];
  return withClosingLine(body, noteLines(report, colors), closingLine(report));
}

function auditMarkdown(report: Report): string {
  const releases = ignoredGroups(report).map((group) => {
    const { reason, commits, ignoredDiff } = group.first;
    const diff = ignoredDiff !== null && fenced(ignoredDiff.replace(/\n$/, ""), "diff");
    return section(
      prose(subjectOf(group, report)),
      blocks(
        prose(reason),
        commitList(commits),
        ...fixesFor(group, report).map((fix) => prose(`Fix: ${fix}`)),
        diff && folded("The diff", diff),
      ),
    );
  });
  const rows = ignoredGroups(report).map((group) =>
    tableRow([prose(subjectOf(group, report)), prose(backlogOf(group.first)), sizeOf(group.first)]),
  );
  const summary = rows.length > 0 ? table(["Release", "Never deployed", "Lines"], rows) : "";
  const stopped = stoppages(report).map(({ message, clusters, notes, help }) =>
    section(prose(withClusters(message, clusters, report)), bullets([...notes, `Fix: ${help}`].map(prose))),
  );
  const skipped = section("Not checked", skippedItems(report.skipped, report).join("\n"));
  return markdownPage(closingLine(report), [summary, ...releases, ...stopped, skipped], report);
}

/** The output of `preflux audit`. */
export function formatAuditReport(report: Report, format: Format, options: FormatOptions): string {
  if (format === "text") return withShortLines(auditText(report, options.color));
  return format === "markdown" ? auditMarkdown(report) : formatReport(report, format, options);
}
