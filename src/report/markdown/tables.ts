import { groupBy } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { shippedCommits } from "../diffs.js";
import { notableObjects, notableReleases, objectGroups, type ReleaseOutcome, verdictGroups } from "../groups.js";
import type { ImageChange, Report } from "../report.js";
import { clip } from "../safe-text.js";
import { clusterList, imageChange } from "../wording.js";
import { blocks, code, folded, prose, table, tableRow } from "./syntax.js";

/** How many rows of a table are shown before the rest is folded. */
export const OPEN_ROWS = 8;
const MOST_IMAGES = 3;
const MOST_REASON_CHARACTERS = 300;

const ICONS: Record<ReleaseOutcome, string> = {
  fail: "❌",
  ignored: "🚫",
  reinstall: "💥",
  uninstall: "🗑️",
  delete: "🗑️",
  held: "⏸️",
  unknown: "❔",
  orphan: "👻",
  install: "🆕",
  create: "🆕",
  upgrade: "⬆️",
  update: "✏️",
  unchanged: "➖",
};

function outcomeCell(outcome: ReleaseOutcome): string {
  return `${ICONS[outcome]}&nbsp;${outcome}`;
}

function imageLines(images: readonly ImageChange[]): string[] {
  const lines = images.map((image) => imageChange(image, code));
  const more = lines.length - MOST_IMAGES;
  return more > 1 ? [...lines.slice(0, MOST_IMAGES), `and ${countOf(more, "more image")}`] : lines;
}

/** The column of clusters is left out if there is only one. */
function clusterCell(text: string, report: Report): string[] {
  return report.clusters.length > 1 ? [text] : [];
}

export function verdictRows(report: Report): string[] {
  return verdictGroups(report).map(({ first, names, clusters }) => {
    const shipped = shippedCommits(first).length;
    const why = [
      prose(clip(first.reason, MOST_REASON_CHARACTERS)),
      ...imageLines(first.images),
      ...(shipped > 0 ? [`**Also ships ${countOf(shipped, "earlier commit")} that Flux ignored**`] : []),
    ];
    const where = clusterCell(prose(clusterList(clusters, report)), report);
    return tableRow([outcomeCell(first.verdict), listOf(names.map(code), 5), ...where, why.join("<br>")]);
  });
}

export function objectRows(report: Report): string[] {
  return objectGroups(report).map(({ first, names, clusters }) => {
    const what = [listOf(names.map(code)), ...imageLines(first.images)];
    const where = clusterCell(prose(clusterList(clusters, report)), report);
    return tableRow([outcomeCell(first.change), what.join("<br>"), ...where]);
  });
}

/** A long table is folded, below a count of each outcome. */
function foldedTable(headings: string[], rows: readonly string[], outcomes: ReleaseOutcome[]): string {
  if (rows.length <= OPEN_ROWS + 2) return rows.length === 0 ? "" : table(headings, rows);
  const tally = [...groupBy(outcomes, String).values()].map((all) => `${outcomeCell(all[0])}&nbsp;**${all.length}**`);
  const rest = rows.slice(OPEN_ROWS);
  return blocks(
    `In all: ${tally.join(" · ")}`,
    table(headings, rows.slice(0, OPEN_ROWS)),
    folded(countOf(rest.length, "more row"), table(headings, rest)),
  );
}

export function verdictTable(rows: readonly string[], report: Report): string {
  const outcomes = notableReleases(report).map(({ verdict }) => verdict);
  return foldedTable(["Verdict", "Release", ...clusterCell("Clusters", report), "Why"], rows, outcomes);
}

export function objectTable(rows: readonly string[], report: Report): string {
  const outcomes = notableObjects(report).map(({ change }) => change);
  return foldedTable(["Change", "Object", ...clusterCell("Clusters", report)], rows, outcomes);
}
