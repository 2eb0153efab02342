import type { Document, Node, YAMLMap, YAMLSeq } from "yaml";
import { isAlias, isCollection, isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import { type FieldPath, formatPath, type Json } from "../../../lib/json.js";
import { YamlDocument } from "../../../lib/yaml/document.js";
import { orYamlError } from "../../../lib/yaml/parse.js";
import { indentContinuations } from "../../../lib/yaml/reindent.js";
import { countLines, splitDocuments, YamlError } from "../../../lib/yaml/text.js";
import { CannotFix } from "../attempt.js";

/** A key with its value, or an item of a list. */
export interface YamlEntry {
  readonly parent: YAMLMap | YAMLSeq;
  readonly index: number;
  readonly key: Node | undefined;
  /** The value as written, which may be an alias. */
  readonly node: Node | undefined;
}

const OPTIONS = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;

const nodeOrNothing = (value: unknown): Node | undefined => (isNode(value) ? value : undefined);

export function entriesOf(parent: YAMLMap | YAMLSeq): YamlEntry[] {
  return isMap(parent)
    ? parent.items.map(({ key, value }, index) => ({
        parent,
        index,
        key: nodeOrNothing(key),
        node: nodeOrNothing(value),
      }))
    : parent.items.map((item, index) => ({ parent, index, key: undefined, node: nodeOrNothing(item) }));
}

export function keyOf({ key }: YamlEntry): string | undefined {
  return isScalar(key) ? String(key.value) : undefined;
}

/** One document of a YAML stream, with the offset of each of its nodes in the text of the stream. */
export class YamlSource {
  readonly text: string;
  readonly value: Json;
  private readonly index: number;
  private readonly document: Document;
  private readonly offsetOf: (offset: number) => number;

  /** Throws `CannotFix`. */
  constructor(text: string, index = 0) {
    const documents = splitDocuments(text);
    const own = documents[index] ?? { text: "", firstLine: 1 };
    const read = orYamlError(() => new YamlDocument(own, "go"));
    if (read instanceof YamlError) throw new CannotFix(`the YAML would not parse: ${read.message}`);
    const start = documents.slice(0, index).reduce((sum, each) => sum + each.text.length, 0);
    const strict = parseDocument(own.text, OPTIONS);
    const padded = strict.errors.length > 0 ? indentContinuations(own.text) : undefined;
    this.text = text;
    this.index = index;
    this.value = read.value;
    this.document = padded === undefined ? strict : parseDocument(padded, OPTIONS);
    this.offsetOf = (offset): number => start + (padded === undefined ? offset : unpadded(offset, padded, own.text));
  }

  /** The same document after replacing a range of the text. */
  splice(start: number, end: number, replacement: string): YamlSource {
    return new YamlSource(this.text.slice(0, start) + replacement + this.text.slice(end), this.index);
  }

  resolve(node: Node | undefined): Node | undefined {
    return isAlias(node) ? node.resolve(this.document) : node;
  }

  /** Follows aliases and merge keys. */
  nodeAt(path: FieldPath): Node | undefined {
    return this.resolve(path.length === 0 ? nodeOrNothing(this.document.contents) : this.find(path)?.node);
  }

  find(path: FieldPath): YamlEntry | undefined {
    return this.childOf(this.nodeAt(path.slice(0, -1)), path.at(-1));
  }

  require(path: FieldPath): YamlEntry {
    const entry = this.find(path);
    if (!entry) throw new CannotFix(`${formatPath(path)} was not found`);
    return entry;
  }

  startOf(node: Node | undefined): number {
    return this.offsetOf(node?.range?.[0] ?? 0);
  }

  /** The offset after a node's last character, ignoring comments. */
  endOf(node: Node | undefined): number {
    const last = isCollection(node) && !node.flow ? entriesOf(node).at(-1) : undefined;
    if (last) return this.endOfEntry(last);
    const start = this.startOf(node);
    const written = this.text.slice(start, this.offsetOf(node?.range?.[1] ?? 0));
    // The blank lines at the end of a `|+` block are part of its value.
    return start + (/^[|>]\d?\+/.test(written) ? written.replace(/\n *$/, "") : written.trimEnd()).length;
  }

  /** Whether the last value in a node is a `|` or `>` block, which the lines after it can change. */
  endsInBlock(node: Node | undefined): boolean {
    if (isCollection(node)) return !node.flow && this.endsInBlock(entriesOf(node).at(-1)?.node);
    return isScalar(node) && (node.type === "BLOCK_LITERAL" || node.type === "BLOCK_FOLDED");
  }

  endOfEntry(entry: YamlEntry): number {
    return entry.key && this.writtenAs(entry.node) === "" ? this.afterColon(entry) : this.endOf(entry.node);
  }

  afterColon({ key }: YamlEntry): number {
    return this.text.indexOf(":", this.endOf(key)) + 1;
  }

  writtenAs(node: Node | undefined): string {
    return node ? this.text.slice(this.startOf(node), this.endOf(node)) : "";
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf("\n", offset - 1) + 1;
  }

  lineEnd(offset: number): number {
    const end = this.text.indexOf("\n", offset);
    return end < 0 ? this.text.length : end;
  }

  /** Counts from 0. */
  columnOf(node: Node | undefined): number {
    return this.startOf(node) - this.lineStart(this.startOf(node));
  }

  private childOf(parent: Node | undefined, step: string | number | undefined): YamlEntry | undefined {
    if (isSeq(parent)) return typeof step === "number" ? entriesOf(parent)[step] : undefined;
    if (!isMap(parent)) return undefined;
    const entries = entriesOf(parent);
    const merged = entries.flatMap((entry) => {
      const value = keyOf(entry) === "<<" ? this.resolve(entry.node) : undefined;
      return isSeq(value) ? entriesOf(value).map(({ node }) => this.resolve(node)) : (value ?? []);
    });
    return (
      entries.findLast((entry) => keyOf(entry) === String(step)) ??
      merged.map((source) => this.childOf(source, step)).find(Boolean)
    );
  }
}

/** Padding is added only at the start of lines, so an offset keeps its distance from the end of its line. */
function unpadded(offset: number, padded: string, original: string): number {
  const line = countLines(padded.slice(0, offset));
  const lineEnd = (text: string): number => text.split("\n", line + 1).join("\n").length;
  return lineEnd(original) - (lineEnd(padded) - offset);
}
