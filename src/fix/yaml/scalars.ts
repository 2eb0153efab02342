import { isCollection, isScalar, type Node, stringify } from "yaml";
import { type FieldPath, formatPath, type Json } from "../../core/json.js";
import { CannotFix } from "../attempt.js";
import { carryOver } from "../lines.js";
import { Source } from "./source.js";

/** Block YAML that the Go tools read back as `value`, without a final line feed. */
export function blockYaml(value: Json): string {
  return stringify(value, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}

/** A text on one line, in the quotes that `firstCharacter` opens, and otherwise in quotes only if it has to be. */
export function quotedLike(firstCharacter: string, value: string, isInFlow: boolean): string {
  if (firstCharacter === "'" && !value.includes("\n")) return `'${value.replaceAll("'", "''")}'`;
  const isPlain = firstCharacter !== '"' && blockYaml(value) === value && !(isInFlow && /[,[\]{}]/.test(value));
  return isPlain ? value : JSON.stringify(value);
}

export function scalarLike(model: Node | undefined, value: string, isInFlow: boolean): string {
  const type = isScalar(model) ? model.type : undefined;
  return quotedLike(type === "QUOTE_SINGLE" ? "'" : type === "QUOTE_DOUBLE" ? '"' : "", value, isInFlow);
}

export function setScalar(source: Source, path: FieldPath, value: string): Source {
  const entry = source.require(path);
  const current = source.resolve(entry.node);
  if (isCollection(current)) throw new CannotFix(`${formatPath(path)} is not a text`);
  if (isScalar(current) && current.value === value) return source;
  const text = scalarLike(current, value, entry.parent.flow ?? false);
  if (source.writtenAs(entry.node) !== "")
    return source.splice(source.startOf(entry.node), source.endOf(entry.node), text);
  return source.splice(source.afterColon(entry), source.afterColon(entry), ` ${text}`);
}

/** A field in a document of a YAML text. */
export interface DocumentField {
  readonly document: number;
  readonly path: FieldPath;
}

/** Where a document is in a file: possibly inside text fields of other documents, as an inline patch is. */
export interface Address {
  readonly hosts: readonly DocumentField[];
  readonly document: number;
}

/** Edits the document at an address, and gives the whole text. */
export function editDocument(text: string, { hosts, document }: Address, edit: (source: Source) => Source): string {
  const [host, ...inner] = hosts;
  if (!host) return edit(new Source(text, document)).text;
  const outer = new Source(text, host.document);
  const node = outer.nodeAt(host.path);
  if (!isScalar(node)) throw new CannotFix(`${formatPath(host.path)} is not a text`);
  const before = String(node.value);
  const after = editDocument(before, { hosts: inner, document }, edit);
  if (after === before) return text;
  return (node.type === "BLOCK_LITERAL" ? rewriteBlock : rewriteInline)(outer, node, before, after).text;
}

function rewriteBlock(source: Source, node: Node, before: string, after: string): Source {
  const linesOf = (text: string): string[] => text.replace(/\n+$/, "").split("\n");
  const start = source.lineEnd(source.startOf(node)) + 1;
  const old = linesOf(before);
  const written = source.text.slice(start).split("\n", old.length);
  const first = old.findIndex((line) => line.trim() !== "");
  const indent = " ".repeat((written[first]?.length ?? 0) - (old[first]?.length ?? 0));
  const lines = carryOver(written, old, linesOf(after), (line) => line && indent + line);
  return source.splice(start, start + written.join("\n").length, lines.join("\n"));
}

const VERSION = /v\d+(?:(?:alpha|beta)\d+)?/g;

/** Escapes and folding stay as they are if only versions change; otherwise the text is quoted anew. */
function rewriteInline(source: Source, node: Node, before: string, after: string): Source {
  const written = source.writtenAs(node);
  const versionsIn = (text: string): string[] => text.match(VERSION) ?? [];
  const versions = versionsIn(after);
  const onlyVersions =
    before.replace(VERSION, "\0") === after.replace(VERSION, "\0") &&
    versionsIn(written).join() === versionsIn(before).join();
  const text = onlyVersions ? written.replace(VERSION, () => versions.shift() ?? "") : JSON.stringify(after);
  return source.splice(source.startOf(node), source.endOf(node), text);
}
