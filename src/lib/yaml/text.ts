import { isUtf8 } from "node:buffer";
import { LIMITS } from "../limits.js";

/** A text that cannot be read as the Go tools would read it. Lines and columns start at 1. */
export class YamlError extends Error {
  readonly line: number;
  readonly column: number;
  /** The text may be sound YAML, but it is past one of preflux's limits. */
  readonly overLimit: boolean;

  constructor(message: string, at: { line: number; column: number } = { line: 1, column: 1 }, overLimit = false) {
    super(message);
    this.line = at.line;
    this.column = at.column;
    this.overLimit = overLimit;
  }
}

export class TooManyAliases extends YamlError {}

/** The Go readers tell UTF-16 by its byte-order mark, and take all else for UTF-8. */
function encodingOf([first, second]: Buffer): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

export function isUtf16(bytes: Buffer): boolean {
  return encodingOf(bytes) !== "utf-8";
}

/** A file's text, without a byte-order mark and with plain line feeds. */
export function decodeText(content: Buffer | string): string {
  const text =
    typeof content === "string" ? content.replace(/^\uFEFF/, "") : new TextDecoder(encodingOf(content)).decode(content);
  return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that YAML forbids
const CONTROL_CHARACTER = /[\x00-\x08\v\f\x0e-\x1f\x7f-\x84\x86-\x9f]/;

/** The Go readers take neither another encoding nor control characters, even in a comment. Throws `YamlError`. */
export function refuseUnreadable(content: Buffer | string): void {
  const text = decodeText(content);
  const isMisencoded = typeof content !== "string" && !isUtf16(content) && !isUtf8(content);
  const offset = isMisencoded ? text.indexOf("\uFFFD") : text.search(CONTROL_CHARACTER);
  if (offset < 0) return;
  const code = text.charCodeAt(offset).toString(16).toUpperCase().padStart(4, "0");
  const cause = isMisencoded ? "it is not saved as UTF-8" : `it holds the control character U+${code}`;
  throw new YamlError(cause, positionIn({ text, firstLine: 1 }, offset));
}

export function positionIn({ text, firstLine }: DocumentText, offset: number): { line: number; column: number } {
  const before = text.slice(0, offset);
  return { line: firstLine + countLines(before), column: offset - before.lastIndexOf("\n") };
}

export interface DocumentText {
  readonly text: string;
  readonly firstLine: number;
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Cuts a stream before each `---` line, so that documents can be parsed one at a time and only when needed. */
export function splitDocuments(stream: string): DocumentText[] {
  if (!stream.includes("\n---")) return [{ text: stream, firstLine: 1 }];
  const documents: DocumentText[] = [];
  let [start, firstLine] = [0, 1];
  for (const match of stream.matchAll(/\n---(?=[ \t\n]|$)/g)) {
    const index = match.index + 1;
    // Such a stream is refused, but a finding may still look into it.
    if (documents.length > LIMITS.fileDocuments) break;
    const text = stream.slice(start, index);
    // Leading comments and directives belong to the first document.
    if (start === 0 && !/^[ \t]*[^\s#%]/m.test(text)) continue;
    documents.push({ text, firstLine });
    [start, firstLine] = [index, firstLine + countLines(text)];
  }
  documents.push({ text: stream.slice(start), firstLine });
  return documents;
}
