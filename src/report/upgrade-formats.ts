import { groupBy } from "../lib/collections.js";
import { countOf, listOf } from "../lib/phrases.js";
import type { BehaviourChange } from "../plan/upgrade/breaking-changes.js";
import type { Direction } from "../plan/upgrade/route.js";
import type { Step } from "../plan/upgrade/steps.js";
import { type Format, type FormatOptions, formatReport } from "./formats.js";
import { skippedItems } from "./markdown/diffs.js";
import { findingBlock } from "./markdown/findings.js";
import { markdownPage } from "./markdown/page.js";
import { blocks, bullets, code, fenced, prose, section } from "./markdown/syntax.js";
import type { Report } from "./report.js";
import { safeLine, withShortLines } from "./safe-text.js";
import { findingLines } from "./terminal/finding.js";
import { type Colors, colorsFor, noteLines, paragraphs, skippedLines, wrapped } from "./terminal/parts.js";

/** What `preflux upgrade` gives: a report whose findings are the blockers, and a plan for each cluster. */
export interface UpgradeReport extends Report {
  upgrades: ClusterUpgrade[];
}

export interface ClusterUpgrade {
  cluster: string;
  from: string | null;
  to: string;
  direction: Direction;
  /** The versions to install on the way. */
  stops: string[];
  blockers: number;
  changes: BehaviourChange[];
  steps: Step[];
}

const MOST_NAMED = 8;

function titleOf({ from, to, direction, stops }: ClusterUpgrade): string {
  if (direction === "same") return `already on Flux ${from}`;
  if (direction === "unknown") return `an unknown Flux version to ${to}`;
  const way = stops.length > 0 ? `, by way of ${listOf(stops)}` : "";
  return `Flux ${from} ${direction === "downgrade" ? "back " : ""}to ${to}${way}`;
}

/** Changes that affect the same objects share one list of them. */
function changeLines(changes: readonly BehaviourChange[], colors: Colors): string[] {
  return [...groupBy(changes, ({ exposed }) => exposed.join()).values()].flatMap((group) => {
    const [{ exposed }] = group;
    const kind = exposed[0]?.split(" ")[0] ?? "";
    const names = exposed.map((subject) => subject.slice(kind.length + 1));
    const count = countOf(names.length, kind, `${kind.replace(/y$/, "ie")}s`);
    return [
      ...wrapped(" ", `For ${count}: ${listOf(names, MOST_NAMED)}`).map(colors.dim),
      ...group.flatMap((change) => wrapped("    -", changeText(change))),
    ];
  });
}

function stepLines({ text, commands }: Step, index: number, colors: Colors): string[] {
  const lead = `${index + 1}.`.padStart(4);
  return [...wrapped(lead, text), ...commands.map((command) => `       ${colors.cyan(safeLine(command))}`)];
}

function planParagraphs(group: readonly [ClusterUpgrade, ...ClusterUpgrade[]], colors: Colors): string[][] {
  const [plan] = group;
  const { blockers, changes, steps } = plan;
  const state = blockers > 0 ? colors.red(countOf(blockers, "blocker")) : colors.green("no blockers");
  const clusters = safeLine(group.map(({ cluster }) => cluster).join(", "));
  return [
    [`${colors.bold(`${clusters}: ${titleOf(plan)}`)}, ${state}`],
    changes.length > 0 ? ["What will behave differently:", ...changeLines(changes, colors)] : [],
    steps.length > 0 ? ["Steps:", ...steps.flatMap((each, index) => stepLines(each, index, colors))] : [],
  ];
}

/** Clusters with the same plan, together. */
function alikePlans({ upgrades }: UpgradeReport): [ClusterUpgrade, ...ClusterUpgrade[]][] {
  return [...groupBy(upgrades, ({ cluster: _cluster, ...plan }) => JSON.stringify(plan)).values()];
}

function changeText({ version, change, advice }: BehaviourChange): string {
  return `${version ? `${version}: ` : ""}${change}${advice ? `; ${advice}` : ""}`;
}

function upgradeText(report: UpgradeReport, color: boolean): string {
  const colors = colorsFor(color);
  const count = report.findings.length;
  return paragraphs([
    ...report.findings.map((finding) => findingLines(finding, report, colors)),
    ...alikePlans(report).flatMap((group) => planParagraphs(group, colors)),
    skippedLines("Not checked", report.skipped, report, colors),
    noteLines(report, colors),
    [
      count > 0 ? colors.red(`${countOf(count, "blocker")} to clear first.`) : colors.green("No blockers found."),
      ...(report.silenced > 0 ? [`Ignore comments silenced ${countOf(report.silenced, "blocker")}.`] : []),
    ],
  ]);
}

function stepItem({ text, commands }: Step, index: number): string {
  const lead = `${index + 1}. `;
  const script = commands.length > 0 && fenced(commands.join("\n"), "sh").replace(/^/gm, " ".repeat(lead.length));
  return blocks(lead + prose(text), script);
}

function planSection(group: readonly [ClusterUpgrade, ...ClusterUpgrade[]]): string {
  const [plan] = group;
  const changes = plan.changes.map(
    (change) => `${prose(changeText(change))} (${listOf(change.exposed.map(code), MOST_NAMED)})`,
  );
  return blocks(
    `#### ${group.map(({ cluster }) => code(cluster)).join(", ")}: ${prose(titleOf(plan))}`,
    changes.length > 0 && blocks("What will behave differently:", bullets(changes)),
    plan.steps.length > 0 && blocks("Steps:", ...plan.steps.map(stepItem)),
  );
}

function upgradeMarkdown(report: UpgradeReport): string {
  const { findings, skipped } = report;
  const title = findings.length > 0 ? `${countOf(findings.length, "blocker")} to clear first` : "no blockers found";
  const blockers = section("Blockers", blocks(...findings.map((each) => findingBlock(each, report, () => undefined))));
  const notChecked = section("Not checked", skippedItems(skipped, report).join("\n"));
  return markdownPage(title, [blockers, ...alikePlans(report).map(planSection), notChecked], report);
}

/** The whole output of `preflux upgrade`. SARIF and annotations carry the blockers alone. */
export function formatUpgradeReport(report: UpgradeReport, format: Format, options: FormatOptions): string {
  if (format === "text") return withShortLines(upgradeText(report, options.color));
  return format === "markdown" ? upgradeMarkdown(report) : formatReport(report, format, options);
}
