import type { Resource } from "../../build/declared/model.js";
import { targetSelects } from "../../build/kustomize/patch-target.js";
import { originOf } from "../../build/origins/assignments.js";
import { describeObject } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { type Span, textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { type FieldPath, formatPath, startsWithPath, valueAt } from "../../lib/json.js";
import type { Problem } from "../../plan/problem.js";
import type { Repair } from "../../plan/repair.js";
import { type Attempt, CannotFix, isRefusal, orRefusal, type Refusal } from "./attempt.js";
import { changedFields } from "./compare-files.js";
import { type FileField, setValue } from "./edit.js";
import { listResource } from "./list-resource.js";
import { manifestInTree } from "./migration/usage.js";

/** Repairs with the same `id` edit the same field, so they must agree on its `value`. */
interface SmallRepair extends Omit<Attempt, "problems"> {
  readonly id: string;
  readonly value: string | boolean;
}

const NOT_IN_TREE = "the field is not in a file of the working tree";

/** The field that is written at a line and column, then its aliases. Found by replacing the value and comparing. */
function fieldsAt({ file, line, column, width }: Span, tree: Tree): [FileField, ...FileField[]] {
  const [path, text] = [file.repoPath, textOf(file)];
  if (path === undefined || textOf(tree.files.get(path)) !== text) throw new CannotFix(NOT_IN_TREE);
  const start = [...text.split("\n", line - 1), ""].join("\n").length + column - 1;
  const probed = `${text.slice(0, start)}preflux-probe${text.slice(start + width)}`;
  const [field, ...aliases] = changedFields(path, text, probed);
  if (width === 0 || !field?.path.length) throw new CannotFix("the value is not written on one line");
  return [field, ...aliases];
}

function setFields(
  fields: readonly [FileField, ...FileField[]],
  value: string | boolean,
): Omit<SmallRepair, "summary"> {
  const [{ file, hosts, document, path }] = fields;
  return {
    id: JSON.stringify([file, hosts, document, path]),
    value,
    edits: fields.map((each) => setValue(each, value)),
  };
}

function setObjectField({ object, path, value }: Extract<Repair, { kind: "set-field" }>, tree: Tree): SmallRepair {
  const manifest = manifestInTree(object, tree);
  const built = "built" in object.provenance ? valueAt(object.provenance.built.body, ...path) : undefined;
  const isPatched = built !== undefined && built !== valueAt(manifest?.object.body, ...path);
  const { file, field } = (isPatched && originOf(object, path)) || {};
  const inManifest = manifest && { ...manifest, hosts: [], path: [...manifest.path, ...path] };
  const target =
    file && field?.depth === path.length
      ? fieldsAt({ file, ...field.value, width: field.valueWidth }, tree)[0]
      : inManifest;
  if (!target) throw new CannotFix(NOT_IN_TREE);
  // The field changes in every object that is built from the manifest, and in a ResourceSet that holds the manifest.
  const mayChange = (other: Resource, changed: FieldPath): boolean => {
    const own = manifestInTree(other, tree);
    if (changed.length === 0) return false;
    return own && inManifest && own.file === inManifest.file && own.document === inManifest.document
      ? startsWithPath(inManifest.path, [...own.path, ...changed])
      : other.key === object.key && startsWithPath(path, changed);
  };
  return {
    ...setFields([target], value),
    summary: `set ${formatPath(path)} of ${describeObject(object)} to ${value}`,
    mayChange,
  };
}

function setPatchVersion(
  { span, target, value }: Extract<Repair, { kind: "set-patch-version" }>,
  tree: Tree,
): SmallRepair {
  const [field, ...aliases] = fieldsAt(span, tree);
  const otherTargets = aliases.filter(({ path }) => path.at(-2) === "target");
  // The patch starts to apply. Its target sees an object as it is before a namespace or a name prefix is added.
  const selector = { ...target, version: value, namespace: "" };
  return {
    ...setFields([field, ...otherTargets], value),
    summary: `change ${target.version} to ${value} on line ${span.line}`,
    mayChange: (object) =>
      [object, manifestInTree(object, tree)?.object ?? object].some((form) => targetSelects(selector, form)),
  };
}

function planOne({ repair }: Problem, tree: Tree): SmallRepair {
  if (repair?.kind === "set-field") return setObjectField(repair, tree);
  if (repair?.kind === "set-patch-version") return setPatchVersion(repair, tree);
  if (repair?.kind !== "list-resource") throw new Error(`${repair?.kind} is not a small repair`);
  const { kustomizationFile, entry } = repair;
  return { ...listResource(kustomizationFile, entry, tree), id: `${kustomizationFile}:${entry}`, value: entry };
}

/** Plans the repairs that need one edit each. */
export function planSmallRepairs(all: readonly Problem[], tree: Tree): (Attempt | Refusal)[] {
  const repairs = all.map((problem) => orRefusal([problem], () => ({ ...planOne(problem, tree), problem })));
  const byField = groupBy(
    repairs.flatMap((each) => (isRefusal(each) ? [] : [each])),
    ({ id }) => id,
  );
  const planned = [...byField.values()].map((group): Attempt | Refusal => {
    const [{ summary, edits }] = group;
    const problems = group.map(({ problem }) => problem);
    if (unique(group.map(({ value }) => value)).length > 1)
      return {
        problems,
        reason: `the objects that are built from ${edits[0]?.file} need different values for the field`,
      };
    return {
      summary,
      problems,
      edits,
      mayChange: (object, path) => group.some((each) => each.mayChange?.(object, path)),
    };
  });
  return [...repairs.filter(isRefusal), ...planned];
}
