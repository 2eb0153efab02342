import { isAlias, isCollection, isNode, visit } from "yaml";
import { type FieldPath, type Json, listAt, stringAt, valueAt } from "../../core/json.js";
import { removedFieldsIn, SUCCESSORS } from "../../versions/serving/removed-fields.js";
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
import type { Source } from "../yaml/source.js";

/** Rewrites the fields that a kind has lost, in the object or patch at `root`. */
export function rewriteFields(original: Source, root: FieldPath, kind: string): Source {
  let source = original;
  for (const field of removedFieldsIn(kind, valueAt(original.value, ...root))) {
    const path = [...root, ...field];
    const value = valueAt(source.value, ...path);
    // An anchor may have made two of the fields one.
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

function moveValuesFile(source: Source, path: FieldPath, list: FieldPath): Source {
  const entry = source.require(path);
  const written = source.writtenAs(entry.node);
  if (isBlockList(source, list) && !entry.parent.flow)
    return removeKey(insertItemLines(source, list, 0, [`- ${written}${commentOf(source, entry)}`]), path, false);
  if (source.find(list)) return removeKey(insertItem(source, list, 0, valueAt(source.value, ...path) ?? ""), path);
  const [start, end] = [source.afterColon(entry), source.startOf(entry.node)];
  // What stands between the colon and the value is an anchor or a tag, which belongs to the item.
  const lead = source.text.slice(start, end).trimStart();
  const listed = entry.parent.flow
    ? source.splice(start, source.endOf(entry.node), ` [${lead}${written}]`)
    : source.splice(start, end, `\n${" ".repeat(source.columnOf(entry.key) + 2)}- ${lead}`);
  return renameKey(listed, path, "valuesFiles");
}

function movePatches(original: Source, path: FieldPath, list: FieldPath): Source {
  const isMerge = path.at(-1) === "patchesStrategicMerge";
  const source = listAt(original.value, ...path).reduce<Source>(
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
    items.reduce<Source>((current, item, index) => insertItem(current, list, position + index, item), source),
    path,
  );
}

function linesBelow(source: Source, start: number, end: number): string[] {
  return source.text.slice(source.lineEnd(start) + 1, source.lineEnd(end)).split("\n");
}

/** Whether the text of a field means the same when it stands alone. */
function standsAlone(source: Source, path: FieldPath): boolean {
  const { node } = source.require(path);
  let hasAlias = false;
  if (isNode(node)) {
    visit(node, (_key, each) => {
      hasAlias ||= isAlias(each);
    });
  }
  return isCollection(node) && !node.flow && !hasAlias;
}

function quoteMergePatch(source: Source, path: FieldPath): Source {
  const { node, parent } = source.require(path);
  const value: Json = valueAt(source.value, ...path) ?? {};
  const [start, end] = [source.startOf(node), source.endOf(node)];
  if (parent.flow) return source.splice(start, end, `{"patch": ${JSON.stringify(JSON.stringify(value))}}`);
  const column = source.columnOf(node);
  const lines = standsAlone(source, path)
    ? shifted(`${" ".repeat(column)}${source.writtenAs(node)}`.split("\n"), 2, column + 2)
    : shifted(blockYaml(value).split("\n"), column + 2);
  return source.splice(start, end, `patch: |${lines.at(-1) === "" ? "+" : ""}\n${lines.join("\n")}`);
}

function quoteOperations(source: Source, item: FieldPath): Source {
  const path = [...item, "patch"];
  const entry = source.require(path);
  const [start, end] = [source.afterColon(entry), source.endOfEntry(entry)];
  if (!standsAlone(source, path)) {
    // Kustomize reads a patch that starts with a bracket as strict JSON.
    const json = JSON.stringify(valueAt(source.value, ...path));
    return source.splice(
      start,
      end,
      ` ${entry.parent.flow ? JSON.stringify(json) : `'${json.replaceAll("'", "''")}'`}`,
    );
  }
  const written = source.columnOf(entry.node);
  const column = written > source.columnOf(entry.key) ? written : written + 2;
  const lines = shifted(linesBelow(source, start, end), column - written, column);
  // The first line of a block sets its indentation, even if it is a comment.
  const first = lines.findIndex((line) => line.trim() !== "");
  const body = lines.map((line, index) => (index === first ? " ".repeat(column) + line.trimStart() : line));
  return source.splice(start, source.lineEnd(end), ` |${commentOf(source, entry)}\n${body.join("\n")}`);
}
