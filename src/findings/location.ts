import { remember } from "../core/collections.js";
import type { Location } from "../core/report.js";
import type { Tree, TreeFile } from "../git/tree.js";
import { linesOf, type Place, textOf } from "../sources/place.js";
import { countLines, splitDocuments } from "../yaml/text.js";
import { HIDDEN, SENSITIVE_KEY, type Secrets } from "./secrets/secrets.js";

export interface Presentation {
  readonly head: Tree;
  readonly secrets: Secrets;
  /** Files of which any line may hold a secret. */
  readonly secretFiles: ReadonlySet<string>;
}

const HARMLESS = /^\s*(- )?(apiVersion|kind|name|namespace|type|metadata): *[\w./${}"'-]*\s*$/;
const MENTIONS_SECRET =
  /^[\s{-]*["']?(kind["']?: *["']?Secret["']?,?\s*(#.*)?$|stringData["']?:|secretGenerator:)|[{,] *"?kind"?: *"?Secret\b/m;

/** Goes by the text, since the file may be one that does not parse. */
function mentionsSecret(text: string): boolean {
  const withoutReferences = text.replace(
    /^ +(- )?kind: *["']?Secret["']?\s*\n(?= +(name|valuesKey|optional|targetPath):)|^ +(- )?name:.*\n +kind: *["']?Secret["']?$/gm,
    "",
  );
  return MENTIONS_SECRET.test(withoutReferences) || /^\s*(stringData|secretGenerator):/m.test(text);
}

/** For each line of a file, whether it is withheld because its document may be a Secret. */
function withheldLines(file: TreeFile): boolean[] {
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
    // A key such as `name` is harmless at the top and in `metadata`. Anywhere else it may be one of a Secret's own.
    const isNested = /^\s{2}/.test(written) && topLine !== "metadata:";
    return inSecret[index] === true && (isNested || !HARMLESS.test(written));
  });
}

const withheld = new WeakMap<TreeFile, boolean[]>();

function snippetOf({ file, line }: Place, { secrets, secretFiles }: Presentation): string | undefined {
  const written = linesOf(file)[line - 1];
  if (written === undefined || written.includes("\0") || secretFiles.has(file.repoPath ?? "")) return undefined;
  if (remember(withheld, file, () => withheldLines(file))[line - 1]) return undefined;
  const [, lead, key = ""] = /^([\s-]*["']?([\w.-]+)["']?: +)[^\s{$]/.exec(written) ?? [];
  return lead && SENSITIVE_KEY.test(key) ? lead + HIDDEN : secrets.hide(written);
}

export function toLocation(place: Place, label: string, presentation: Presentation): Location {
  const { file, line, width } = place;
  const path = file.repoPath ?? "";
  const written = linesOf(file)[line - 1] ?? "";
  const column = width === 0 && place.column === 1 ? Math.max(1, written.search(/\S/) + 1) : place.column;
  const snippet = snippetOf(place, presentation);
  // The length of a hidden value is not given away either.
  const end = width > 0 && snippet === written ? column + width : (snippet?.trimEnd().length ?? 0) + 1;
  return {
    file: path,
    line,
    column,
    ...(end > column && { endColumn: end }),
    label,
    ...(snippet !== undefined && { snippet }),
    ...(presentation.head.files.get(path)?.id !== file.id && { side: "base" }),
  };
}
