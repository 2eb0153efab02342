import { isMap, isScalar, isSeq, type Scalar, type YAMLMap } from "yaml";
import { type FieldPath, isObject, type Json, type JsonObject, setKey } from "../json.js";
import { Allowance } from "./allowance.js";
import { readPlainYaml } from "./plain.js";
import { type Dialect, isNotFinite, resolvePlainScalar } from "./scalars.js";
import { rangeOf, SyntaxTree } from "./syntax-tree.js";
import type { DocumentText } from "./text.js";

export interface Position {
  readonly line: number;
  readonly column: number;
}

export interface Field {
  /** How many steps of the requested path exist. The positions are those of the last one that does. */
  readonly depth: number;
  /** Where the field starts: its key, or the item itself in a list. */
  readonly key: Position;
  readonly value: Position;
  /** The last line of the value. */
  readonly lastLine: number;
  /** Widths in characters. Zero for a value that is not a one-line scalar. */
  readonly keyWidth: number;
  readonly valueWidth: number;
  readonly style: "plain" | "quoted" | "block" | "collection";
}

/** One parsed YAML document: its data as a Go reader sees it, and where each field is written. */
export class YamlDocument {
  readonly value: Json;
  private readonly source: DocumentText;
  private readonly dialect: Dialect;
  private kept: SyntaxTree | undefined;

  /** Throws `YamlError`. The documents of one file share an `allowance`. */
  constructor(source: DocumentText, dialect: Dialect, allowance: Allowance = new Allowance()) {
    this.source = source;
    this.dialect = dialect;
    allowance.admit(source);
    const plain = readPlainYaml(source.text, dialect);
    if (plain === undefined) this.kept = new SyntaxTree(source, allowance);
    this.value = plain === undefined ? this.convert(this.syntax.root) : plain;
    // A syntax tree takes ten times the memory of the data, so a large file's is dropped and parsed again on demand.
    if (!allowance.keepsSyntax) this.kept = undefined;
  }

  private get syntax(): SyntaxTree {
    this.kept ??= new SyntaxTree(this.source, new Allowance());
    return this.kept;
  }

  /** Finds a field, or the nearest of its parents that is written. Follows aliases and merge keys. */
  field(path: FieldPath): Field {
    let [keyNode, node, depth]: [unknown, unknown, number] = [undefined, this.syntax.root, 0];
    for (const step of path) {
      const child = this.child(node, step);
      if (!child) break;
      [keyNode, node, depth] = [child.key, child.value, depth + 1];
    }
    const [start, end] = rangeOf(node) ?? rangeOf(keyNode) ?? [0, 0];
    const [keyStart, keyEnd] = rangeOf(keyNode) ?? [start, start];
    const source = this.syntax.text.slice(start, end).trimEnd();
    const isOneLine = !isMap(node) && !isSeq(node) && !source.includes("\n");
    return {
      depth,
      key: this.syntax.positionAt(keyStart),
      value: this.syntax.positionAt(start),
      lastLine: this.syntax.positionAt(start + source.length).line,
      keyWidth: keyEnd - keyStart,
      valueWidth: isOneLine ? source.length : 0,
      style: styleOf(this.syntax.resolve(node)),
    };
  }

  private child(parent: unknown, step: string | number): { key: unknown; value: unknown } | undefined {
    const node = this.syntax.resolve(parent);
    if (isSeq(node))
      return typeof step === "number" && node.items[step] ? { key: undefined, value: node.items[step] } : undefined;
    if (!isMap(node)) return undefined;
    const own = node.items.findLast((pair) => this.keyOf(pair.key) === String(step));
    if (own) return own;
    const merged = node.items.filter((pair) => isMergeKey(pair.key)).flatMap((pair) => this.mergeSources(pair.value));
    return merged.map((source) => this.child(source, step)).find(Boolean);
  }

  private convert(written: unknown): Json {
    const node = this.syntax.resolve(written);
    if (isScalar(node)) return this.scalar(node);
    if (isSeq(node)) return node.items.map((item) => this.convert(item));
    return isMap(node) ? this.mapping(node) : null;
  }

  private scalar(node: Scalar): Json {
    const text = node.source ?? String(node.value ?? "");
    const tag = node.tag?.replace("tag:yaml.org,2002:", "!!");
    if (tag === "!!binary") return Buffer.from(text, "base64").toString();
    const typed = tag ? /^!!(int|float|bool|null)$/.test(tag) : node.type === "PLAIN" || node.type === undefined;
    if (!typed) return text;
    if (this.dialect !== "text" && isNotFinite(text))
      throw this.syntax.errorAt(node, `${text} has no JSON form; quote it`);
    const value = resolvePlainScalar(text, this.dialect);
    if (tag && typeof value === "string" && this.dialect !== "text")
      throw this.syntax.errorAt(node, `the value is not a valid ${tag}`);
    return value;
  }

  private keyOf(key: unknown): string {
    const node = this.syntax.resolve(key);
    if (isMap(node) || isSeq(node))
      throw this.syntax.errorAt(key, "a map or list is used as a key, as an unquoted {{ … }} is");
    if (!isScalar(node)) return "null";
    return this.dialect === "go" ? String(this.scalar(node)) : (node.source ?? String(node.value));
  }

  private mergeSources(value: unknown): unknown[] {
    const node = this.syntax.resolve(value);
    return isSeq(node) ? node.items : [value];
  }

  private mapping(node: YAMLMap): JsonObject {
    const result: JsonObject = {};
    const written = new Set<string>();
    for (const pair of node.items) {
      if (isMergeKey(pair.key)) {
        for (const source of this.mergeSources(pair.value).toReversed()) {
          const merged = this.convert(source);
          if (!isObject(merged)) throw this.syntax.errorAt(pair.key, "a merge key (<<) needs a map or a list of maps");
          for (const [key, value] of Object.entries(merged)) {
            if (this.dialect === "go" || !written.has(key)) setKey(result, key, value);
          }
        }
        continue;
      }
      const key = this.keyOf(pair.key);
      if (written.has(key) && this.dialect !== "go")
        throw this.syntax.errorAt(pair.key, `the key "${key}" is repeated`);
      written.add(key);
      setKey(result, key, this.convert(pair.value));
    }
    return result;
  }
}

function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.type === "PLAIN" && key.source === "<<";
}

function styleOf(node: unknown): Field["style"] {
  if (!isScalar(node)) return "collection";
  if (node.type?.startsWith("BLOCK")) return "block";
  return node.type?.startsWith("QUOTE") || node.tag?.endsWith(":str") ? "quoted" : "plain";
}
