import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  type Scalar,
  visit,
  type YAMLMap,
} from "yaml";
import { type FieldPath, isObject, type Json, type JsonObject, setKey } from "../core/json.js";
import { LIMITS } from "../core/limits.js";
import { indentContinuations } from "./reindent.js";
import { type Dialect, isNotFinite, resolvePlainScalar } from "./scalars.js";
import { countLines, type DocumentText, YamlError } from "./text.js";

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
  /** Widths in characters; zero for a value that is no one-line scalar. */
  readonly keyWidth: number;
  readonly valueWidth: number;
  readonly style: "plain" | "quoted" | "block" | "collection";
}

const PARSE_OPTIONS = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;

/** One parsed YAML document: its data as a Go reader sees it, and where each field is written. */
export class YamlDocument {
  readonly value: Json;
  private readonly root: unknown;
  private readonly text: string;
  private readonly firstLine: number;
  private readonly dialect: Dialect;
  private readonly aliasTargets = new Map<unknown, Node>();
  private aliasNodes = 0;

  /** Throws `YamlError`. */
  constructor({ text, firstLine }: DocumentText, dialect: Dialect) {
    this.text = text;
    this.firstLine = firstLine;
    this.dialect = dialect;
    this.refuseOversized();
    let document = parseDocument(text, PARSE_OPTIONS);
    const [error] = document.errors;
    if (error) {
      const reindented = indentContinuations(text);
      document = parseDocument(reindented, PARSE_OPTIONS);
      if (document.errors.length > 0) throw this.syntaxError(error.code, error.message, error.pos[0]);
      this.text = reindented;
    }
    this.root = document.contents;
    if (text.includes("*")) this.bindAliases();
    this.value = this.convert(this.root, 0, false);
  }

  /** Finds a field, or the nearest of its parents that is written. Follows aliases and merge keys. */
  field(path: FieldPath): Field {
    let [keyNode, node, depth]: [unknown, unknown, number] = [undefined, this.root, 0];
    for (const step of path) {
      const child = this.child(node, step);
      if (!child) break;
      [keyNode, node, depth] = [child.key, child.value, depth + 1];
    }
    const [start, end] = rangeOf(node) ?? rangeOf(keyNode) ?? [0, 0];
    const [keyStart, keyEnd] = rangeOf(keyNode) ?? [start, start];
    const source = this.text.slice(start, end).trimEnd();
    const isOneLine = !isMap(node) && !isSeq(node) && !source.includes("\n");
    return {
      depth,
      key: this.positionAt(keyStart),
      value: this.positionAt(start),
      lastLine: this.positionAt(start + source.length).line,
      keyWidth: keyEnd - keyStart,
      valueWidth: isOneLine ? source.length : 0,
      style: styleOf(this.resolve(node)),
    };
  }

  private child(parent: unknown, step: string | number): { key: unknown; value: unknown } | undefined {
    const node = this.resolve(parent);
    if (isSeq(node))
      return typeof step === "number" && node.items[step] ? { key: undefined, value: node.items[step] } : undefined;
    if (!isMap(node)) return undefined;
    const own = node.items.findLast((pair) => this.keyOf(pair.key) === String(step));
    if (own) return own;
    const merged = node.items.filter((pair) => isMergeKey(pair.key)).flatMap((pair) => this.mergeSources(pair.value));
    return merged.map((source) => this.child(source, step)).find(Boolean);
  }

  private positionAt(offset: number): Position {
    const before = this.text.slice(0, offset);
    return { line: this.firstLine + countLines(before), column: offset - before.lastIndexOf("\n") };
  }

  private errorAt(node: unknown, message: string, overLimit = false): YamlError {
    return new YamlError(message, this.positionAt(rangeOf(node)?.[0] ?? 0), overLimit);
  }

  private syntaxError(code: string, message: string, offset: number): YamlError {
    if (code === "RESOURCE_EXHAUSTION") return this.tooDeep(undefined);
    // The parser quotes the offending text after a colon, and that text may be part of a Secret.
    const cause = message.replace(/(?::| \(|, but found) .*$| \\.*$|(?<=character) (?![a-z]).*$/s, "");
    return new YamlError(
      cause.charAt(0).toLowerCase() + cause.slice(1),
      this.positionAt(Math.min(offset, this.text.trimEnd().length)),
    );
  }

  private tooDeep(node: unknown): YamlError {
    return this.errorAt(node, `it is nested deeper than the limit of ${LIMITS.nesting} levels`, true);
  }

  private refuseOversized(): void {
    if (this.text.length <= LIMITS.documentItems) return;
    let items = 0;
    for (const _ of this.text.matchAll(/[\n,[{]|- /g)) {
      if (++items > LIMITS.documentItems) {
        throw this.errorAt(
          undefined,
          `a document has more than the limit of ${LIMITS.documentItems} lines and items`,
          true,
        );
      }
    }
  }

  /** An alias takes the latest anchor of its name before it. */
  private bindAliases(): void {
    const anchors = new Map<string, Node>();
    if (!isNode(this.root)) return;
    visit(this.root, (_key, node, parents) => {
      if (parents.length > 2 * LIMITS.nesting + 2) throw this.tooDeep(node);
      if (isAlias(node)) {
        const target = anchors.get(node.source);
        if (!target) throw this.errorAt(node, "an alias refers to no anchor before it in this document");
        this.aliasTargets.set(node, target);
      } else if (isNode(node) && node.anchor) anchors.set(node.anchor, node);
    });
  }

  private resolve(node: unknown): unknown {
    return this.aliasTargets.get(node) ?? node;
  }

  private convert(written: unknown, depth: number, underAlias: boolean): Json {
    const node = this.resolve(written);
    const aliased = underAlias || node !== written;
    if (depth > LIMITS.nesting) throw this.tooDeep(written);
    if (aliased) {
      // A long string weighs more than one node: a few aliases of it can fill memory too.
      this.aliasNodes += isScalar(node) ? 1 + (String(node.value).length >> 7) : 1;
      if (this.aliasNodes > LIMITS.aliasNodes) {
        throw this.errorAt(written, `its aliases expand to more than the limit of ${LIMITS.aliasNodes} nodes`, true);
      }
    }
    if (isScalar(node)) return this.scalar(node);
    if (isSeq(node)) return node.items.map((item) => this.convert(item, depth + 1, aliased));
    return isMap(node) ? this.mapping(node, depth, aliased) : null;
  }

  private scalar(node: Scalar): Json {
    const text = node.source ?? String(node.value ?? "");
    const tag = node.tag?.replace("tag:yaml.org,2002:", "!!");
    if (tag === "!!binary") return Buffer.from(text, "base64").toString();
    const typed = tag ? /^!!(int|float|bool|null)$/.test(tag) : node.type === "PLAIN" || node.type === undefined;
    if (!typed) return text;
    if (this.dialect !== "text" && isNotFinite(text)) throw this.errorAt(node, `${text} has no JSON form; quote it`);
    return resolvePlainScalar(text, this.dialect);
  }

  private keyOf(key: unknown): string {
    const node = this.resolve(key);
    if (isMap(node) || isSeq(node))
      throw this.errorAt(key, "a map or list is used as a key, as an unquoted {{ … }} is");
    if (!isScalar(node)) return "null";
    return this.dialect === "go" ? String(this.scalar(node)) : (node.source ?? String(node.value));
  }

  private mergeSources(value: unknown): unknown[] {
    const node = this.resolve(value);
    return isSeq(node) ? node.items : [value];
  }

  private mapping(node: YAMLMap, depth: number, aliased: boolean): JsonObject {
    const result: JsonObject = {};
    const written = new Set<string>();
    for (const pair of node.items) {
      if (isMergeKey(pair.key)) {
        for (const source of this.mergeSources(pair.value).toReversed()) {
          const merged = this.convert(source, depth + 1, aliased);
          if (!isObject(merged)) throw this.errorAt(pair.key, "a merge key (<<) needs a map or a list of maps");
          for (const [key, value] of Object.entries(merged)) {
            if (this.dialect === "go" || !written.has(key)) setKey(result, key, value);
          }
        }
        continue;
      }
      const key = this.keyOf(pair.key);
      if (written.has(key) && this.dialect !== "go") throw this.errorAt(pair.key, `the key "${key}" is repeated`);
      written.add(key);
      setKey(result, key, this.convert(pair.value, depth + 1, aliased));
    }
    return result;
  }
}

function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.type === "PLAIN" && key.source === "<<";
}

function rangeOf(node: unknown): [number, number] | undefined {
  return isNode(node) && node.range ? [node.range[0], node.range[1]] : undefined;
}

function styleOf(node: unknown): Field["style"] {
  if (!isScalar(node)) return "collection";
  if (node.type?.startsWith("BLOCK")) return "block";
  return node.type?.startsWith("QUOTE") || node.tag?.endsWith(":str") ? "quoted" : "plain";
}
