import { structuredPatch } from "diff";
import { SENSITIVE_KEY } from "../../build/secrets/texts.js";
import { type FieldPath, type Json, listAt, stringAt, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import type { FileChange } from "./disk.js";

/** Git can apply a hunk with one line of context, but not with none. */
const CONTEXTS = [3, 2, 1];

/** The fields of a document that hold the data of a Secret or the literals of a secretGenerator. */
export function secretPathsIn(value: Json): FieldPath[] {
  const objects = [[], ...listAt(value, "items").map((_, index) => ["items", index])];
  return [
    ...objects
      .filter((path) => stringAt(value, ...path, "kind") === "Secret")
      .flatMap((path) => ["data", "stringData"].map((key) => [...path, key])),
    ...listAt(value, "secretGenerator").map((_, index) => ["secretGenerator", index, "literals"]),
  ].filter((path) => valueAt(value, ...path));
}

function secretLines(content: Buffer): Set<number> {
  const fields = readableDocuments(content, "go").flatMap((document) =>
    secretPathsIn(document.value).map((path) => document.field(path)),
  );
  return new Set(
    fields.flatMap(({ value, lastLine }) =>
      Array.from({ length: lastLine - value.line + 1 }, (_, n) => value.line + n),
    ),
  );
}

function hasSensitiveKey(line: string): boolean {
  const [, key = ""] = /^[\s-]*["']?([\w.-]+)["']?: +(?!["']?\$\{|ENC\[)[^\s#]/.exec(line) ?? [];
  return SENSITIVE_KEY.test(key);
}

/** Quotes a path as Git does. */
function quotedPath(path: string): string {
  const isPlain = (byte: number): boolean => byte >= 0x20 && byte < 0x7f && !'"\\#'.includes(String.fromCharCode(byte));
  const bytes = [...Buffer.from(path)];
  if (bytes.every(isPlain)) return path;
  const escaped = bytes.map((byte) =>
    isPlain(byte) ? String.fromCharCode(byte) : `\\${byte.toString(8).padStart(3, "0")}`,
  );
  return `"${escaped.join("")}"`;
}

/** A patch for `git apply`, with less context near a secret. Undefined if even the smallest patch would show one. */
export function patchFor({ file, before, after }: FileChange, canShow: (line: string) => boolean): string | undefined {
  const hidden = secretLines(before);
  for (const context of CONTEXTS) {
    const { hunks } = structuredPatch("", "", before.toString(), after.toString(), "", "", { context });
    const isShowable = hunks.every(
      ({ oldStart, oldLines, lines }) =>
        ![...hidden].some((line) => line >= oldStart && line < oldStart + oldLines) &&
        lines.every(
          (line) => canShow(line.replace(/\r$/, "").replace(/^(.)\uFEFF/, "$1")) && !hasSensitiveKey(line.slice(1)),
        ),
    );
    if (!isShowable) continue;
    const [a, b] = [quotedPath(`a/${file}`), quotedPath(`b/${file}`)];
    const tab = file.includes(" ") ? "\t" : "";
    const body = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ]);
    return [`diff --git ${a} ${b}`, `--- ${a}${tab}`, `+++ ${b}${tab}`, ...body, ""].join("\n");
  }
  return undefined;
}
