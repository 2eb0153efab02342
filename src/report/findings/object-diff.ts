import { type StructuredPatchHunk, structuredPatch } from "diff";
import { HIDDEN } from "../../build/secrets/texts.js";
import { uniqueBy } from "../../lib/collections.js";
import { type JsonObject, leavesOf, stringAt } from "../../lib/json.js";
import { printYaml } from "../../lib/yaml/print.js";
import type { ImageChange } from "../report.js";
import { TOKEN } from "./hide.js";

/** Two versions of one object, with tokens in place of secrets. */
export interface BodyPair {
  readonly title: string;
  readonly before: JsonObject | undefined;
  readonly after: JsonObject | undefined;
}

/** Finding the shortest diff takes time quadratic in its length. */
const MOST_EDITS = 5000;

function linesOf(text: string): string[] {
  return text === "" ? [] : text.slice(0, -1).split("\n");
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
  for (const line of lines.slice(0, index).reverse()) {
    const [, lead, key, rest] = /^([ -]*)([^\s:][^:]*):( .*)?$/.exec(line) ?? [];
    if (lead === undefined || key === undefined || lead.length >= depth) continue;
    // Lines inside a block scalar only look like keys.
    if (/^ [|>]/.test(rest ?? "")) keys.length = 0;
    keys.unshift(key);
    depth = indentOf(line) + (lead.includes("-") ? 1 : 0);
  }
  return keys.join(".");
}

export function unifiedDiff({ title, before, after }: BodyPair): string {
  const [oldText = "", newText = ""] = [before, after].map((body) => (body ? printYaml(body) : ""));
  const [oldLines, newLines] = [linesOf(oldText), linesOf(newText)];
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
    return [`@@ -${oldStart},${oldCount} +${newStart},${newCount} @@ ${path}`.trimEnd(), ...lines].map(shown);
  });
  return body.length === 0
    ? ""
    : `${[`--- ${before ? title : "/dev/null"}`, `+++ ${after ? title : "/dev/null"}`, ...body].join("\n")}\n`;
}

/** Container images by where they are and the container's name. */
function imagesIn(body: JsonObject | undefined): Map<string, string> {
  const leaves = body?.kind === "CustomResourceDefinition" ? [] : [...leavesOf(body ?? {})];
  const images = leaves.flatMap(([path, value]): [string, string][] => {
    if (path.at(-1) !== "image" || !/ontainers$/.test(String(path.at(-3))) || typeof value !== "string") return [];
    return [[`${path.slice(0, -2)} ${stringAt(body, ...path.slice(0, -1), "name")}`, value.replace(TOKEN, HIDDEN)]];
  });
  return new Map(images);
}

export function imageChanges(pairs: readonly BodyPair[]): ImageChange[] {
  const changes = pairs.flatMap((pair) => {
    const [before, after] = [imagesIn(pair.before), imagesIn(pair.after)];
    return [...new Set([...after.keys(), ...before.keys()])].map((key) => ({
      before: before.get(key) ?? null,
      after: after.get(key) ?? null,
    }));
  });
  return uniqueBy(changes, (change) => JSON.stringify(change)).filter(({ before, after }) => before !== after);
}
