import { groupBy } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { SEVERITIES } from "../../plan/problem.js";
import { type Detail, objectDetails, releaseDetails } from "../details.js";
import { deployedDiffs, shippedCommits } from "../diffs.js";
import { type Group, objectGroups, type ReleaseOutcome, verdictGroups } from "../groups.js";
import { weakeningSentence } from "../policy.js";
import type { ReleaseResult, Report } from "../report.js";
import { safeLine } from "../safe-text.js";
import {
  commitLine,
  countFindings,
  coverage,
  emptyUpgradeSentence,
  findingCounts,
  positionOf,
  withClusters,
} from "../wording.js";
import { findingLines, SEVERITY_COLORS } from "./finding.js";
import { type Colors, colorsFor, hanging, noteLines, skippedLines, withClosingLine } from "./parts.js";

const MOST_PLAIN_VERDICTS = 20;
const MOST_OBJECTS = 10;
const MOST_DETAILS = 5;
const OUTCOME_WIDTH = "reinstall ".length;

const OUTCOME_COLORS: Record<ReleaseOutcome, "red" | "yellow" | "green" | "dim"> = {
  fail: "red",
  ignored: "red",
  reinstall: "red",
  uninstall: "red",
  delete: "red",
  held: "yellow",
  unknown: "yellow",
  orphan: "yellow",
  install: "green",
  upgrade: "green",
  create: "green",
  update: "green",
  unchanged: "dim",
};

function row(outcome: ReleaseOutcome, text: string, colors: Colors): string {
  return `${colors[OUTCOME_COLORS[outcome]](outcome)}${" ".repeat(OUTCOME_WIDTH - outcome.length)}${text}`;
}

function detailLines(details: readonly string[]): string[] {
  const more = details.length - MOST_DETAILS;
  const shown = more > 1 ? [...details.slice(0, MOST_DETAILS), `… and ${more} more`] : details;
  return shown.map((detail) => `${" ".repeat(OUTCOME_WIDTH + 2)}${safeLine(detail)}`);
}

function labelledLines(details: readonly Detail[]): string[] {
  return details.map(({ label, text }) => `${" ".repeat(OUTCOME_WIDTH + 2)}${safeLine(`${label} ${text}`)}`);
}

/** `… and 12 more objects: 2 to create, 10 to update` */
function restLines(noun: string, outcomes: readonly ReleaseOutcome[]): string[] {
  const kinds = [...groupBy(outcomes, String)].map(([outcome, each]) => `${each.length} to ${outcome}`);
  return outcomes.length === 0 ? [] : [`… and ${countOf(outcomes.length, `more ${noun}`)}: ${kinds.join(", ")}`];
}

/** An install or upgrade that does what the change says. Hundreds of these would push the findings off the screen. */
function isPlain({ first }: Group<ReleaseResult>): boolean {
  return ["install", "upgrade"].includes(first.verdict) && !first.ignoredDiff && first.commits.length === 0;
}

/** A failure's reason may be many lines of a tool's output, which a finding has just shown. */
function reasonOf({ verdict, reason }: ReleaseResult, { findings }: Report): string {
  const finding = verdict === "fail" && findings.find(({ message }) => message === reason);
  return finding ? `see ${finding.rule} above` : hanging(reason, OUTCOME_WIDTH);
}

function verdictLines(report: Report, colors: Colors): string[] {
  const emptyUpgrade = emptyUpgradeSentence(report);
  const groups = verdictGroups(report);
  const excess = groups.filter(isPlain).slice(MOST_PLAIN_VERDICTS);
  const cut = new Set(excess.length > 1 ? excess : []);
  const shown = groups.filter((group) => !cut.has(group));
  const lines = shown.flatMap(({ first, all, names, clusters }) => {
    const subject = safeLine(withClusters(listOf(names, 5), clusters, report));
    return [
      row(first.verdict, `${subject}: ${reasonOf(first, report)}`, colors),
      ...labelledLines(releaseDetails(all, String)),
      ...detailLines(shippedCommits(first).map((commit) => `ships an earlier, ignored edit: ${commitLine(commit)}`)),
    ];
  });
  const rest = [...cut].flatMap(({ first, names }) => names.map(() => first.verdict));
  return [
    ...lines,
    ...restLines("release", rest),
    ...(emptyUpgrade ? [row("upgrade", colors.dim(safeLine(emptyUpgrade)), colors)] : []),
  ];
}

function objectLines(report: Report, colors: Colors): string[] {
  const groups = objectGroups(report);
  const shown = groups.length > MOST_OBJECTS + 1 ? groups.slice(0, MOST_OBJECTS) : groups;
  const lines = shown.flatMap(({ first, names, clusters }) => [
    row(first.change, safeLine(withClusters(listOf(names), clusters, report)), colors),
    ...labelledLines(objectDetails(first, String)),
  ]);
  const rest = groups.slice(shown.length).map(({ first }) => first.change);
  return [...lines, ...restLines("object", rest)];
}

function policyLines({ policyEdits }: Report, colors: Colors): string[] {
  return policyEdits.map((edit) => {
    const text = edit.weakens ? weakeningSentence(edit) : "this change alters what preflux reports";
    return `${colors[edit.weakens ? "yellow" : "cyan"]("note")}: ${safeLine(`${text}, at ${positionOf(edit)}`)}`;
  });
}

function totalsLine(report: Report, colors: Colors): string {
  const worst = SEVERITIES.find((severity) => countFindings(report, severity) > 0);
  return colors.bold(colors[worst ? SEVERITY_COLORS[worst] : "green"](findingCounts(report))) + coverage(report);
}

/** The report of `preflux check` for a terminal. */
export function formatText(report: Report, color: boolean): string {
  const colors = colorsFor(color);
  const diffHint = deployedDiffs(report).length > 0 ? [colors.dim("preflux diff shows the rendered changes")] : [];
  const body = [
    ...report.findings.map((finding) => findingLines(finding, report, colors)),
    [...verdictLines(report, colors), ...objectLines(report, colors), ...diffHint],
    report.scope === "all" ? skippedLines("not checked", report.skipped, report, colors) : [],
  ];
  const notes = [...noteLines(report, colors), ...policyLines(report, colors)];
  return withClosingLine(body, notes, totalsLine(report, colors));
}
