import { originFileOf } from "../../build/declared/model.js";
import { hasCiphertext } from "../../flux/kube-object.js";
import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { leavesOf, listAt, objectAt, stringsAt, valueAt } from "../../lib/json.js";
import { childPath, parentOf } from "../../lib/paths.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { type Attempt, CannotFix } from "./attempt.js";
import { fieldIn, STAGE } from "./edit.js";
import { secretPathsIn } from "./patch.js";
import { insertItem } from "./yaml/collections.js";
import { YamlSource } from "./yaml/source.js";

const bare = (path: string): string => path.replace(/^\.\//, "");

function isNamedInComment(text: string, entry: string): boolean {
  const words = (text.match(/(?<!\S)#.*/g) ?? []).flatMap((comment) => comment.split(/[\s#"'`,:;()[\]]+/));
  return words.some((word) => bare(word.replace(/^-|\.$/g, "")) === entry);
}

/** A value that is only a `${VARIABLE}` is not a secret. */
function hasPlainSecret(text: string): boolean {
  return readableDocuments(text, "go")
    .flatMap(({ value }) => secretPathsIn(value).flatMap((path) => [...leavesOf(valueAt(value, ...path) ?? null)]))
    .some(
      ([, leaf]) =>
        leaf && typeof leaf !== "object" && !hasCiphertext(String(leaf)) && !/^\$\{\w+\}$/.test(String(leaf)),
    );
}

/** Keeps a sorted list sorted, and uses `./` if every other entry does. */
function addEntry(source: YamlSource, key: string, entry: string): YamlSource {
  const listed = stringsAt(source.value, key);
  if (listed.some((each) => bare(each) === entry)) return source;
  const item = listed.length > 0 && listed.every((each) => each.startsWith("./")) ? `./${entry}` : entry;
  const isSorted = listed.length > 1 && listed.every((each, index) => (listed[index - 1] ?? "") <= each);
  const index = isSorted ? listed.filter((each) => each < item).length : listAt(source.value, key).length;
  return insertItem(source, [key], index, item);
}

/** Adds a manifest to the `resources` of the kustomization file in its directory. Throws `CannotFix`. */
export function listResource(file: string, entry: string, tree: Tree): Omit<Attempt, "problems"> {
  const [text, manifest] = [textOf(tree.files.get(file)), childPath(parentOf(file), entry)];
  if (isNamedInComment(text, entry))
    throw new CannotFix(
      `a comment in ${file} names ${entry}, so it may be left out on purpose; if not, list it by hand`,
    );
  if (hasPlainSecret(textOf(tree.files.get(manifest))))
    throw new CannotFix(`${manifest} holds a Secret in plain text, which should not be committed; encrypt it first`);
  // Kustomize ignores the case of keys. Of two spellings, it uses the one that sorts last.
  const keys = Object.keys(objectAt(new YamlSource(text).value) ?? {}).sort();
  const key = keys.findLast((each) => each.toLowerCase() === "resources") ?? "resources";
  return {
    summary: `list ${entry} in ${file}`,
    edits: [
      { ...fieldIn(file), paths: [[key]], stage: STAGE.setsValue, apply: (source) => addEntry(source, key, entry) },
    ],
    mayChange: (object, path) => path.length === 0 && originFileOf(object)?.repoPath === manifest,
  };
}
