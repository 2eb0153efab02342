import { groupBy } from "../../lib/collections.js";
import type { RuleEntry } from "../rule-reference/entries.js";
import { type Colors, paintDiffLine, paragraphs } from "./parts.js";

const WIDTH = 100;
/** As many words as fit on an indented line, or one that is too long for it. */
const LINE = new RegExp(`\\S.{0,${WIDTH - 3}}(?= |$)|\\S+`, "g");

export function formatRuleList(entries: readonly RuleEntry[], { bold, dim }: Colors): string {
  const idWidth = Math.max(...entries.map(({ id }) => id.length));
  const row = ({ id, severity, summary }: RuleEntry): string =>
    `  ${id.padEnd(idWidth)}  ${dim(severity.padEnd("warning".length))}  ${summary}`;
  return paragraphs([
    ...[...groupBy(entries, ({ family }) => family)].map(([family, own]) => [bold(family), ...own.map(row)]),
    ["`preflux rules ID` explains one, with an example."],
  ]);
}

export function formatRule(entry: RuleEntry, colors: Colors): string {
  const { id, severity, summary, fluxDoes, firesWhen, safeWay, example, nearMiss } = entry;
  const block = (title: string, lines: readonly string[]): string[] => [
    colors.bold(title),
    ...lines.map((line) => `  ${line}`),
  ];
  const prose = (text: string): string[] => text.match(LINE) ?? [];
  const diff = (text: string): string[] => text.split("\n").map((line) => paintDiffLine(line, colors));
  return paragraphs([
    [`${colors.bold(id)} (${severity}): ${summary}`],
    block("What Flux does", prose(fluxDoes)),
    block("When it fires", prose(firesWhen)),
    block("The safe way", prose(safeWay)),
    block("Example, as edits to the repository in docs/rules.md", [...diff(example), ...diff(nearMiss)]),
  ]);
}
