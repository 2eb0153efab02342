import { linesOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { countLines, splitDocuments } from "../../lib/yaml/text.js";

const HARMLESS = /^\s*(- )?(apiVersion|kind|name|namespace|type|metadata): *[\w./${}"'-]*\s*$/;
const MENTIONS_SECRET =
  /^[\s{-]*["']?(kind["']?: *["']?Secret["']?,?\s*(#.*)?$|stringData["']?:|secretGenerator:)|[{,] *"?kind"?: *"?Secret\b/m;

/** Searches the text, because the file may not parse. */
function mentionsSecret(text: string): boolean {
  const withoutReferences = text.replace(
    /^ +(- )?kind: *["']?Secret["']?\s*\n(?= +(name|valuesKey|optional|targetPath):)|^ +(- )?name:.*\n +kind: *["']?Secret["']?$/gm,
    "",
  );
  return MENTIONS_SECRET.test(withoutReferences) || /^\s*(stringData|secretGenerator):/m.test(text);
}

/** For each line of a file, whether it may be part of a Secret. */
export function linesNearSecrets(file: TreeFile): boolean[] {
  const lines = linesOf(file);
  const inSecret: boolean[] = [];
  const extend = (lastLine: number, text: string): void => {
    const mentions = mentionsSecret(text);
    while (inSecret.length < lastLine) inSecret.push(mentions);
  };
  for (const { text, firstLine } of splitDocuments(textOf(file))) extend(firstLine + countLines(text.trimEnd()), text);
  extend(lines.length, textOf(file));
  let topLine = "";
  return lines.map((written, index) => {
    if (/^\S/.test(written)) topLine = written;
    // A key such as `name` is harmless at the top and in `metadata`. Anywhere else it may be a key of a Secret's data.
    const isNested = /^\s{2}/.test(written) && topLine !== "metadata:";
    return inSecret[index] === true && (isNested || !HARMLESS.test(written));
  });
}
