import { diffArrays } from "diff";
import { remember } from "../../lib/collections.js";
import { linesOf, type Span, spanOfField, startOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { differingPaths, type FieldPath, stringAt, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { plainEntriesOf } from "../declared/config-data.js";
import type { FieldRef, ProblemLocation } from "../declared/locations.js";
import { originFileOf, type Resource } from "../declared/model.js";
import { originOf } from "./assignments.js";
import { type Origin, within } from "./origin.js";
import { lineInTemplate } from "./template-lines.js";

export function spanOfOrigin({ file, field }: Origin, part?: "key" | "value"): Span {
  return field ? spanOfField(file, field, part) : startOf(file);
}

function spanInside(origin: Origin, { object, path, inside }: FieldRef): Span | undefined {
  const { file, field } = origin;
  if (!inside) return undefined;
  if ("text" in inside) {
    const first = field?.value.line ?? 1;
    const lines = linesOf(file).slice(first - 1, field?.lastLine);
    const index = lines.findIndex((line) => line.includes(inside.text));
    return index < 0
      ? undefined
      : { file, line: first + index, column: (lines[index]?.indexOf(inside.text) ?? 0) + 1, width: inside.text.length };
  }
  if ("line" in inside)
    return !field || field.style === "block"
      ? { file, line: (field?.value.line ?? 0) + inside.line, column: 1, width: 0 }
      : undefined;
  const content =
    plainEntriesOf(object).find((entry) => entry.path.join() === path.join())?.text ?? stringAt(object.body, ...path);
  const [document] = readableDocuments(content ?? "", "go");
  return document && spanOfOrigin(within(origin, document.field(inside.path)));
}

/** The line of a chart's template that is nearest to the field. Undefined for a remote chart. */
export function spanInTemplate(object: Resource, path: FieldPath): Span | undefined {
  const file = originFileOf(object);
  if (file?.repoPath === undefined) return undefined;
  const lines = linesOf(file);
  const index = lineInTemplate(lines, object, path);
  return { file, line: index + 1, column: Math.max(0, lines[index]?.search(/\S/) ?? 0) + 1, width: 0 };
}

/** Points at a field. For a chart's object that is its template, if in Git, and the line that selects the chart. */
export function fieldLocations(object: Resource, path: FieldPath, label = ""): ProblemLocation[] {
  const { provenance } = object;
  if (!("release" in provenance)) return [{ object, path, label }];
  const span = spanInTemplate(object, path);
  return [...(span ? [{ span, label }] : []), { ...provenance.selectedAt, label: "rendered for this release" }];
}

/** The line that a location refers to. If its file is not in this repository, the Kustomization that applies it. */
export function spanOf(location: ProblemLocation): Span | undefined {
  if ("span" in location) return location.span.file.repoPath === undefined ? undefined : location.span;
  const { provenance } = location.object;
  if ("release" in provenance)
    return spanInTemplate(location.object, location.path) ?? spanOf({ ...provenance.selectedAt, label: "" });
  const origin = originOf(location.object, location.path);
  if (origin?.file.repoPath !== undefined) return spanInside(origin, location) ?? spanOfOrigin(origin, location.part);
  const parent = "template" in provenance ? provenance.template : provenance.kustomization;
  return parent && spanOf({ object: parent, path: ["spec", "sourceRef", "name"], label: "" });
}

/** The first field that an edit to an object changes. */
export function editLocation(before: Resource | undefined, after: Resource, label: string): ProblemLocation {
  const paths = before ? differingPaths(before.body, after.body) : [];
  const path = paths.find((each) => valueAt(after.body, ...each) !== undefined) ?? paths[0] ?? ["metadata", "name"];
  return { object: after, path, label };
}

interface LineChanges {
  readonly added: readonly number[];
  /** The added lines, and the line after each removal, in order. */
  readonly edited: ReadonlySet<number>;
}

function compareLines(before: TreeFile | undefined, after: TreeFile): LineChanges {
  if (before?.id === after.id) return { added: [], edited: new Set() };
  const lines = [...linesOf(after)];
  const allNew = [{ added: true, removed: false, count: lines.length }];
  const parts = (before && diffArrays([...linesOf(before)], lines, { maxEditLength: 2000 })) ?? allNew;
  const added: number[] = [];
  const afterRemoval: number[] = [];
  let line = 1;
  for (const [index, part] of parts.entries()) {
    if (part.added) for (let offset = 0; offset < part.count; offset++) added.push(line + offset);
    if (part.removed && !parts[index + 1]?.added) afterRemoval.push(Math.max(1, Math.min(line, lines.length - 1)));
    if (!part.removed) line += part.count;
  }
  return { added, edited: new Set([...added, ...afterRemoval].sort((a, b) => a - b)) };
}

const compared = new WeakMap<TreeFile, Map<string | undefined, LineChanges>>();

function lineChanges(before: TreeFile | undefined, after: TreeFile): LineChanges {
  const byBefore = remember(compared, after, () => new Map<string | undefined, LineChanges>());
  return remember(byBefore, before?.id, () => compareLines(before, after));
}

/** The lines of `after` that `before` lacks. */
export function newLines(before: TreeFile | undefined, after: TreeFile): readonly number[] {
  return lineChanges(before, after).added;
}

/** The lines of `after` that are new, or that follow removed ones. */
function editedLines(before: TreeFile | undefined, after: TreeFile): number[] {
  return [...lineChanges(before, after).edited];
}

export function isEditedLine(before: TreeFile | undefined, after: TreeFile, line: number): boolean {
  return lineChanges(before, after).edited.has(line);
}

/** The first edited line of a file that is not a comment. The column is the value's, if only that changed. */
export function firstEdit(before: TreeFile | undefined, after: TreeFile | undefined): Span | undefined {
  if (!after) return before && startOf(before);
  const lines = linesOf(after);
  const edited = editedLines(before, after);
  const isProse = /\.md$/.test(after.repoPath ?? "");
  const line =
    edited.find((each) => isProse || !/^\s*(#|\{\{-? *\/\*|$)/.test(lines[each - 1] ?? "")) ?? edited[0] ?? 1;
  const key = /^\s*(- )?[\w./"'-]+: +(?=\S)/.exec(lines[line - 1] ?? "")?.[0];
  const isValueEdit = key !== undefined && textOf(before).includes(key);
  return { file: after, line, column: isValueEdit ? key.length + 1 : 1, width: 0 };
}
