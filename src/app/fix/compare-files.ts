import { groupBy } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import {
  differingPaths,
  type FieldPath,
  formatPath,
  isObject,
  type Json,
  leavesOf,
  startsWithPath,
  valueAt,
} from "../../lib/json.js";
import { orYamlError, parseYaml } from "../../lib/yaml/parse.js";
import { splitDocuments, YamlError } from "../../lib/yaml/text.js";
import type { Attempt, ProofFailure } from "./attempt.js";
import type { FileField } from "./edit.js";
import type { Address, DocumentField } from "./yaml/scalars.js";

function parsed(text = ""): Json {
  const value = orYamlError(() => parseYaml(text, "go"));
  return value instanceof YamlError ? text : value;
}

/** The fields whose parsed values differ between two versions of a file. Looks inside inline patches too. */
export function changedFields(
  file: string,
  before: string,
  after: string,
  hosts: readonly DocumentField[] = [],
): FileField[] {
  const [oldTexts, newTexts] = [splitDocuments(before), splitDocuments(after)];
  return (oldTexts.length > newTexts.length ? oldTexts : newTexts).flatMap((_, document) => {
    if (oldTexts[document]?.text === newTexts[document]?.text) return [];
    const [old, now] = [parsed(oldTexts[document]?.text), parsed(newTexts[document]?.text)];
    // An ordinary string is not an inline patch.
    if (hosts.length > 0 && typeof old !== "object") return [];
    const field = (path: FieldPath): FileField => ({ file, hosts, document, path });
    return differingPaths(old, now).flatMap((path) => {
      const [a, b] = [valueAt(old, ...path), valueAt(now, ...path)];
      if (a === undefined && isObject(b)) return [...leavesOf(b, path)].map(([leaf]) => field(leaf));
      const inner =
        typeof a === "string" && typeof b === "string" ? changedFields(file, a, b, [...hosts, { document, path }]) : [];
      return inner.length > 0 ? inner : [field(path)];
    });
  });
}

function pathInFile({ hosts, document }: Address, path: FieldPath): FieldPath {
  return [...hosts, { document, path }].flatMap((each) => [each.document, ...each.path]);
}

/** The first part of the proof: once parsed, the files differ only in the fields that the edits name. */
export function compareFiles(before: Tree, after: Tree, attempts: readonly Attempt[]): ProofFailure[] {
  const edits = attempts.flatMap((each) => each.edits);
  return [...groupBy(edits, ({ file }) => file)].flatMap(([file, own]) => {
    const named = own.flatMap((edit) => edit.paths.map((path) => pathInFile(edit, path)));
    const text = textOf(before.files.get(file));
    const other = changedFields(file, text, textOf(after.files.get(file))).find(
      (field) => !named.some((path) => startsWithPath(pathInFile(field, field.path), path)),
    );
    if (!other) return [];
    const name = formatPath([...other.hosts, other].flatMap(({ path }) => path)) || "a whole document";
    const hint = /[\s[{,]\*\w/.test(text) ? ", probably through a YAML alias" : "";
    return [{ reason: `it would also change ${name} in ${file}${hint}; make the edit by hand`, subjects: [file] }];
  });
}
