import { countOf, listOf } from "../../core/phrases.js";
import type { Finding, Location, Report, Severity } from "../../core/report.js";
import { excerptOf } from "../diffs.js";
import type { LinkTo } from "../links.js";
import { clip } from "../safe-text.js";
import { fixOf, withClusters } from "../wording.js";
import { alert, blocks, bullets, code, fenced, prose } from "./syntax.js";

const MOST_LOCATIONS = 5;
const MOST_NOTES = 10;
const MOST_DIFF_COLUMNS = 160;
const MOST_DETAIL_CHARACTERS = 2000;

const BADGES: Record<Severity, string> = { error: "❌ **Error**", warning: "⚠️ **Warning**", notice: "ℹ️ **Notice**" };

function place(location: Location, linkTo: LinkTo): string {
  const [text, url] = [code(`${location.file}:${location.line}`), linkTo(location)];
  return (url ? `[${text}](${url})` : text) + (location.side === "base" ? " (before this change)" : "");
}

export function policyWarning({ policyEdits }: Report, linkTo: LinkTo): string {
  if (policyEdits.length === 0) return "";
  const places = policyEdits.map(
    (edit) => place(edit, linkTo) + (edit.label ? ` (${prose(clip(edit.label, 100))})` : ""),
  );
  return alert("IMPORTANT", `**This change alters what preflux reports:** ${listOf(places)}`);
}

/** The first lines that will not deploy. It is a diff, so it is the first part of a finding to be cut. */
export function findingExcerpt({ ignoredDiff }: Finding): string {
  const { objects, linesLeftOut } = excerptOf(ignoredDiff ?? "");
  const lines = objects.flatMap(({ object, lines }) => [`# not deployed: ${object}`, ...lines]);
  if (linesLeftOut > 0) lines.push(`# … and ${countOf(linesLeftOut, "more line")}`);
  return lines.length === 0 ? "" : fenced(lines.map((line) => clip(line, MOST_DIFF_COLUMNS)).join("\n"), "diff");
}

export function findingBlock(finding: Finding, report: Report, linkTo: LinkTo, excerpt = ""): string {
  const badge = finding.accepted ? `☑️ **Accepted ${finding.severity}**` : BADGES[finding.severity];
  const [message = "", ...details] = finding.message.trim().split("\n");
  const morePlaces = finding.locations.length - MOST_LOCATIONS;
  const items = [
    ...finding.locations
      .slice(0, MOST_LOCATIONS)
      .map((location) => place(location, linkTo) + (location.label ? `: ${prose(location.label)}` : "")),
    ...(morePlaces > 0 ? [`and ${countOf(morePlaces, "more place")}`] : []),
    ...finding.notes.slice(0, MOST_NOTES).map(prose),
    ...(finding.help ? [`**Fix:** ${prose(fixOf(finding).replace("(preflux fix)", "(`preflux fix`)"))}`] : []),
  ];
  return blocks(
    `${badge} ${code(finding.rule)}: ${prose(withClusters(message, finding.clusters, report))}`,
    details.length > 0 && fenced(clip(details.join("\n"), MOST_DETAIL_CHARACTERS), "text"),
    bullets(items),
    excerpt,
  );
}
