import { printGoYaml } from "./go-yaml.js";
import { type Budget, malformed, unsupported } from "./not-expandable.js";
import {
  asInteger,
  asList,
  asMap,
  asString,
  formatValue,
  isMap,
  isTrue,
  sizeOf,
  sortedEntries,
  type Value,
} from "./template-value.js";

/** A function's declared parameters are the ones that a template must give, unless it ends in `...rest`. */
type TemplateFunction = (...values: Value[]) => Value;

/** Functions that pass text through, so a `${NAME}` placeholder for an unknown value survives in the result. */
const CARRYING: Record<string, TemplateFunction> = {
  quote: (...values) => printable(values).map(quote).join(" "),
  squote: (...values) =>
    printable(values)
      .map((text) => `'${text}'`)
      .join(" "),
  toString: (value: Value) => formatValue(value),
  toYaml,
  mustToYaml: toYaml,
  toJson: (value) => toJson(value),
  indent: (width, text) => indent(width, text),
  nindent: (width, text) => `\n${indent(width, text)}`,
  printf: (format, ...values) => printf(asString(format), values),
  join: (separator, list) => printable(asList(list)).join(asString(separator)),
  default: (fallback, value) => (isTrue(value) ? value : fallback),
  ternary: (yes, no, test) => (typeof test === "boolean" ? (test ? yes : no) : malformed("ternary takes a boolean")),
  list: (...values) => values,
  dict: (...values) =>
    Object.fromEntries(values.flatMap((key, at) => (at % 2 ? [] : [[formatValue(key), values.at(at + 1) ?? ""]]))),
  get: (map, key) => (Object.hasOwn(asMap(map), asString(key)) ? itemOf(map, key) : ""),
  hasKey: (map, key) => Object.hasOwn(asMap(map), asString(key)),
  index: (root, ...steps) => steps.reduce(itemOf, root),
  not: (value) => !isTrue(value),
  empty: (value) => !isTrue(value),
};

/** Functions that inspect their arguments, which therefore must be known. */
const INSPECTING: Record<string, TemplateFunction> = {
  eq: (value, ...others) => others.some((other) => equals(value, other)),
  ne: (a, b) => !equals(a, b),
  lt: (a, b) => isLess(a, b),
  le: (a, b) => !isLess(b, a),
  gt: (a, b) => isLess(b, a),
  ge: (a, b) => !isLess(a, b),
  len: (value) =>
    BigInt(
      typeof value === "string" ? Buffer.byteLength(value) : (isMap(value) ? Object.keys(value) : asList(value)).length,
    ),
  int: toInteger,
  bool: (value) =>
    /^(true|false)$/.test(formatValue(value)) ? formatValue(value) === "true" : unsupported("bool of this value"),
  lower: (text) => ascii(text, "lower").toLowerCase(),
  upper: (text) => ascii(text, "upper").toUpperCase(),
  slugify,
  trim: (text) => asString(text).trim(),
  trimPrefix: (prefix, text) =>
    asString(text).slice(asString(text).startsWith(asString(prefix)) ? asString(prefix).length : 0),
  trimSuffix: (suffix, text) => trimSuffix(asString(suffix), asString(text)),
  trunc: (count, text) => truncate(asInteger(count), ascii(text, "trunc")),
  replace: (sought, replacement, text) => asString(text).replaceAll(asString(sought), () => asString(replacement)),
  splitList: (separator, text) => asString(text).split(asString(separator)),
  contains: (part, text) => asString(text).includes(asString(part)),
  hasPrefix: (prefix, text) => asString(text).startsWith(asString(prefix)),
  hasSuffix: (suffix, text) => asString(text).endsWith(asString(suffix)),
  b64enc: (text) => Buffer.from(asString(text)).toString("base64"),
};

const VARIADIC = ["quote", "squote", "printf", "list", "dict", "index", "eq"];

/** Calls one of the functions of Go templates, sprig or the operator. Throws `NotExpandable`. */
export function callFunction(name: string, values: readonly Value[], budget: Budget): Value {
  const table = Object.hasOwn(INSPECTING, name) ? INSPECTING : CARRYING;
  const run = (Object.hasOwn(table, name) ? table[name] : undefined) ?? unsupported(`the function ${name}`);
  if (values.length < run.length || (values.length > run.length && !VARIADIC.includes(name))) {
    malformed(`${name} has the wrong number of arguments`);
  }
  if (table === INSPECTING && values.some((value) => typeof value === "string" && /\$\{\w+\}/.test(value))) {
    unsupported(`${name} of a value that is only known in the cluster`);
  }
  for (const value of values) budget.spend(sizeOf(value));
  budget.spend(growthOf(name, values));
  return run(...values);
}

/** How many bytes a call will add, so that the budget can refuse it before it runs. */
function growthOf(name: string, [first, second, third]: readonly Value[]): number {
  if (name.endsWith("indent")) return Math.abs(asInteger(first)) * asString(second).split("\n").length;
  if (name === "join") return asString(first).length * asList(second).length;
  return name === "replace" ? asString(third).split(asString(first)).length * asString(second).length : 0;
}

function printable(values: readonly Value[]): string[] {
  return values.filter((value) => value !== null).map(formatValue);
}

function quote(text: string): string {
  return /[^\P{C}\n\t\r]/u.test(text) ? unsupported("quote of a control character") : JSON.stringify(text);
}

function toYaml(value: Value): string {
  return printGoYaml(value).replace(/\n$/, "");
}

function toJson(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (isMap(value)) return `{${sortedEntries(value).map(([key, item]) => `${toJson(key)}:${toJson(item)}`)}}`;
  if (typeof value !== "string") return String(value);
  return JSON.stringify(value).replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

function indent(width: Value, text: Value): string {
  const padding = asInteger(width) < 0 ? malformed("an indent is negative") : " ".repeat(asInteger(width));
  return padding + asString(text).replaceAll("\n", `\n${padding}`);
}

function printf(format: string, values: readonly Value[]): string {
  const unused = values.toReversed();
  const text = format.replace(/%(.?)/gs, (_, verb: string) => {
    if (verb === "%") return verb;
    const value = unused.pop();
    if (verb === "q" && typeof value === "string") return quote(value);
    const fits =
      verb === "v" || (verb === "s" && typeof value === "string") || (verb === "d" && typeof value === "bigint");
    return fits && value !== undefined ? formatValue(value) : unsupported("this printf format");
  });
  return unused.length === 0 ? text : unsupported("this printf format");
}

function itemOf(container: Value, step: Value): Value {
  if (isMap(container)) return Object.hasOwn(container, asString(step)) ? (container[asString(step)] ?? null) : null;
  const item = asList(container)[asInteger(step)];
  return item === undefined ? malformed("an index is out of range") : item;
}

function isNumeric(value: Value): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

function equals(a: Value, b: Value): boolean {
  if (isNumeric(a) && isNumeric(b)) return Number(a) === Number(b);
  const isComparable = a === null || b === null || (typeof a === typeof b && typeof a !== "object");
  return isComparable ? a === b : malformed("values of different types are compared");
}

function isLess(a: Value, b: Value): boolean {
  return isNumeric(a) && isNumeric(b) ? a < b : asString(a) < asString(b);
}

function toInteger(value: Value): bigint {
  if (typeof value === "bigint") return value;
  if (typeof value === "number") return BigInt(Math.trunc(value));
  return typeof value === "string" && /^-?(0|[1-9]\d{0,17})$/.test(value)
    ? BigInt(value)
    : unsupported("int of this value");
}

function ascii(text: Value, name: string): string {
  return /^\p{ASCII}*$/u.test(asString(text)) ? asString(text) : unsupported(`${name} of text that is not ASCII`);
}

function trimSuffix(suffix: string, text: string): string {
  return text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text;
}

function truncate(count: number, text: string): string {
  return count < 0 ? text.slice(count) : text.slice(0, count);
}

/** Supports only text that needs no transliteration or truncation, where every slugify gives the same result. */
function slugify(text: Value): string {
  if (!/^[A-Za-z0-9 ./:-]{0,63}$/.test(asString(text))) unsupported("slugify of long text or of rare characters");
  return (asString(text).match(/[A-Za-z0-9]+/g) ?? []).join("-").toLowerCase();
}
