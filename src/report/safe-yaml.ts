import { Document, type ScalarTag } from "yaml";
import type { Json } from "../lib/json.js";
import { BIG_INTEGER_TAG } from "../lib/yaml/big-integers.js";
import { inertJson, safeLine, terminalSafe } from "./safe-text.js";

/** Go's YAML reader refuses the surrogate pairs that JSON writes for a character past U+FFFF. */
function withLongEscapes(json: string): string {
  return json.replace(/\\\\|\\ud[89ab]..\\ud[c-f]../g, (match) => {
    const point = String(JSON.parse(`"${match}"`)).codePointAt(0) ?? 0;
    return point > 0xffff ? `\\U${point.toString(16).padStart(8, "0")}` : match;
  });
}

/** Text that a terminal or a CI runner would act on is written with YAML's own escapes, so it reads back the same. */
const ESCAPED_TEXT: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  identify: (value) => typeof value === "string" && terminalSafe(value) !== value,
  resolve: (text) => text,
  stringify: ({ value }) => withLongEscapes(inertJson(value).trimEnd()),
};

/** A document in the style of `printYaml`, to which comments can be added before `printDocument`. */
export function safeDocument(value: Json): Document {
  return new Document(value, {
    compat: "yaml-1.1",
    sortMapEntries: true,
    aliasDuplicateObjects: false,
    customTags: (tags) => [BIG_INTEGER_TAG, ESCAPED_TEXT, ...tags],
  });
}

export function printDocument(document: Document): string {
  return document.toString({ lineWidth: 0, blockQuote: "literal" });
}

export function commentLines(lines: readonly string[]): string {
  return lines.map((line) => `${`# ${safeLine(line)}`.trimEnd()}\n`).join("");
}
