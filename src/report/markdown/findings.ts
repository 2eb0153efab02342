import { groupBy, unique } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import type { Severity } from "../../load/config/severity.js";
import { excerptOf } from "../diffs.js";
import type { LinkTo } from "../links.js";
import type { Finding, Location, Report } from "../report.js";
import { clip } from "../safe-text.js";
import { fixOf, withClusters } from "../wording.js";
import { alert, blocks, bullets, code, fenced, folded, htmlCode, prose, section } from "./syntax.js";

const OPEN_FINDINGS = 8;
const OPEN_PER_RULE = 3;
/** Notices are open only while fewer findings than this are. */
const OPEN_WITH_NOTICES = 2;
const MOST_LOCATIONS = 5;
const MOST_POLICY_EDITS = 20;
const MOST_NOTES = 10;
const MOST_DIFF_COLUMNS = 160;
const MOST_DETAIL_CHARACTERS = 2000;

const BADGES: Record<Severity, string> = { error: "❌ **Error**", warning: "⚠️ **Warning**", notice: "ℹ️ **Notice**" };

function linkedLine(location: Location, linkTo: LinkTo): string {
  const [text, url] = [code(`${location.file}:${location.line}`), linkTo(location)];
  return (url ? `[${text}](${url})` : text) + (location.side === "base" ? " (before this change)" : "");
}

export function policyWarning({ policyEdits }: Report, linkTo: LinkTo): string {
  if (policyEdits.length === 0) return "";
  const lines = policyEdits.map((at) => linkedLine(at, linkTo) + (at.label && ` (${prose(clip(at.label, 100))})`));
  return alert("IMPORTANT", `**This change alters what preflux reports:** ${listOf(lines, MOST_POLICY_EDITS)}`);
}

/** The first lines that will not deploy. It is a diff, so it is the first part of a finding to be cut. */
export function findingExcerpt({ ignoredDiff }: Finding): string {
  const { objects, linesLeftOut } = excerptOf(ignoredDiff ?? "");
  const lines = objects.flatMap(({ object, lines }) => [`# not deployed: ${object}`, ...lines]);
  if (linesLeftOut > 0) lines.push(`# … and ${countOf(linesLeftOut, "more line")}`);
  return lines.length === 0 ? "" : fenced(lines.map((line) => clip(line, MOST_DIFF_COLUMNS)).join("\n"), "diff");
}

/** Formats the commands and trailers that the reader should type as code. */
function withCommands(sentence: string): string {
  return prose(sentence.replace(/(?<=run )preflux fix|(?<= )Preflux-Accept: [^\s`]+$/g, "`$&`"));
}

export function findingBlock(finding: Finding, report: Report, linkTo: LinkTo, excerpt = ""): string {
  const badge = finding.accepted ? `☑️ **Accepted ${finding.severity}**` : BADGES[finding.severity];
  const [message = "", ...details] = finding.message.trim().split("\n");
  const moreLocations = finding.locations.length - MOST_LOCATIONS;
  const items = [
    ...finding.locations
      .slice(0, MOST_LOCATIONS)
      .map((location) => linkedLine(location, linkTo) + (location.label ? `: ${prose(location.label)}` : "")),
    ...(moreLocations > 0 ? [`and ${countOf(moreLocations, "more location")}`] : []),
    ...finding.notes.slice(0, MOST_NOTES).map(withCommands),
    ...(finding.help ? [`**Fix:** ${withCommands(fixOf(finding))}`] : []),
  ];
  return blocks(
    `${badge} ${code(finding.rule)}: ${prose(withClusters(message, finding.clusters, report))}`,
    details.length > 0 && fenced(clip(details.join("\n"), MOST_DETAIL_CHARACTERS), "text"),
    bullets(items),
    excerpt,
  );
}

/** Takes a finding of each rule in turn, so that many findings of one rule cannot hide those of another. */
function inTurns(findings: readonly Finding[]): Finding[] {
  const byRule = [...groupBy(findings, ({ rule }) => rule).values()];
  return Array.from({ length: OPEN_PER_RULE }).flatMap((_, turn) => byRule.flatMap((own) => own[turn] ?? []));
}

/** The findings to show open and those to fold, each in the report's order. */
export function splitFindings({ findings }: Report): { open: Finding[]; rest: Finding[] } {
  const serious = inTurns(findings.filter(({ severity }) => severity !== "notice")).slice(0, OPEN_FINDINGS);
  const notices = inTurns(findings.filter(({ severity }) => severity === "notice"));
  const chosen = new Set([...serious, ...notices.slice(0, Math.max(0, OPEN_WITH_NOTICES - serious.length))]);
  const rest = findings.filter((finding) => !chosen.has(finding));
  // A fold around a single finding saves nothing.
  return rest.length < 2
    ? { open: [...findings], rest: [] }
    : { open: findings.filter((finding) => chosen.has(finding)), rest };
}

/** `texts` has the blocks of `open` and then of `rest`, as far as there was room. */
export function findingSection(texts: readonly string[], open: readonly Finding[], rest: readonly Finding[]): string {
  const hidden = rest.slice(0, Math.max(0, texts.length - open.length));
  const noun = hidden.every(({ severity }) => severity === "notice") ? "more notice" : "more finding";
  const summary = `${countOf(hidden.length, noun)}: ${listOf(unique(hidden.map(({ rule }) => htmlCode(rule))))}`;
  const fold = hidden.length > 0 && folded(summary, blocks(...texts.slice(open.length)));
  return section("Findings", blocks(...texts.slice(0, open.length), fold));
}
