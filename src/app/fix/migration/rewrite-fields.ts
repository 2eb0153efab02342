import { isAlias, isCollection, visit } from "yaml";
import { removedFieldsIn, SUCCESSORS } from "../../../flux/api/serving/removed-fields.js";
import { type FieldPath, type Json, listAt, stringAt, valueAt } from "../../../lib/json.js";
import { shifted } from "../lines.js";
import {
  commentOf,
  commentsAbove,
  insertItem,
  insertItemLines,
  isBlockList,
  removeCommentsAbove,
  removeKey,
  renameKey,
} from "../yaml/collections.js";
import { blockYaml } from "../yaml/scalars.js";
import type { YamlSource } from "../yaml/source.js";

/** Rewrites the fields that were removed from a kind, in the object or patch at `root`. */
export function rewriteFields(original: YamlSource, root: FieldPath, kind: string): YamlSource {
  let source = original;
  for (const field of removedFieldsIn(kind, valueAt(original.value, ...root))) {
    const path = [...root, ...field];
    const value = valueAt(source.value, ...path);
    // The field may be an alias of one that is already rewritten.
    if (value === undefined) continue;
    const name = SUCCESSORS.get(path.at(-1));
    const successor = [...path.slice(0, -1), name ?? ""];
    if (!name || !value || (Array.isArray(value) && value.length === 0)) source = removeKey(source, path);
    else {
      const isBlank = source.find(successor) && listAt(source.value, ...successor).length === 0;
      if (isBlank) source = removeKey(source, successor);
      source = (name === "valuesFiles" ? moveValuesFile : movePatches)(source, path, successor);
    }
  }
  return source;
}

function moveValuesFile(source: YamlSource, path: FieldPath, list: FieldPath): YamlSource {
  const entry = source.require(path);
  const written = source.writtenAs(entry.node);
  if (isBlockList(source, list) && !entry.parent.flow)
    return removeKey(insertItemLines(source, list, 0, [`- ${written}${commentOf(source, entry)}`]), path, false);
  if (source.find(list)) return removeKey(insertItem(source, list, 0, valueAt(source.value, ...path) ?? ""), path);
  const [start, end] = [source.afterColon(entry), source.startOf(entry.node)];
  // An anchor or a tag between the colon and the value belongs to the new item.
  const lead = source.text.slice(start, end).trimStart();
  const listed = entry.parent.flow
    ? source.splice(start, source.endOf(entry.node), ` [${lead}${written}]`)
    : source.splice(start, end, `\n${" ".repeat(source.columnOf(entry.key) + 2)}- ${lead}`);
  return renameKey(listed, path, "valuesFiles");
}

function movePatches(original: YamlSource, path: FieldPath, list: FieldPath): YamlSource {
  const isMerge = path.at(-1) === "patchesStrategicMerge";
  const source = listAt(original.value, ...path).reduce<YamlSource>(
    (current, item, index) =>
      stringAt(item, "patch") === undefined
        ? (isMerge ? quoteMergePatch : quoteOperations)(current, [...path, index])
        : current,
    original,
  );
  if (!source.find(list)) return renameKey(source, path, "patches");
  // Kustomize runs merge patches, then `patches`, then JSON patches.
  const position = isMerge ? 0 : listAt(source.value, ...list).length;
  const entry = source.require(path);
  if (isBlockList(source, path) && isBlockList(source, list) && !isAlias(entry.node)) {
    const lines = linesBelow(source, source.afterColon(entry), source.endOfEntry(entry));
    const heading = commentsAbove(source, entry).map((line) => line.trimStart());
    const items = [...heading, ...shifted(lines, -source.columnOf(entry.node))];
    return removeKey(removeCommentsAbove(insertItemLines(source, list, position, items), path), path);
  }
  const items = listAt(source.value, ...path);
  return removeKey(
    items.reduce<YamlSource>((current, item, index) => insertItem(current, list, position + index, item), source),
    path,
  );
}

function linesBelow(source: YamlSource, start: number, end: number): string[] {
  return source.text.slice(source.lineEnd(start) + 1, source.lineEnd(end)).split("\n");
}

/** Whether a field's text can be copied into a string as it is: a block collection with no aliases. */
function isSelfContained(source: YamlSource, path: FieldPath): boolean {
  const { node } = source.require(path);
  let hasAlias = false;
  visit(node ?? null, (_key, each) => {
    hasAlias ||= isAlias(each);
  });
  return isCollection(node) && !node.flow && !hasAlias;
}

function quoteMergePatch(source: YamlSource, path: FieldPath): YamlSource {
  const { node, parent } = source.require(path);
  const value: Json = valueAt(source.value, ...path) ?? {};
  const [start, end] = [source.startOf(node), source.endOf(node)];
  if (parent.flow) return source.splice(start, end, `{"patch": ${JSON.stringify(JSON.stringify(value))}}`);
  const column = source.columnOf(node);
  const lines = isSelfContained(source, path)
    ? shifted(`${" ".repeat(column)}${source.writtenAs(node)}`.split("\n"), 2, column + 2)
    : shifted(blockYaml(value).split("\n"), column + 2);
  return source.splice(start, end, `patch: |${lines.at(-1) === "" ? "+" : ""}\n${lines.join("\n")}`);
}

function quoteOperations(source: YamlSource, item: FieldPath): YamlSource {
  const path = [...item, "patch"];
  const entry = source.require(path);
  const [start, end] = [source.afterColon(entry), source.endOfEntry(entry)];
  if (!isSelfContained(source, path)) {
    // Kustomize reads a patch that starts with a bracket as strict JSON.
    const json = JSON.stringify(valueAt(source.value, ...path));
    const quoted = entry.parent.flow ? JSON.stringify(json) : `'${json.replaceAll("'", "''")}'`;
    return source.splice(start, end, ` ${quoted}`);
  }
  const written = source.columnOf(entry.node);
  const column = written > source.columnOf(entry.key) ? written : written + 2;
  const lines = shifted(linesBelow(source, start, end), column - written, column);
  // The first line of a block sets its indentation, even if it is a comment.
  const first = lines.findIndex((line) => line.trim() !== "");
  const body = lines.map((line, index) => (index === first ? " ".repeat(column) + line.trimStart() : line));
  return source.splice(start, source.lineEnd(end), ` |${commentOf(source, entry)}\n${body.join("\n")}`);
}
