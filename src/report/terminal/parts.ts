// Pieces of terminal output that `check`, `diff` and `audit` share. Each returns lines.
import picocolors from "picocolors";
import { unique } from "../../lib/collections.js";
import { listOf } from "../../lib/phrases.js";
import { type Diff, splitByObject } from "../diffs.js";
import { type Group, skippedGroups } from "../groups.js";
import type { Report, Skipped } from "../report.js";
import { safeLine, terminalSafe } from "../safe-text.js";
import { commitLine, withClusters } from "../wording.js";

const WIDTH = 100;

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(enabled: boolean): Colors {
  return picocolors.createColors(enabled);
}

/** Puts a blank line between the paragraphs that have any lines. */
export function paragraphs(all: readonly (readonly string[])[]): string {
  const filled = all.filter((lines) => lines.length > 0);
  return `${filled.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** If the body is empty, the whole output is one line. */
export function withClosingLine(body: readonly string[][], notes: readonly string[], closing: string): string {
  if (body.some((lines) => lines.length > 0)) return paragraphs([...body, [...notes, closing]]);
  return `${[closing, ...notes].reduce((line, note) => `${line.replace(/\.$/, "")}; ${note}`)}\n`;
}

/** Prose that may run over several lines, as a tool's error does. */
export function hanging(text: string, indent: number): string {
  return terminalSafe(text.trim()).replaceAll("\n", `\n${" ".repeat(indent)}`);
}

/** Wraps a text at `WIDTH`. `lead` starts its first line, and the other lines are indented to match. */
export function wrapped(lead: string, text: string): string[] {
  const lines = [lead];
  for (const word of safeLine(text).split(" ")) {
    const line = lines.pop() ?? "";
    const fits = line.length + word.length < WIDTH || line.length === lead.length;
    lines.push(...(fits ? [`${line} ${word}`] : [line, `${" ".repeat(lead.length)} ${word}`]));
  }
  // A CI runner may read the word that now starts a line as a command.
  return lines.map(safeLine);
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

/** One item for each reason: its first few subjects, then the reason. */
export function skippedLines(title: string, skipped: readonly Skipped[], report: Report, colors: Colors): string[] {
  if (skipped.length === 0) return [];
  const entries = skippedGroups(skipped).flatMap(({ reason, subjects, clusters }) => [
    `  - ${safeLine(withClusters(listOf(subjects, 5), clusters, report))}`,
    `    ${colors.dim(hanging(reason, 4))}`,
  ]);
  return [colors.bold(`${title}:`), ...entries];
}
