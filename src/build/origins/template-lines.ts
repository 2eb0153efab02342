// A template is not YAML until it is rendered, so a field is found in it by keys and indentation.

import type { KubeObject } from "../../flux/kube-object.js";
import { type FieldPath, stringAt } from "../../lib/json.js";

/** A line that starts with a key or a list item. `- name: a` gives two of these. */
interface Entry {
  readonly line: number;
  readonly depth: number;
  /** Undefined for a list item. */
  readonly key: string | undefined;
  readonly value: string;
}

function entriesOf(lines: readonly string[]): Entry[] {
  return lines.flatMap((text, line) => {
    const [, indent = "", dash = "", key, value = ""] =
      /^( *)(- +)?(?:["']?([\w./-]+)["']?:(?: +(.*))?$)?/.exec(text.trimEnd()) ?? [];
    // An item may stand at the indentation of its list's key, and still be inside it.
    const item = dash ? [{ line, depth: indent.length + 0.5, key: undefined, value: "" }] : [];
    return [
      ...item,
      ...(key ? [{ line, depth: indent.length + dash.length, key, value: value.replace(/["']/g, "") }] : []),
    ];
  });
}

/** The entries below `entries[index]`. */
function inside(entries: readonly Entry[], index: number): Entry[] {
  const rest = entries.slice(index + 1);
  const end = rest.findIndex(({ depth }) => depth <= (entries[index]?.depth ?? 0));
  return end < 0 ? rest : rest.slice(0, end);
}

/** Loops and conditions move items, so one is looked for by its name before its position. */
function indexOfItem(entries: readonly Entry[], position: number, name: string | undefined): number {
  const items = entries.flatMap(({ key, depth }, index) => (!key && depth === entries[0]?.depth ? [index] : []));
  const hasName = (item: number): boolean => {
    const fields = inside(entries, item);
    return fields.some(({ key, value, depth }) => key === "name" && value === name && depth === fields[0]?.depth);
  };
  return [...items.slice(position), ...items].find(hasName) ?? items[position] ?? items.at(-1) ?? -1;
}

/** The entries of the template's document for this kind and name, as far as the text shows those. */
function documentOf(lines: readonly string[], { kind, name }: KubeObject): Entry[] {
  const starts = [0, ...lines.flatMap((text, line) => (text.startsWith("---") ? [line] : []))];
  const all = entriesOf(lines);
  const documents = starts.map((start, index) =>
    all.filter(({ line }) => line >= start && line < (starts[index + 1] ?? Infinity)),
  );
  const ofKind = documents.filter((entries) => entries.some(({ key, value }) => key === "kind" && value === kind));
  return ofKind.find((entries) => entries.find(({ key }) => key === "name")?.value === name) ?? ofKind[0] ?? all;
}

/** The index of the line that writes the field or, if a helper or a value brings it, the nearest field around it. */
export function lineInTemplate(lines: readonly string[], object: KubeObject, path: FieldPath): number {
  let entries = documentOf(lines, object);
  let line = entries[0]?.line ?? 0;
  for (const [index, step] of path.entries()) {
    const depth = entries.reduce((least, entry) => Math.min(least, entry.depth), Infinity);
    const found =
      typeof step === "number"
        ? indexOfItem(entries, step, stringAt(object.body, ...path.slice(0, index + 1), "name"))
        : entries.findIndex((entry) => entry.key === step && entry.depth === depth);
    if (found < 0) break;
    line = entries[found]?.line ?? line;
    entries = inside(entries, found);
  }
  return line;
}
