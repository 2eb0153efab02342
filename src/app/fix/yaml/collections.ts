import { isMap, isScalar, isSeq, type YAMLMap, type YAMLSeq } from "yaml";
import { type FieldPath, formatPath, type Json, valueAt } from "../../../lib/json.js";
import { CannotFix } from "../attempt.js";
import { shifted } from "../lines.js";
import { blockYaml, scalarLike, setScalar } from "./scalars.js";
import { entriesOf, keyOf, type YamlEntry, type YamlSource } from "./source.js";

/** Adds an entry to a flow collection. It copies the layout of its neighbour, and each comment stays with its entry. */
function insertInFlow(source: YamlSource, parent: YAMLMap | YAMLSeq, index: number, text: string): YamlSource {
  const neighbour = entriesOf(parent)[Math.max(0, index - 1)];
  const bracket = source.startOf(parent);
  if (!neighbour) return source.splice(bracket + 1, bracket + 1, text);
  const [start, end] = [source.startOf(neighbour.key ?? neighbour.node), source.endOfEntry(neighbour)];
  const lead = source.text.slice(source.lineStart(start), start);
  const [indent, startsLine] = [lead.replace(/\S/g, " "), lead.trim() === ""];
  if (index === 0 && startsLine) return insertLinesAfter(source, bracket, [`${indent}${text},`]);
  if (index === 0) return source.splice(start, start, `${text}, `);
  const rest = source.text.slice(end, source.lineEnd(end));
  const [endsLine, comma, comment] = /^\s*(,?)\s*(#.*)?$/.exec(rest) ?? [];
  if (endsLine === undefined || !(startsLine || comment)) return source.splice(end, end, `, ${text}`);
  return source.splice(end, source.lineEnd(end), `${comma ? "" : ","}${rest}\n${indent}${text}${comma}`);
}

/** Removes an entry and one comma from a flow map, and keeps every comment. */
function removeFromFlow(source: YamlSource, entry: YamlEntry): YamlSource {
  const previous = entriesOf(entry.parent)[entry.index - 1];
  const [start, end] = [source.startOf(entry.key), source.endOfEntry(entry)];
  const from = previous ? source.endOfEntry(previous) : source.startOf(entry.parent) + 1;
  const ownComma = /^\s*, */.exec(source.text.slice(end))?.[0] ?? "";
  const to = end + ownComma.length;
  const gap = source.text.slice(from, start).replace(/^\s*,/, (comma) => (ownComma ? comma : ""));
  const rest = source.text.slice(to, source.lineEnd(to)).trim();
  const needsGap = rest !== "" && (ownComma !== "" || `${gap}${rest}`.includes("#"));
  return source.splice(from, to, needsGap ? gap : gap.trimEnd());
}

function flowYaml(value: Json, neighbour: YamlEntry | undefined): string {
  // With no neighbour to copy, use double quotes, which are valid in JSON files too.
  return typeof value === "string" && neighbour ? scalarLike(neighbour.node, value, true) : JSON.stringify(value);
}

function insertLinesAfter(source: YamlSource, offset: number, lines: readonly string[]): YamlSource {
  return source.splice(source.lineEnd(offset), source.lineEnd(offset), `\n${lines.join("\n")}`);
}

function addKey(source: YamlSource, path: FieldPath, key: string, value: Json): YamlSource {
  const map = source.nodeAt(path);
  if (!isMap(map)) throw new CannotFix(`${formatPath(path) || "the document"} is not a map`);
  const entries = entriesOf(map);
  const after = (key === "namespace" && entries.find((entry) => keyOf(entry) === "name")) || entries.at(-1);
  if (map.flow || !after) {
    const name = after ? scalarLike(after.key, key, true) : JSON.stringify(key);
    const text = name.startsWith('"') ? JSON.stringify(value) : flowYaml(value, after);
    return insertInFlow(source, map, (after?.index ?? -1) + 1, `${name}: ${text}`);
  }
  const lines = shifted(blockYaml({ [key]: value }).split("\n"), source.columnOf(after.key));
  const end = source.endOfEntry(after);
  if (source.lineEnd(end) < source.text.length || !source.endsInBlock(after.node))
    return insertLinesAfter(source, end, lines);
  // A line after a block that ends the file would add a newline to the block's value, so the key goes above it.
  const previous = entries[after.index - 1];
  if (previous) return insertLinesAfter(source, source.endOfEntry(previous), lines);
  const start = source.startOf(after.key);
  return source.splice(start, start, `${lines.join("\n").trimStart()}\n${" ".repeat(source.columnOf(after.key))}`);
}

/** Sets a scalar field, and adds any parent maps that are missing. */
export function setField(source: YamlSource, path: FieldPath, value: string | boolean): YamlSource {
  const depth = path.findIndex((_, index) => !source.find(path.slice(0, index + 1)));
  if (depth < 0) return setScalar(source, path, value);
  const nested = path.slice(depth + 1).reduceRight<Json>((inner, step) => ({ [step]: inner }), value);
  return addKey(source, path.slice(0, depth), String(path[depth]), nested);
}

export function renameKey(source: YamlSource, path: FieldPath, name: string): YamlSource {
  const { key, parent } = source.require(path);
  return source.splice(source.startOf(key), source.endOf(key), scalarLike(key, name, parent.flow ?? false));
}

/** The comment that ends the line on which an entry starts, with the space before it. */
export function commentOf(source: YamlSource, entry: YamlEntry): string {
  const keyLineEnd = source.lineEnd(source.startOf(entry.key));
  const end = source.endOfEntry(entry);
  const rest = source.text.slice(end <= keyLineEnd ? end : source.afterColon(entry), keyLineEnd);
  return /^\s+#/.test(rest) ? rest : "";
}

/** The comment lines directly above a key that have its indentation. */
export function commentsAbove(source: YamlSource, { key }: YamlEntry): string[] {
  const lines = source.text.slice(0, source.startOf(key)).split("\n");
  const indent = lines.pop();
  return lines.slice(lines.findLastIndex((line) => !line.startsWith(`${indent}#`)) + 1);
}

export function removeCommentsAbove(source: YamlSource, path: FieldPath): YamlSource {
  const entry = source.require(path);
  const end = source.lineStart(source.startOf(entry.key));
  const length = commentsAbove(source, entry).reduce((sum, line) => sum + line.length + 1, 0);
  return source.splice(end - length, end, "");
}

/** A comment on the key's line is kept on its own line, unless the caller has moved it. */
export function removeKey(source: YamlSource, path: FieldPath, keepsComment = true): YamlSource {
  const entry = source.require(path);
  const entries = entriesOf(entry.parent);
  const [previous, next] = [entries[entry.index - 1], entries[entry.index + 1]];
  const [start, end] = [source.startOf(entry.key), source.endOfEntry(entry)];
  if (entry.parent.flow) return removeFromFlow(source, entry);
  // An empty map needs `{}`: otherwise it is null, and null in a patch deletes the field.
  if (!previous && !next) return source.splice(start, end, "{}");
  const comment = keepsComment ? commentOf(source, entry).trimStart() : "";
  if (comment) return source.splice(start, source.lineEnd(end), comment);
  const followsDash = source.text.slice(source.lineStart(start), start).trim() !== "";
  if (followsDash) return source.splice(start, end + source.text.slice(end).search(/\S/), "");
  const [lineStart, lineEnd] = [source.lineStart(start), source.lineEnd(end)];
  const followsBlock = source.endsInBlock(previous?.node);
  if (lineStart > 0 && !followsBlock) return source.splice(lineStart - 1, lineEnd, "");
  // A block must keep its last newline, and must not gain the blank lines that follow the removed key.
  const blankLines = /^(?: *\n)*/.exec(source.text.slice(lineEnd))?.[0] ?? "";
  return source.splice(lineStart, lineEnd + blankLines.length, "");
}

/** Adds items, given as unindented lines, to a block list. */
export function insertItemLines(
  source: YamlSource,
  path: FieldPath,
  index: number,
  lines: readonly string[],
): YamlSource {
  const entry = source.require(path);
  const list = source.resolve(entry.node);
  if (list !== entry.node) throw new CannotFix(`${formatPath(path)} is an alias of a list that is used elsewhere too`);
  const previous = isSeq(list) ? entriesOf(list)[index - 1] : undefined;
  const column = isSeq(list) ? source.columnOf(list) : source.columnOf(entry.key) + 2;
  return insertLinesAfter(
    source,
    previous ? source.endOfEntry(previous) : source.afterColon(entry),
    shifted(lines, column),
  );
}

export function isBlockList(source: YamlSource, path: FieldPath): boolean {
  const list = source.nodeAt(path);
  return isSeq(list) && !list.flow;
}

/** Adds an item to a list, which may be missing or empty. A string is quoted as its neighbours are. */
export function insertItem(source: YamlSource, path: FieldPath, index: number, value: Json): YamlSource {
  const entry = source.find(path);
  if (!entry) return addKey(source, path.slice(0, -1), String(path.at(-1)), [value]);
  const list = source.nodeAt(path);
  const neighbour = isSeq(list) ? entriesOf(list)[0] : undefined;
  if (isSeq(list) && list.flow) return insertInFlow(source, list, index, flowYaml(value, neighbour));
  if (!isSeq(list) && valueAt(source.value, ...path) !== null) throw new CannotFix(`${formatPath(path)} is not a list`);
  if (isScalar(list) && source.writtenAs(list) !== "")
    return source.splice(source.startOf(entry.node), source.endOf(entry.node), JSON.stringify([value]));
  const text = typeof value === "string" ? `- ${scalarLike(neighbour?.node, value, false)}` : blockYaml([value]);
  return insertItemLines(source, path, index, text.split("\n"));
}
