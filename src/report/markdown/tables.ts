import { splitImage } from "../../flux/images.js";
import { directionOfImages, type Jump } from "../../flux/version-jumps.js";
import { groupBy } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { type Detail, objectDetails, releaseDetails } from "../details.js";
import { shippedCommits } from "../diffs.js";
import { notableObjects, notableReleases, objectGroups, type ReleaseOutcome, verdictGroups } from "../groups.js";
import type { ReleaseResult, Report } from "../report.js";
import { clip } from "../safe-text.js";
import { clusterList } from "../wording.js";
import { blocks, code, folded, prose, table, tableRow } from "./syntax.js";

/** How many rows of a table are shown before the rest is folded. */
export const OPEN_ROWS = 8;
const LONGEST_CELL = 1700;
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

/** Helm calls a downgrade an upgrade too, and a reviewer must see the difference in the first column. */
function outcomeCell(outcome: ReleaseOutcome, jump?: Jump["direction"]): string {
  const icon = jump === "down" && outcome === "upgrade" ? "⬇️" : ICONS[outcome];
  const mark = jump ? `<br>**${jump === "down" ? "older" : "major"}&nbsp;version**` : "";
  return `${icon}&nbsp;${outcome}${mark}`;
}

/** A label that has several lines is written once, above them. */
function detailLines(details: readonly Detail[]): string[] {
  return [...groupBy(details, ({ label }) => label)].flatMap(([label, each]) => {
    const title = label.charAt(0).toUpperCase() + label.slice(1);
    return each.length === 1
      ? `**${title}:** ${each[0].text}`
      : [`**${title}s:**`, ...each.map(({ text }) => `· ${text}`)];
  });
}

/** The lines of a cell, as far as they leave the row within the limit for a line. */
function cell(lines: readonly string[]): string {
  let length = 0;
  const shown = lines.filter((line, index) => {
    const fits = index === 0 || length + line.length <= LONGEST_CELL;
    if (fits) length += line.length + "<br>".length;
    return fits;
  });
  const more = lines.length - shown.length;
  return [...shown, ...(more > 0 ? [`and ${countOf(more, "more line")}`] : [])].join("<br>");
}

/** The column of clusters is left out if there is only one. */
function clusterCell(text: string, report: Report): string[] {
  return report.clusters.length > 1 ? [text] : [];
}

/** Several images fit a line each only without their registry. It stays if it changes, and the diff always has it. */
function withShortImages(release: ReleaseResult): ReleaseResult {
  if (release.images.length < 2) return release;
  const images = release.images.map(({ before, after }) => {
    const [registry] = /^[^/]+\.[^/]+\//.exec(after ?? "") ?? [];
    const isSame = registry && before && after && splitImage(before).name === splitImage(after).name;
    return isSame ? { before: before.slice(registry.length), after: after.slice(registry.length) } : { before, after };
  });
  return { ...release, images };
}

export function verdictRows(report: Report): string[] {
  return verdictGroups(report).map(({ first, all, names, clusters }) => {
    const shipped = shippedCommits(first).length;
    const why = [
      prose(clip(first.reason, MOST_REASON_CHARACTERS)),
      ...(shipped > 0 ? [`**Also ships ${countOf(shipped, "earlier commit")} that Flux ignored**`] : []),
      ...detailLines(releaseDetails(all.map(withShortImages), code)),
    ];
    const where = clusterCell(prose(clusterList(clusters, report)), report);
    return tableRow([outcomeCell(first.verdict, first.versionJump), listOf(names.map(code), 5), ...where, cell(why)]);
  });
}

export function objectRows(report: Report): string[] {
  return objectGroups(report).map(({ first, names, clusters }) => {
    const what = [listOf(names.map(code)), ...detailLines(objectDetails(first, code))];
    const where = clusterCell(prose(clusterList(clusters, report)), report);
    return tableRow([outcomeCell(first.change, directionOfImages(first.images)), cell(what), ...where]);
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
