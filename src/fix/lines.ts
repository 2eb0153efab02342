import { diffArrays } from "diff";
import { decodeText } from "../yaml/text.js";

/**
 * Carries an edit of `before` over to `written`, which has the same lines in another dress, such as indented.
 * Lines that the edit leaves alone stay as written. `dress` is given a new line, and the written line nearest to it.
 */
export function carryOver(
  written: readonly string[],
  before: readonly string[],
  after: readonly string[],
  dress: (line: string, nearest: string) => string,
): string[] {
  let [at, replaced] = [0, 0];
  return diffArrays([...before], [...after]).flatMap(({ added, removed, value }) => {
    const first = at - replaced;
    replaced = removed ? value.length : 0;
    if (added)
      return value.map((line, index) => dress(line, written[Math.max(0, Math.min(first + index, at - 1))] ?? ""));
    at += value.length;
    return removed ? [] : written.slice(at - value.length, at);
  });
}

const LINE_END = /(\r\n|\r|\n)$/;

/** `text`, which has plain line feeds, with the byte-order mark and the line ends of the file that it is an edit of. */
export function encodedLike(original: Buffer, text: string): Buffer {
  const raw = original.toString();
  const mark = raw.startsWith("\uFEFF") ? "\uFEFF" : "";
  const usualEnd = /\r\n|\r|\n/.exec(raw)?.[0] ?? "\n";
  const written = `${raw.slice(mark.length)}${usualEnd}`.split(/(?<=\n|\r(?!\n))/);
  const dress = (line: string, nearest: string): string => line + (LINE_END.exec(nearest)?.[0] ?? usualEnd);
  const lines = carryOver(written, decodeText(raw).split("\n"), text.split("\n"), dress);
  return Buffer.from(mark + lines.join("").replace(LINE_END, ""));
}

/** Moves lines sideways. None but an empty one ends up left of `least`, as a stray comment otherwise might. */
export function shifted(lines: readonly string[], by: number, least = 0): string[] {
  return lines.map((line) => {
    const indent = line.search(/[^ ]/);
    return indent < 0 ? line : " ".repeat(Math.max(least, indent + by)) + line.slice(indent);
  });
}
