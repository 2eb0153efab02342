// Pieces of terminal output that `check`, `diff` and `audit` share. Each returns lines.
import picocolors from "picocolors";
import { unique } from "../../lib/collections.js";
import { listOf } from "../../lib/phrases.js";
import { type Diff, splitByObject } from "../diffs.js";
import { type Group, skippedGroups } from "../groups.js";
import type { Report, Skipped } from "../report.js";
import { safeLine, terminalSafe } from "../safe-text.js";
import { commitLine, withClusters } from "../wording.js";

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(enabled: boolean): Colors {
  return picocolors.createColors(enabled);
}

/** Puts a blank line between the paragraphs that have any lines. */
export function paragraphs(all: readonly (readonly string[])[]): string {
  const filled = all.filter((lines) => lines.length > 0);
  return `${filled.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** With nothing in the body, all is said in one line. */
export function withClosingLine(
  body: readonly (readonly string[])[],
  notes: readonly string[],
  closing: string,
): string {
  if (body.some((lines) => lines.length > 0)) return paragraphs([...body, [...notes, closing]]);
  return `${[closing, ...notes].reduce((line, note) => `${line.replace(/\.$/, "")}; ${note}`)}\n`;
}

/** Prose that may run over several lines, as a tool's error does. */
export function hanging(text: string, indent: number): string {
  return terminalSafe(text.trim()).replaceAll("\n", `\n${" ".repeat(indent)}`);
}

export function paintDiffLine(line: string, colors: Colors): string {
  const text = safeLine(line);
  if (line.startsWith("+")) return colors.green(text);
  if (line.startsWith("-")) return colors.red(text);
  return line.startsWith("@@") ? colors.cyan(text) : text;
}

export function diffLines(diff: string, colors: Colors): string[] {
  return splitByObject(diff).flatMap(({ object, lines }) =>
    lines.map((line, index) => (object && index < 2 ? colors.bold(safeLine(line)) : paintDiffLine(line, colors))),
  );
}

export function diffWithHeading({ first, clusters }: Group<Diff>, report: Report, colors: Colors): string[] {
  return [
    colors.bold(safeLine(withClusters(`# ${first.outcome} ${first.subject}`, clusters, report))),
    ...first.commits.map((commit) => `#   with an earlier edit that Flux ignored: ${safeLine(commitLine(commit))}`),
    ...diffLines(first.text, colors),
  ];
}

export function noteLines(report: Report, colors: Colors): string[] {
  return unique(report.notes).map((note) => `${colors.cyan("note")}: ${hanging(note, 6)}`);
}

/** One entry for each reason, with the first few of its subjects. */
export function skippedLines(title: string, skipped: readonly Skipped[], report: Report, colors: Colors): string[] {
  if (skipped.length === 0) return [];
  const entries = skippedGroups(skipped).flatMap(({ reason, subjects, clusters }) => [
    `  - ${hanging(reason, 4)}`,
    `    ${colors.dim(safeLine(withClusters(listOf(subjects, 5), clusters, report)))}`,
  ]);
  return [colors.bold(`${title}:`), ...entries];
}
