import { isCollection, isScalar, type Node, stringify } from "yaml";
import { type FieldPath, formatPath, type Json } from "../../../lib/json.js";
import { CannotFix } from "../attempt.js";
import { applyLineDiff } from "../lines.js";
import { YamlSource } from "./source.js";

/** Block YAML that the Go tools read back as `value`, without a final line feed. */
export function blockYaml(value: Json): string {
  return stringify(value, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}

/** A string on one line, quoted as `model` is, or in double quotes if it needs them. */
export function scalarLike(model: Node | undefined, value: string, isInFlow: boolean): string {
  const type = isScalar(model) ? model.type : undefined;
  if (type === "QUOTE_SINGLE" && !value.includes("\n")) return `'${value.replaceAll("'", "''")}'`;
  const isPlain = type !== "QUOTE_DOUBLE" && blockYaml(value) === value && !(isInFlow && /[,[\]{}]/.test(value));
  return isPlain ? value : JSON.stringify(value);
}

export function setScalar(source: YamlSource, path: FieldPath, value: string | boolean): YamlSource {
  const entry = source.require(path);
  const current = source.resolve(entry.node);
  if (isCollection(current)) throw new CannotFix(`${formatPath(path)} is not a string`);
  if (isScalar(current) && current.value === value) return source;
  const text = typeof value === "string" ? scalarLike(current, value, entry.parent.flow ?? false) : String(value);
  if (source.writtenAs(entry.node) !== "")
    return source.splice(source.startOf(entry.node), source.endOf(entry.node), text);
  return source.splice(source.afterColon(entry), source.afterColon(entry), ` ${text}`);
}

/** A field in one document of a YAML stream. */
export interface DocumentField {
  readonly document: number;
  readonly path: FieldPath;
}

/** Where a document is in a file. For an inline patch, `hosts` are the string fields that hold it, outermost first. */
export interface Address {
  readonly hosts: readonly DocumentField[];
  readonly document: number;
}

/** Edits the document at an address, and returns the text of the whole file. */
export function editDocument(
  text: string,
  { hosts, document }: Address,
  edit: (source: YamlSource) => YamlSource,
): string {
  const [host, ...inner] = hosts;
  if (!host) return edit(new YamlSource(text, document)).text;
  const outer = new YamlSource(text, host.document);
  const node = outer.nodeAt(host.path);
  if (!isScalar(node)) throw new CannotFix(`${formatPath(host.path)} is not a string`);
  const before = String(node.value);
  const after = editDocument(before, { hosts: inner, document }, edit);
  if (after === before) return text;
  return (node.type === "BLOCK_LITERAL" ? rewriteBlock : rewriteInline)(outer, node, before, after).text;
}

function rewriteBlock(source: YamlSource, node: Node, before: string, after: string): YamlSource {
  const linesOf = (text: string): string[] => text.replace(/\n+$/, "").split("\n");
  const start = source.lineEnd(source.startOf(node)) + 1;
  const old = linesOf(before);
  const written = source.text.slice(start).split("\n", old.length);
  const first = old.findIndex((line) => line.trim() !== "");
  const indent = " ".repeat((written[first]?.length ?? 0) - (old[first]?.length ?? 0));
  const lines = applyLineDiff(written, old, linesOf(after), (line) => line && indent + line);
  return source.splice(start, start + written.join("\n").length, lines.join("\n"));
}

const VERSION = /v\d+(?:(?:alpha|beta)\d+)?/g;

/** Keeps escapes and line folding if only API versions change. Otherwise rewrites the string in double quotes. */
function rewriteInline(source: YamlSource, node: Node, before: string, after: string): YamlSource {
  const written = source.writtenAs(node);
  const versionsIn = (text: string): string[] => text.match(VERSION) ?? [];
  const versions = versionsIn(after);
  const onlyVersions =
    before.replace(VERSION, "\0") === after.replace(VERSION, "\0") &&
    versionsIn(written).join() === versionsIn(before).join();
  const text = onlyVersions ? written.replace(VERSION, () => versions.shift() ?? "") : JSON.stringify(after);
  return source.splice(source.startOf(node), source.endOf(node), text);
}
