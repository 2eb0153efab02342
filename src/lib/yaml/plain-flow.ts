// Scalars and flow collections that fit on one line, for the plain reader.
import { type Json, type JsonObject, setKey } from "../json.js";
import { type Dialect, isNotFinite, resolvePlainScalar } from "./scalars.js";

/** Thrown for text that is left to the full parser. */
export const GIVE_UP = new Error("not plain");

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", " ": " ", '"': '"', "\\": "\\" };
const FLOW_KEY = /([\w$/][\w./-]{0,250}): +/y;
const FLOW_SCALAR = /"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'|((?:--?)?[\w/.](?:[\w./=@*+-]|:(?=[\w/])| +(?=\w))*)/y;
const LINE_END = /(?: +#.*| *)$/y;
const DEEPEST = 10;

export function giveUp(): never {
  throw GIVE_UP;
}

/** The text between double or single quotes. */
export function unquote(double: string | undefined, single: string | undefined): string | undefined {
  return single?.replaceAll("''", "'") ?? double?.replace(/\\(.)/g, (_, code: string) => ESCAPES[code] ?? giveUp());
}

/** A key as the dialect reads it. A repeated one is left to the full parser. */
export function newKey(map: JsonObject, written: string, dialect: Dialect): string {
  if (isNotFinite(written)) throw GIVE_UP;
  const key = dialect === "go" ? String(resolvePlainScalar(written, "go")) : written;
  return Object.hasOwn(map, key) ? giveUp() : key;
}

/** Reads `[a, b]` or `{ a: b }`, which only a comment may follow. */
export function readFlow(line: string, dialect: Dialect): Json {
  let at = 0;
  const match = (pattern: RegExp): RegExpExecArray => {
    pattern.lastIndex = at;
    const found = pattern.exec(line) ?? giveUp();
    at = pattern.lastIndex;
    return found;
  };
  const takes = (character: string): boolean => {
    while (line[at] === " ") at++;
    if (line[at] !== character) return false;
    at++;
    return true;
  };
  const eachItem = (end: string, read: () => void): void => {
    while (!takes(end)) {
      read();
      if (takes(end)) return;
      if (!takes(",")) throw GIVE_UP;
    }
  };
  const value = (depth: number): Json => {
    if (depth > DEEPEST) throw GIVE_UP;
    if (takes("[")) {
      const list: Json[] = [];
      eachItem("]", () => list.push(value(depth + 1)));
      return list;
    }
    if (takes("{")) {
      const map: JsonObject = {};
      eachItem("}", () => setKey(map, newKey(map, match(FLOW_KEY)[1] ?? "", dialect), value(depth + 1)));
      return map;
    }
    const [, double, single, plain = ""] = match(FLOW_SCALAR);
    return unquote(double, single) ?? (isNotFinite(plain) ? giveUp() : resolvePlainScalar(plain, dialect));
  };
  const result = value(0);
  match(LINE_END);
  return result;
}
