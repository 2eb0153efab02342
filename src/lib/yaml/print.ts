import { type ScalarTag, Schema, stringify } from "yaml";
import { remember } from "../collections.js";
import { isObject, type Json } from "../json.js";
import { BIG_INTEGER_TAG } from "./big-integers.js";

/**
 * The printer quotes any string that matches a `compat` tag. This one covers `1e_3` and `-0o7`, which Go reads as
 * numbers.
 */
const GO_NUMBER: ScalarTag = {
  tag: "!go-number",
  default: true,
  test: /^(?:[-+\d][-+\d_.eE]*_[-+\d_.eE]*|[-+]?_*0[_0]*[xXoObB][-+\da-fA-F_]+)$/,
  resolve: (text: string): string => text,
};
const COMPATIBLE_TAGS = [...new Schema({ schema: "yaml-1.1" }).tags, GO_NUMBER];
const SCHEMA = new Schema({
  schema: "core",
  compat: COMPATIBLE_TAGS,
  customTags: (tags) => [BIG_INTEGER_TAG, ...tags],
  sortMapEntries: true,
});

/** Prints the same text as `printYaml`, but many times slower. */
export function printWithLibrary(value: Json): string {
  return stringify(value, {
    schema: SCHEMA,
    lineWidth: 0,
    blockQuote: "literal",
    aliasDuplicateObjects: false,
  });
}

const PLAIN = /^[A-Za-z](?:[!"$-9;-~]|:(?=[!-~])| (?=[ -"$-~])){0,1000}$/;
const NOT_TEXT = /^(e[-+]?\d+|y|n|yes|no|on|off|true|false|null)$/i;
const LITERAL = /^[A-Za-z][\n -~\u00a0-\u2027]*[!-~]$/;
const LONGEST_KEY = 150;

const isPlain = (text: string): boolean => PLAIN.test(text) && !NOT_TEXT.test(text);

/** Lays out maps and lists itself, and asks the library only for unusual scalars, once for each. */
class Printer {
  text = "";
  private readonly printed: Map<Json, string>;
  private readonly keys = new Map<string, string>();

  constructor(printed: Map<Json, string>) {
    this.printed = printed;
  }

  /** Writes a map or list that is not empty, from the cursor, which is at the column `indent`. */
  collection(value: Json, indent: string): void {
    const inner = `${indent}  `;
    let start = "";
    if (Array.isArray(value)) {
      for (const item of value) {
        this.text += `${start}- `;
        if (hasChildren(item)) this.collection(item, inner);
        else this.text += `${this.scalar(item, inner)}\n`;
        start = indent;
      }
    } else if (isObject(value)) {
      for (const key of Object.keys(value).sort()) {
        const item = value[key] ?? null;
        if (key.length > LONGEST_KEY || key.includes("\n") || /^(---|\.\.\.|%)/.test(key))
          this.text += start + indented(printWithLibrary({ [key]: item }), indent);
        else if (hasChildren(item)) {
          this.text += `${start}${this.key(key)}:\n${inner}`;
          this.collection(item, inner);
        } else this.text += `${start}${this.key(key)}: ${this.scalar(item, inner)}\n`;
        start = indent;
      }
    }
  }

  private key(key: string): string {
    return remember(this.keys, key, () =>
      isPlain(key) ? key : printWithLibrary({ [key]: 0 }).slice(0, -": 0\n".length),
    );
  }

  private scalar(value: Json, indent: string): string {
    if (typeof value === "object" || typeof value === "boolean") return JSON.stringify(value);
    if (typeof value === "string") {
      if (value.includes("\n") && LITERAL.test(value)) return `|-\n${indent}${indented(value, indent)}`;
      if (isPlain(value)) return value;
    }
    const printed = remember(this.printed, value, () => printWithLibrary({ k: value }).slice("k: ".length, -1));
    return indented(printed, indent.slice(2));
  }
}

function hasChildren(value: Json): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/** Indents every line but the first and the empty ones. */
function indented(text: string, indent: string): string {
  return text.replace(/\n(?=[^\n])/g, `\n${indent}`);
}

/** YAML with sorted keys and unfolded lines, quoted so that the Go tools read back the same types. */
export function printYaml(value: Json): string {
  return printAllYaml([value]).join("");
}

/** Each value as YAML. Similar ones print faster together. */
export function printAllYaml(values: readonly Json[]): string[] {
  const printed = new Map<Json, string>();
  return values.map((value) => printWith(printed, value));
}

function printWith(printed: Map<Json, string>, value: Json): string {
  if (!hasChildren(value)) return printWithLibrary(value);
  const printer = new Printer(printed);
  printer.collection(value, "");
  return printer.text;
}
