import { textOf } from "../../../lib/files/span.js";
import { memoryFile, type TreeFile } from "../../../lib/git/tree.js";

/** Which of a chart's two renders this is. What differs between them counts as random. */
export type Take = 0 | 1;

const MOMENTS = ["2031-01-01T01:01:01Z", "2032-12-22T22:22:22Z"];
const CALLS =
  /"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$])(?:now(?!\w)|randInt\s+(\d+)\s+(\d+)|keys(?:\s+[$.][\w.]*)?(?=\s*(?:[|)]|-?\}\})))/g;

/**
 * Two renders can agree by chance on the time, a small random number or the order of a map's keys, which would make
 * reports flaky. So `now` and `randInt` are rewritten to differ between the two renders, and `keys` to sort.
 */
export function steadyTemplate(file: TreeFile, take: Take): TreeFile {
  const text = textOf(file);
  if (!/now|randInt|keys/.test(text)) return file;
  const steady = text.replace(/\{\{[\s\S]*?\}\}/g, (action) =>
    action.replace(CALLS, (call, least?: string, limit?: string) => {
      if (call === "now") return `(toDate "2006-01-02T15:04:05Z07:00" "${MOMENTS[take]}")`;
      if (least !== undefined) return take === 0 ? least : String(Number(limit) - 1);
      return call.startsWith("keys") ? `${call} | sortAlpha` : call;
    }),
  );
  return steady === text ? file : memoryFile(steady);
}
