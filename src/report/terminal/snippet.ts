import widthOf from "fast-string-width";
import type { Location } from "../report.js";
import { clip, safeLine } from "../safe-text.js";

/** A source line as it is shown, and the terminal cells to underline in it. */
interface Snippet {
  readonly text: string;
  readonly offset: number;
  readonly width: number;
}

const MOST_BEFORE = 50;
const MOST_MARKED = 60;
const MOST_IN_ALL = 120;

function shown(text: string): string {
  return safeLine(text.replaceAll("\t", "    "));
}

/** Keeps a window of a long line around its underlined part. Columns count UTF-16 code units, from 1. */
export function snippetOf(line: string, { column, endColumn }: Location): Snippet {
  const start = Math.max(0, column - 1);
  const end = Math.max(start, endColumn === undefined ? line.trimEnd().length : endColumn - 1);
  let [before, marked, after] = [line.slice(0, start), line.slice(start, end), line.slice(end)];
  if (line.length > MOST_IN_ALL) {
    if (before.length > MOST_BEFORE) before = `…${before.slice(-MOST_BEFORE).replace(/^[\udc00-\udfff]/, "")}`;
    if (marked.length > MOST_MARKED) [marked, after] = [clip(marked, MOST_MARKED), ""];
    after = clip(after, MOST_IN_ALL - before.length - marked.length);
  }
  const offset = widthOf(shown(before));
  const width = Math.max(1, widthOf(shown(before + marked)) - offset);
  return { text: shown(before + marked + after).trimEnd(), offset, width };
}
