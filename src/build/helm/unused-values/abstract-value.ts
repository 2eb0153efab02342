import type { Tree } from "../../../lib/git/tree.js";

/** Everything that an expression in a template may evaluate to. */
export type Value = readonly Alternative[];

/** A string stands for any scalar, and has `UNKNOWN` in place of each part that is not known. */
export type Alternative = string | Collection | Serialized | TemplateText | Files;

export const UNKNOWN = "\0";
export const ANY_SCALAR: Value = [UNKNOWN];

/** A map or list that a template has made, or whatever lies at one path under `.Values`. */
export interface Collection {
  readonly kind: "collection";
  /** What templates have stored in it, by key or index. A key may have unknown parts. */
  entries: Map<string, Value> | undefined;
  /** The collections that it is a copy of, or that were merged into it. */
  merged: Value;
  /** Only for a list whose every position is known. */
  readonly length: number | undefined;
  readonly path: ValuesPath | undefined;
  readonly createdAt: number;
  readAt: number;
}

export interface ValuesPath {
  /** The keys that lead to it. */
  readonly keys: readonly string[];
  /** The keys that templates have looked up in it. */
  readonly children: Map<string, Collection>;
  /** The strings at and under this path that hold template actions, each with the keys that lead on to it. */
  readonly templates: readonly { readonly keys: readonly string[]; readonly text: TemplateText }[];
  isReadWhole: boolean;
}

/** The result of `toYaml` or `toJson`. It counts as read only once it is printed, since `fromYaml` may undo it. */
export interface Serialized {
  readonly kind: "serialized";
  readonly value: Value;
}

/** A string from the values or a file that `tpl` would run. It stays with any text that is computed from it. */
export interface TemplateText {
  readonly kind: "template";
  readonly text: string;
}

/** `.Files`, or the result of its `Glob`. */
export interface Files {
  readonly kind: "files";
  readonly tree: Tree;
}

export function isCollection(alternative: Alternative): alternative is Collection {
  return typeof alternative !== "string" && alternative.kind === "collection";
}

export function isSerialized(alternative: Alternative): alternative is Serialized {
  return typeof alternative !== "string" && alternative.kind === "serialized";
}

/** Returns `a` itself if `b` adds nothing to it. */
export function union(a: Value, b: Value): Value {
  if (a === b || b.length === 0) return a;
  if (a.length === 0) return b;
  const all = b.length < 8 ? a.concat(b.filter((each) => !a.includes(each))) : [...new Set(a.concat(b))];
  return all.length === a.length ? a : all;
}

export function unionOf(values: readonly Value[]): Value {
  return values.length < 4 ? values.reduce(union, []) : [...new Set(values.flat())];
}

/** What a value may be as a key, a template's name or a part of one. */
export function stringsOf(value: Value): readonly string[] {
  if (value.length === 1 && typeof value[0] === "string") return [value[0]];
  const strings = value.filter((each) => typeof each === "string");
  return strings.length > 0 && strings.length === value.length ? strings : [...new Set([...strings, UNKNOWN])];
}

/** Whether two strings, either of which may have unknown parts, can be equal. */
export function mayEqual(a: string, b: string): boolean {
  if (a === b || a === UNKNOWN || b === UNKNOWN) return true;
  if (!a.includes(UNKNOWN)) return b.includes(UNKNOWN) && mayEqual(b, a);
  if (b.includes(UNKNOWN)) return true;
  const [first = "", ...parts] = a.split(UNKNOWN);
  const last = parts.pop() ?? "";
  let at = first.length;
  for (const part of parts) {
    const found = b.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return b.startsWith(first) && b.endsWith(last) && at <= b.length - last.length;
}
