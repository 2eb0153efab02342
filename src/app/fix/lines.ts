import { diffArrays } from "diff";
import { decodeText } from "../../lib/yaml/text.js";

/**
 * Applies the change from `before` to `after` to `written`, which is `before` with other indentation or line endings.
 * Unchanged lines stay as written. `format` formats a new line like the written line nearest to it.
 */
export function applyLineDiff(
  written: readonly string[],
  before: readonly string[],
  after: readonly string[],
  format: (line: string, nearest: string) => string,
): string[] {
  let [at, replaced] = [0, 0];
  return diffArrays([...before], [...after]).flatMap(({ added, removed, value }) => {
    const first = at - replaced;
    replaced = removed ? value.length : 0;
    if (added)
      return value.map((line, index) => format(line, written[Math.max(0, Math.min(first + index, at - 1))] ?? ""));
    at += value.length;
    return removed ? [] : written.slice(at - value.length, at);
  });
}

const LINE_END = /(\r\n|\r|\n)$/;

/** Gives an edited text the byte-order mark and the line endings of the original file. */
export function encodedLike(original: Buffer, text: string): Buffer {
  const raw = original.toString();
  const bom = raw.startsWith("\uFEFF") ? "\uFEFF" : "";
  const usualEnd = /\r\n|\r|\n/.exec(raw)?.[0] ?? "\n";
  const written = `${raw.slice(bom.length)}${usualEnd}`.split(/(?<=\n|\r(?!\n))/);
  const format = (line: string, nearest: string): string => line + (LINE_END.exec(nearest)?.[0] ?? usualEnd);
  const lines = applyLineDiff(written, decodeText(raw).split("\n"), text.split("\n"), format);
  return Buffer.from(bom + lines.join("").replace(LINE_END, ""));
}

/** Changes the indentation of lines. `minimum` keeps a comment that was indented less inside its block. */
export function shifted(lines: readonly string[], by: number, minimum = 0): string[] {
  return lines.map((line) => {
    const indent = line.search(/[^ ]/);
    return indent < 0 ? line : " ".repeat(Math.max(minimum, indent + by)) + line.slice(indent);
  });
}
