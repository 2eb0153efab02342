// Pieces of terminal output that `compare`, `list` and `why` share. Each returns lines.
import { listOf } from "../../../lib/phrases.js";
import { skippedGroups } from "../../groups.js";
import type { Skipped } from "../../report.js";
import { safeLine } from "../../safe-text.js";
import { type Colors, hanging } from "../parts.js";

/** One long cell pushes the rest of its own row to the right, and not that of every row. */
const WIDEST_COLUMN = 56;

/** Rows in aligned columns, under a heading. With no rows there is no heading either. */
export function table(
  heading: readonly string[],
  rows: readonly (readonly string[])[],
  colors: Colors,
  widestColumn = WIDEST_COLUMN,
): string[] {
  if (rows.length === 0) return [];
  const safe = [heading, ...rows].map((row) => row.map((cell) => safeLine(cell.replaceAll("\t", "\\t"))));
  const widths = heading.map((_, column) =>
    safe.reduce((widest, row) => {
      const { length } = row[column] ?? "";
      return length > widestColumn || row.length === 1 ? widest : Math.max(widest, length);
    }, 0),
  );
  return safe.map((row, index) => {
    const line = row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
    return index === 0 ? colors.bold(line.trimEnd()) : line.trimEnd();
  });
}

export function notReadLines(skipped: readonly Skipped[], colors: Colors): string[] {
  if (skipped.length === 0) return [];
  const entries = skippedGroups(skipped).flatMap(({ reason, subjects, clusters }) => [
    `  - ${safeLine(`${listOf(subjects, 5)} (${listOf(clusters)})`)}`,
    `    ${colors.dim(hanging(reason, 4))}`,
  ]);
  return [colors.bold("not read:"), ...entries];
}
