import { countOf, listOf } from "../lib/phrases.js";
import type { Step } from "../plan/upgrade/steps.js";
import { type Format, type FormatOptions, formatReport } from "./formats.js";
import { skippedItems } from "./markdown/diffs.js";
import { findingBlock } from "./markdown/findings.js";
import { markdownNote, markdownTitle } from "./markdown/page.js";
import { blocks, bullets, code, fenced, prose, section } from "./markdown/syntax.js";
import {
  alikePlans,
  type ClusterUpgrade,
  changeText,
  formatUpgrade,
  MOST_NAMED,
  titleOf,
  type UpgradeReport,
} from "./terminal/upgrade.js";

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
  const { findings, skipped, notes } = report;
  return `${blocks(
    markdownTitle(findings.length > 0 ? `${countOf(findings.length, "blocker")} to clear first` : "no blockers found"),
    section("Blockers", blocks(...findings.map((finding) => findingBlock(finding, report, () => undefined)))),
    ...alikePlans(report).map(planSection),
    section("Not checked", skippedItems(skipped, report).join("\n")),
    ...notes.map(markdownNote),
  )}\n`;
}

/** The whole output of `preflux upgrade`. SARIF and annotations carry the blockers alone. */
export function formatUpgradeReport(report: UpgradeReport, format: Format, options: FormatOptions): string {
  if (format === "text") return formatUpgrade(report, options.color);
  return format === "markdown" ? upgradeMarkdown(report) : formatReport(report, format, options);
}
