import { LIMITS } from "../limits.js";
import { type DocumentText, YamlError } from "./text.js";

/** Tokens that can start a node or cause a parse error. The parser's memory use grows with their number. */
const ITEM = /[\n,[\]{}]|[-?:][ \t]|[ \t][&!*]|["'][ \t]*["']/g;
const DOCUMENT_START = /\n---/g;
const KEPT_SYNTAX_CHARACTERS = 200_000;

function hasMoreThan(limit: number, pattern: RegExp, text: string): boolean {
  if (text.length <= limit) return false;
  pattern.lastIndex = 0;
  for (let count = 0; count <= limit; count++) if (!pattern.test(text)) return false;
  return true;
}

function overLimit(message: string, line = 1): YamlError {
  return new YamlError(message, { line, column: 1 }, true);
}

/** Throws `YamlError`. */
export function refuseOversizedStream(text: string): void {
  if (hasMoreThan(LIMITS.fileDocuments, DOCUMENT_START, text))
    throw overLimit(`it has more than the limit of ${LIMITS.fileDocuments} documents`);
  if (hasMoreThan(LIMITS.fileItems, ITEM, text))
    throw overLimit(`it has more than the limit of ${LIMITS.fileItems} lines and items`);
}

/** What the documents of one file have used of its limits so far. */
export class Allowance {
  aliasNodes = 0;
  private characters = 0;

  /** Throws `YamlError`. */
  admit({ text, firstLine }: DocumentText): void {
    this.characters += text.length;
    if (hasMoreThan(LIMITS.documentItems, ITEM, text))
      throw overLimit(`a document has more than the limit of ${LIMITS.documentItems} lines and items`, firstLine);
  }

  get keepsSyntax(): boolean {
    return this.characters <= KEPT_SYNTAX_CHARACTERS;
  }
}
