import { childrenOf, type Json, type JsonObject, mapScalars, setKey } from "../json.js";
import { LIMITS } from "../limits.js";
import { GIVE_UP, giveUp, newKey, readFlow, unquote } from "./plain-flow.js";
import { type Dialect, isNotFinite, resolvePlainScalar } from "./scalars.js";

const UNUSUAL_SPACE_OR_CONTROL = /[^\S \n]|[^\n\P{Cc}]/u;
const DOCUMENT_START = /^---(?: +#.*| *)$/;
const ENTRY = /^([\w$/][\w./-]{0,250}):(?: +|$)/;
const ITEM = /^-(?: +|$)/;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?: +#.*| *)$/;
const ENDS_PLAIN = /:(?: |$)|(?:^| )#/;
/** A longer quoted scalar goes to the full parser, since `QUOTED` reads it from its start for each line. */
const LONGEST_QUOTED = 10_000;
const NOT_PLAIN = /^[,[\]{}#&*!|>'"%@`]|^[-?](?: |$)|:(?: |$)/;
const ANCHOR = /^&([\w-]+)(?: +|$)/;
const ALIAS = /^\*([\w-]+)(?: +#.*| *)$/;
const BLOCK_HEADER = /^[|>]-?$/;
const DEEPEST = 40;
const END = -1;

/**
 * The data of a document that has only what most do: block maps and lists, scalars, flow collections and
 * a few aliases. This is many times faster than the full parser. Undefined for anything else, and for every error.
 */
export function readPlainYaml(text: string, dialect: Dialect): Json | undefined {
  if (UNUSUAL_SPACE_OR_CONTROL.test(text)) return undefined;
  try {
    return new PlainReader(text, dialect).document();
  } catch (error) {
    if (error === GIVE_UP) return undefined;
    throw error;
  }
}

function depthOf(value: Json | undefined): number {
  return childrenOf(value).reduce((deepest, [, child]) => Math.max(deepest, depthOf(child) + 1), 0);
}

class PlainReader {
  private readonly lines: string[];
  private readonly dialect: Dialect;
  private index = 0;
  /** The next line that is neither blank nor a comment, from the column that reading has reached. */
  private rest = "";
  private column = END;
  /** An anchor has no value until its node ends. */
  private readonly anchors = new Map<string, { value?: Json; size: number }>();
  /** Aliases may add this many more characters. A document that adds more is held to the full parser's limits. */
  private roomForAliases: number;

  constructor(text: string, dialect: Dialect) {
    this.lines = text.split("\n");
    this.dialect = dialect;
    this.roomForAliases = Math.min(text.length, LIMITS.aliasNodes);
  }

  document(): Json {
    this.nextLine();
    if (this.column === 0 && DOCUMENT_START.test(this.rest)) this.nextLine();
    const value = this.column === END ? null : this.collection(0);
    // A line that is left over has an unexpected indentation: it continues a scalar, or is an error.
    if (this.column !== END) throw GIVE_UP;
    return value;
  }

  private nextLine(): void {
    for (let line = this.lines[this.index++]; line !== undefined; line = this.lines[this.index++]) {
      this.rest = line.trimStart();
      this.column = line.length - this.rest.length;
      if (this.rest !== "" && this.rest[0] !== "#") return;
    }
    this.column = END;
  }

  private collection(depth: number): Json {
    if (depth > DEEPEST) throw GIVE_UP;
    return ITEM.test(this.rest) ? this.list(this.column, depth) : this.map(this.column, depth);
  }

  private list(indent: number, depth: number): Json[] {
    const items: Json[] = [];
    while (this.column === indent) {
      const dash = ITEM.exec(this.rest)?.[0];
      if (!dash) break;
      this.rest = this.rest.slice(dash.length);
      this.column += dash.length;
      items.push(ENTRY.test(this.rest) ? this.collection(depth + 1) : this.value(this.rest, indent, depth, false));
    }
    return items;
  }

  private map(indent: number, depth: number): JsonObject {
    const result: JsonObject = {};
    while (this.column === indent) {
      const entry = ENTRY.exec(this.rest);
      if (!entry?.[1]) throw GIVE_UP;
      const key = newKey(result, entry[1], this.dialect);
      setKey(result, key, this.value(this.rest.slice(entry[0].length), indent, depth, true));
    }
    return result;
  }

  /** What follows a key or a dash. The list under a key need not be indented. */
  private value(written: string, indent: number, depth: number, isUnderKey: boolean): Json {
    if (written[0] === "&") return this.anchored(written, (rest) => this.value(rest, indent, depth, isUnderKey));
    if (written !== "" && written[0] !== "#") {
      const value = this.scalar(written, indent);
      this.nextLine();
      return value;
    }
    this.nextLine();
    const isNested = this.column > indent || (isUnderKey && this.column === indent && ITEM.test(this.rest));
    if (!isNested) return null;
    // Templates often leave an empty collection on a line of its own.
    return /^[[{]/.test(this.rest) ? this.value(this.rest, indent, depth, false) : this.collection(depth + 1);
  }

  private anchored(written: string, read: (rest: string) => Json): Json {
    const [whole, name = ""] = ANCHOR.exec(written) ?? giveUp();
    const rest = written.slice(whole.length);
    if (rest[0] === "&" || rest[0] === "*") throw GIVE_UP;
    const anchor: { value?: Json; size: number } = { size: 0 };
    this.anchors.set(name, anchor);
    anchor.value = read(rest);
    // Aliases of aliases could otherwise nest without limit.
    if (depthOf(anchor.value) > DEEPEST) throw GIVE_UP;
    anchor.size = JSON.stringify(anchor.value).length;
    return anchor.value;
  }

  private alias(written: string): Json {
    const { value, size } = this.anchors.get(ALIAS.exec(written)?.[1] ?? "") ?? giveUp();
    this.roomForAliases -= size;
    if (value === undefined || this.roomForAliases < 0) throw GIVE_UP;
    return mapScalars(value, (scalar) => scalar);
  }

  private scalar(written: string, indent: number): Json {
    const first = written[0];
    if (first === '"' || first === "'") return this.quoted(written, indent);
    if (first === "[" || first === "{") return readFlow(this.flowText(written, indent), this.dialect);
    if (first === "*") return this.alias(written);
    return BLOCK_HEADER.test(written) ? this.block(written, indent) : this.unquoted(written, indent);
  }

  /** The next line, if it is indented enough to continue a scalar. */
  private continuation(indent: number): string | undefined {
    const line = this.lines[this.index];
    return line !== undefined && line.search(/\S/) > indent ? line.trim() : undefined;
  }

  /** A flow collection as one line, if it is broken only after commas and inside its brackets. */
  private flowText(written: string, indent: number): string {
    const lines = [written.trimEnd()];
    for (let more = this.continuation(indent); more; more = this.continuation(indent)) {
      const last = lines.at(-1) ?? "";
      if (last.includes("#") || last.endsWith("\\") || !(/[,[{]$/.test(last) || /^[\]}]/.test(more))) break;
      lines.push(more);
      this.index++;
    }
    return lines.join(" ");
  }

  private quoted(written: string, indent: number): string {
    for (let text = written.trimEnd(); text.length <= LONGEST_QUOTED; this.index++) {
      const [, double, single] = QUOTED.exec(text) ?? [];
      const value = unquote(double, single);
      if (value !== undefined) return value;
      if (text.endsWith("\\")) break;
      text += ` ${this.continuation(indent) ?? giveUp()}`;
    }
    throw GIVE_UP;
  }

  private unquoted(written: string, indent: number): Json {
    const comment = written.indexOf(" #");
    let text = (comment < 0 ? written : written.slice(0, comment)).trimEnd();
    if (NOT_PLAIN.test(text) || isNotFinite(text)) throw GIVE_UP;
    for (let more = this.continuation(indent); comment < 0 && more; more = this.continuation(indent)) {
      if (ENDS_PLAIN.test(more)) break;
      text += ` ${more}`;
      this.index++;
    }
    return resolvePlainScalar(text, this.dialect);
  }

  private block(header: string, parentIndent: number): string {
    const indent = this.lines[this.index]?.search(/\S/) ?? END;
    if (indent <= parentIndent) throw GIVE_UP;
    const content: string[] = [];
    for (let line = this.lines[this.index]; line !== undefined; line = this.lines[++this.index]) {
      const start = line.search(/\S/);
      if (start >= 0 && start < indent) break;
      // Blank lines that hold spaces, and a last line with no break, have rules of their own.
      if (line !== "" && (start < 0 || this.index === this.lines.length - 1)) throw GIVE_UP;
      content.push(line.slice(indent));
    }
    while (content.at(-1) === "") content.pop();
    const isFolded = header[0] === ">";
    if (isFolded && content.some((line) => !/^\S/.test(line))) throw GIVE_UP;
    return content.join(isFolded ? " " : "\n") + (header.endsWith("-") ? "" : "\n");
  }
}
