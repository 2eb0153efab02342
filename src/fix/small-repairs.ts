import { groupBy } from "../core/collections.js";
import { formatPath, listAt, stringsAt, valueAt } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import type { Sighting } from "../findings/merge.js";
import { originOf } from "../findings/origin.js";
import type { Tree } from "../git/tree.js";
import type { Repair } from "../plan/repair.js";
import { type Place, textOf } from "../sources/place.js";
import { type Attempt, CannotFix, type Edit, isRefusal, orRefusal, type Refusal, STAGE } from "./attempt.js";
import { writtenAt } from "./migration/usage.js";
import { insertItem, setField } from "./yaml/collections.js";
import { editDocument, quotedLike } from "./yaml/scalars.js";
import { Source } from "./yaml/source.js";

type Of<Kind extends Repair["kind"]> = Extract<Repair, { kind: Kind }>;

/** Findings that want the same spot of a file must want the same value there. */
interface Wish {
  readonly spot: string;
  readonly value: string;
  readonly summary: string;
  readonly edit: Edit;
}

const ELSEWHERE = "it is not written in the working tree";

function replaceScalar({ file, line, column, width }: Place, value: string, summary: string, tree: Tree): Wish {
  const path = file.repoPath;
  if (path === undefined || textOf(tree.files.get(path)) !== textOf(file)) throw new CannotFix(ELSEWHERE);
  if (width === 0) throw new CannotFix("the value is not written on one line");
  const start = [...textOf(file).split("\n", line - 1), ""].join("\n").length + column - 1;
  const apply = (text: string): string => {
    const isInFlow = /^\s*[,\]}]/.test(text.slice(start + width).split("\n", 1)[0] ?? "");
    return text.slice(0, start) + quotedLike(text.charAt(start), value, isInFlow) + text.slice(start + width);
  };
  return {
    spot: `${path}:${start}`,
    value,
    summary,
    edit: { file: path, stage: STAGE.byPosition, rank: start, apply },
  };
}

function setTextField({ object, path, value }: Of<"set-field">, tree: Tree): Wish {
  const summary = `set ${formatPath(path)} of ${describeObject(object)} to ${value}`;
  const written = writtenAt(object, tree);
  const built = "built" in object.provenance ? valueAt(object.provenance.built.body, ...path) : undefined;
  const isPatched = built !== undefined && built !== valueAt(written?.object.body, ...path);
  const { file, field } = (isPatched && originOf(object, path)) || {};
  if (file && field?.depth === path.length)
    return replaceScalar({ file, ...field.value, width: field.valueWidth }, value, summary, tree);
  if (!written) throw new CannotFix(ELSEWHERE);
  const apply = (text: string): string =>
    editDocument(text, { ...written, hosts: [] }, (source) => setField(source, [...written.path, ...path], value));
  return { spot: `${written.id}${path}`, value, summary, edit: { file: written.file, stage: STAGE.byPath, apply } };
}

function listResource({ kustomizationFile: file, entry }: Of<"list-resource">): Wish {
  const apply = (text: string): string => {
    const source = new Source(text);
    const listed = stringsAt(source.value, "resources");
    const bare = (path: string): string => path.replace(/^\.\//, "");
    if (listed.some((each) => bare(each) === bare(entry))) return text;
    const item = listed.length > 0 && listed.every((each) => each.startsWith("./")) ? `./${bare(entry)}` : entry;
    const isSorted =
      listed.length > 1 && listed.every((each, index) => index === 0 || (listed[index - 1] ?? "") <= each);
    const index = isSorted ? listed.filter((each) => each < item).length : listAt(source.value, "resources").length;
    return insertItem(source, ["resources"], index, item).text;
  };
  const summary = `list ${entry} in ${file}`;
  return { spot: `${file}:${entry}`, value: entry, summary, edit: { file, stage: STAGE.byPath, apply } };
}

function wishOf({ repair }: Sighting, tree: Tree): Wish {
  if (repair?.kind === "set-field") return setTextField(repair, tree);
  if (repair?.kind === "list-resource") return listResource(repair);
  if (repair?.kind !== "replace-scalar") throw new Error(`${repair?.kind} is not a small repair`);
  const { place, value } = repair;
  const old = textOf(place.file)
    .split("\n")
    [place.line - 1]?.slice(place.column - 1, place.column - 1 + place.width);
  return replaceScalar(place, value, `change ${old} to ${value} on line ${place.line}`, tree);
}

/** The repairs that are one edit each. */
export function planSmallRepairs(sightings: readonly Sighting[], tree: Tree): (Attempt | Refusal)[] {
  const wishes = sightings.map((sighting) => orRefusal([sighting], () => ({ ...wishOf(sighting, tree), sighting })));
  const bySpot = groupBy(
    wishes.flatMap((each) => (isRefusal(each) ? [] : [each])),
    ({ spot }) => spot,
  );
  const planned = [...bySpot.values()].map((group): Attempt | Refusal => {
    const [{ summary, edit, value }] = group;
    const own = group.map(({ sighting }) => sighting);
    return group.every((each) => each.value === value)
      ? { summary, sightings: own, edits: [edit] }
      : { sightings: own, reason: `the objects that are built from ${edit.file} need different values there` };
  });
  return [...wishes.filter(isRefusal), ...planned];
}
