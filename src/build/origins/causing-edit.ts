// A finding often shows in a file that the change does not touch. These find the edit that brings it about.

import { linesOf, type Span } from "../../lib/files/span.js";
import { changedPaths } from "../../lib/git/tree.js";
import { baseName } from "../../lib/paths.js";
import type { FieldRef } from "../declared/locations.js";
import type { Declared, Resource } from "../declared/model.js";
import { type ClusterPair, inputsHash } from "../fleet.js";
import { type Influence, influencesOn } from "./influences.js";
import { editLocation, firstEdit, newLines, spanOf } from "./locate.js";
import { originOf } from "./origin.js";

/** The first line of an influence that the other side lacks, comments aside. */
function editIn(influence: Influence, other: Declared): Span | undefined {
  const written = "object" in influence ? originOf(influence.object, influence.path) : influence;
  if (written?.file.repoPath === undefined) return undefined;
  const { file } = written;
  const [first = 1, last = Infinity] =
    "line" in written ? [written.line, written.line] : [written.field?.key.line, written.field?.lastLine];
  const lines = linesOf(file);
  const line = newLines(other.revision.tree.files.get(written.file.repoPath), file).find(
    (each) => each >= first && each <= last && !/^\s*(#|$)/.test(lines[each - 1] ?? ""),
  );
  return line === undefined ? undefined : { file, line, column: 1, width: 0 };
}

/** The edited line that gives a field its value, or that adds or drops its object. It may be a line of the base. */
export function editBehind({ base, head }: ClusterPair, location: FieldRef): Span | undefined {
  if (!base || base === head) return undefined;
  const sides = [
    [head, base],
    [base, head],
  ] as const;
  const pending = new Map([[`${location.object.key} ${location.path}`, location]]);
  for (const field of pending.values()) {
    for (const [declared, opposite] of sides) {
      const [own, other] = [declared, opposite].map(({ owners }) => owners.get(field.object.ownerId));
      if (!own || inputsHash(own) === inputsHash(other)) continue;
      for (const influence of influencesOn(field, own, other)) {
        const edit = editIn(influence, opposite);
        if (edit) return edit;
        if ("object" in influence) pending.set(`${influence.object.key} ${influence.path}`, influence);
      }
    }
  }
  return undefined;
}

/** The same for all the objects that one edit drops or renames, such as an entry taken out of `resources`. */
export function causeOfRemoval(pair: ClusterPair, object: Resource): string | undefined {
  const edit = editBehind(pair, { object, path: ["metadata", "name"] });
  return edit && `${edit.file.repoPath}:${edit.line}`;
}

/** The edit to a build's inputs, if there is just one. Among several, there is no telling which is to blame. */
export function onlyEditTo({ base, head }: ClusterPair, ownerId: string): Span | undefined {
  const [old, now] = [base?.owners.get(ownerId), head.owners.get(ownerId)];
  if (!base || !old || !now) return undefined;
  const [before, after] = [base.revision.tree, head.revision.tree];
  const read = new Set(
    [old.inputs, now.inputs].flatMap((inputs) =>
      (inputs?.request.artifact.tree.entries(inputs.files.keys()) ?? []).map(([, { repoPath }]) => repoPath),
    ),
  );
  const edited = changedPaths(before, after).filter((path) => read.has(path) || baseName(path) === ".sourceignore");
  if (now.manifest && now.manifest.hash !== old.manifest?.hash)
    return edited.length === 0 ? spanOf(editLocation(old.manifest, now.manifest, "")) : undefined;
  const [path, ...more] = edited;
  // A patch may be for a Secret, and what to hide is not known of a build that fails.
  const isPatch = now.inputs?.files.get(path ?? "") === "patch";
  return path && more.length === 0 && !isPatch ? firstEdit(before.files.get(path), after.files.get(path)) : undefined;
}
