import { groupBy } from "../../lib/collections.js";
import type { RuleEntry } from "../rule-reference/entries.js";
import { type Colors, paintDiffLine, paragraphs, wrapped } from "./parts.js";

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
  const prose = (title: string, text: string): string[] => [colors.bold(title), ...wrapped(" ", text)];
  const diff = `${example}\n${nearMiss}`.split("\n").map((line) => `  ${paintDiffLine(line, colors)}`);
  return paragraphs([
    [`${colors.bold(id)} (${severity}): ${summary}`],
    prose("What Flux does", fluxDoes),
    prose("When it fires", firesWhen),
    prose("The safe way", safeWay),
    [colors.bold("Example, as edits to the repository in docs/rules.md"), ...diff],
  ]);
}
