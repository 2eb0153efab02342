import { type Json, type JsonObject, setKey } from "../json.js";
import { type Dialect, isNotFinite, resolvePlainScalar } from "./scalars.js";

const UNUSUAL_SPACE_OR_CONTROL = /[^\S \n]|[^\n\P{Cc}]/u;
const DOCUMENT_START = /^---(?: +#.*| *)$/;
const ENTRY = /^([\w$/][\w./-]{0,250}):(?: +|$)/;
const ITEM = /^-(?: +|$)/;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?: +#.*| *)$/;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", " ": " ", '"': '"', "\\": "\\" };
const FLOW_LIST = /^\[([^[\]]*)\](?: +#.*| *)$/;
const FLOW_ITEM = /^ *(?:"([^"\\]*)"|'([^']*)'|(\w[\w./-]*)) *$/;
const ENDS_PLAIN = /:(?: |$)|(?:^| )#/;
/** A longer quoted scalar goes to the full parser, since `QUOTED` reads it from its start for each line. */
const LONGEST_QUOTED = 10_000;
const NOT_PLAIN = /^[,[\]{}#&*!|>'"%@`]|^[-?](?: |$)|:(?: |$)/;
const DEEPEST = 40;
const END = -1;
const GIVE_UP = new Error("not plain");

/**
 * The data of a document that has only block maps, block lists, scalars, literal blocks and flat lists, which most have.
 * This is many times faster than the full parser. Undefined for anything else, and for every error.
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

function giveUp(): never {
  throw GIVE_UP;
}

class PlainReader {
  private readonly lines: string[];
  private readonly dialect: Dialect;
  private index = 0;
  /** The next line that is neither blank nor a comment, from the column that reading has reached. */
  private rest = "";
  private column = END;

  constructor(text: string, dialect: Dialect) {
    this.lines = text.split("\n");
    this.dialect = dialect;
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
      if (this.rest === "") throw GIVE_UP;
      items.push(ENTRY.test(this.rest) ? this.collection(depth + 1) : this.scalar(this.rest, indent));
    }
    return items;
  }

  private map(indent: number, depth: number): JsonObject {
    const result: JsonObject = {};
    while (this.column === indent) {
      const entry = ENTRY.exec(this.rest);
      if (!entry?.[1]) throw GIVE_UP;
      const key = this.dialect === "go" ? String(resolvePlainScalar(entry[1], "go")) : entry[1];
      if (Object.hasOwn(result, key)) throw GIVE_UP;
      const written = this.rest.slice(entry[0].length);
      const isBelow = written === "" || written[0] === "#";
      setKey(result, key, isBelow ? this.valueBelow(indent, depth) : this.scalar(written, indent));
    }
    return result;
  }

  private valueBelow(indent: number, depth: number): Json {
    this.nextLine();
    const isNested = this.column > indent || (this.column === indent && ITEM.test(this.rest));
    return isNested ? this.collection(depth + 1) : null;
  }

  private scalar(written: string, indent: number): Json {
    let value: Json;
    if (written === "|" || written === "|-") value = this.literal(indent, written === "|");
    else if (written[0] === '"' || written[0] === "'") value = this.quoted(written, indent);
    else value = written[0] === "[" ? this.flatList(written) : this.unquoted(written, indent);
    this.nextLine();
    return value;
  }

  /** The next line, if it is indented enough to continue a scalar. */
  private continuation(indent: number): string | undefined {
    const line = this.lines[this.index];
    return line !== undefined && line.search(/\S/) > indent ? line.trim() : undefined;
  }

  private quoted(written: string, indent: number): string {
    for (let text = written.trimEnd(); text.length <= LONGEST_QUOTED; this.index++) {
      const [, double, single] = QUOTED.exec(text) ?? [];
      if (single !== undefined) return single.replaceAll("''", "'");
      if (double !== undefined) return double.replace(/\\(.)/g, (_, code: string) => ESCAPES[code] ?? giveUp());
      if (text.endsWith("\\")) break;
      text += ` ${this.continuation(indent) ?? giveUp()}`;
    }
    throw GIVE_UP;
  }

  private flatList(written: string): Json[] {
    const items = FLOW_LIST.exec(written)?.[1] ?? giveUp();
    if (items === "") return [];
    return items.split(",").map((item) => {
      const [, double, single, plain = ""] = FLOW_ITEM.exec(item) ?? giveUp();
      return double ?? single ?? resolvePlainScalar(plain, this.dialect);
    });
  }

  private unquoted(written: string, indent: number): Json {
    const comment = written.indexOf(" #");
    let text = (comment < 0 ? written : written.slice(0, comment)).trimEnd();
    if (text === "{}") return {};
    if (NOT_PLAIN.test(text) || isNotFinite(text)) throw GIVE_UP;
    for (let more = this.continuation(indent); comment < 0 && more; more = this.continuation(indent)) {
      if (ENDS_PLAIN.test(more)) break;
      text += ` ${more}`;
      this.index++;
    }
    return resolvePlainScalar(text, this.dialect);
  }

  private literal(parentIndent: number, keepsLastBreak: boolean): string {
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
    return content.join("\n") + (keepsLastBreak ? "\n" : "");
  }
}
