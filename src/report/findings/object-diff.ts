import { type StructuredPatchHunk, structuredPatch } from "diff";
import { HIDDEN } from "../../build/secrets/texts.js";
import type { JsonObject } from "../../lib/json.js";
import { printAllYaml } from "../../lib/yaml/print.js";
import { TOKEN } from "./hide.js";

/** Two versions of one object, with tokens in place of secrets. */
export interface BodyPair {
  readonly title: string;
  readonly before: JsonObject | undefined;
  readonly after: JsonObject | undefined;
}

/** Finding the shortest diff takes time quadratic in its length. */
const MOST_EDITS = 5000;
const LONGEST_LINE = 1500;
/** A line that is too long keeps this many characters at its start, and twice as many around the difference. */
const KEPT = 100;

function linesOf(text: string): string[] {
  return text.slice(0, -1).split("\n");
}

function wholeHunk(before: readonly string[], after: readonly string[]): StructuredPatchHunk {
  const lines = [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
  return {
    oldStart: Math.min(1, before.length),
    oldLines: before.length,
    newStart: Math.min(1, after.length),
    newLines: after.length,
    lines,
  };
}

/** `spec.template.spec.containers`: the keys above a line, read off the indentation. */
function pathAbove(lines: readonly string[], index: number): string {
  const indentOf = (line: string): number => line.search(/[^ ]/);
  const keys: string[] = [];
  let depth = indentOf(lines[index] ?? "");
  let deeper = " ".repeat(Math.max(0, depth));
  for (let above = index - 1; above >= 0 && depth > 0; above--) {
    const line = lines[above] ?? "";
    if (line.startsWith(deeper)) continue;
    const [, lead, key, rest] = /^([ -]*)([^\s:][^:]*):( .*)?$/.exec(line) ?? [];
    if (lead === undefined || key === undefined || lead.length >= depth) continue;
    // Lines inside a block scalar only look like keys.
    if (/^ [|>]/.test(rest ?? "")) keys.length = 0;
    keys.unshift(key);
    depth = indentOf(line) + (lead.includes("-") ? 1 : 0);
    deeper = " ".repeat(depth);
  }
  return keys.join(".");
}

/** Keeps the part of a long line where it first differs from the line that it replaces, or is replaced by. */
function withLongLinesCut(lines: readonly string[]): string[] {
  const removed = lines.filter((line) => line.length > LONGEST_LINE && line[0] === "-");
  const added = lines.filter((line) => line.length > LONGEST_LINE && line[0] === "+");
  const seen = { "-": 0, "+": 0 };
  return lines.map((line) => {
    if (line.length <= LONGEST_LINE) return line;
    const other = (line[0] === "-" ? added[seen["-"]++] : line[0] === "+" ? removed[seen["+"]++] : "") ?? "";
    let differsAt = 1;
    while (differsAt < other.length && line[differsAt] === other[differsAt]) differsAt++;
    const start = differsAt < 2 * KEPT ? KEPT : differsAt - KEPT / 2;
    const end = Math.min(line.length, start + 2 * KEPT);
    const gap = (count: number): string => (count > 0 ? `… (${count} characters) …` : "");
    return (line.slice(0, KEPT) + gap(start - KEPT) + line.slice(start, end) + gap(line.length - end)).replace(
      /\p{Cs}/gu,
      "",
    );
  });
}

export function unifiedDiff({ title, before, after }: BodyPair): string {
  const [oldText = "", newText = ""] = printAllYaml([before ?? {}, after ?? {}]);
  const [oldLines, newLines] = [before ? linesOf(oldText) : [], after ? linesOf(newText) : []];
  const patch =
    before && after
      ? structuredPatch("", "", oldText, newText, "", "", { context: 3, maxEditLength: MOST_EDITS })
      : undefined;
  const hunks = patch?.hunks ?? [wholeHunk(oldLines, newLines)];
  const body = hunks.flatMap(({ oldStart, oldLines: oldCount, newStart, newLines: newCount, lines }) => {
    const first = lines.findIndex((line) => !line.startsWith(" "));
    const path = lines[first]?.startsWith("-")
      ? pathAbove(oldLines, oldStart - 1 + first)
      : pathAbove(newLines, newStart - 1 + first);
    const removed = new Set(lines.flatMap((line) => (line.startsWith("-") ? (line.match(TOKEN) ?? []) : [])));
    const shown = (line: string): string =>
      line.replace(TOKEN, (token) =>
        line.startsWith("+") && removed.size > 0 && !removed.has(token) ? "<hidden, changed>" : HIDDEN,
      );
    const header = `@@ -${oldStart},${oldCount} +${newStart},${newCount} @@ ${path}`.trimEnd();
    return withLongLinesCut([header, ...lines].map(shown));
  });
  return body.length === 0
    ? ""
    : `${[`--- ${before ? title : "/dev/null"}`, `+++ ${after ? title : "/dev/null"}`, ...body].join("\n")}\n`;
}
