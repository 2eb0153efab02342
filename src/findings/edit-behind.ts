// A finding often shows in a file that the change does not touch. These find the edit that brings it about.
import { type ClusterPair, inputsMark } from "../cluster/fleet.js";
import type { AppliedObject, Cluster } from "../cluster/model.js";
import type { FieldSite } from "../cluster/sites.js";
import { baseName } from "../core/paths.js";
import { changedPaths } from "../git/tree.js";
import { linesOf, type Place } from "../sources/place.js";
import { type Influence, influencesOn } from "./influences.js";
import { editSite, firstEdit, newLines, placeOf } from "./locate.js";
import { originOf } from "./origin.js";

/** The first line of an influence that the other side lacks, comments aside. */
function editIn(influence: Influence, other: Cluster): Place | undefined {
  const written = "object" in influence ? originOf(influence.object, influence.path) : influence;
  if (written?.file.repoPath === undefined) return undefined;
  const { file } = written;
  const [first = 1, last = Infinity] =
    "line" in written ? [written.line, written.line] : [written.field?.key.line, written.field?.lastLine];
  const lines = linesOf(file);
  const line = newLines(other.side.tree.files.get(written.file.repoPath), file).find(
    (each) => each >= first && each <= last && !/^\s*(#|$)/.test(lines[each - 1] ?? ""),
  );
  return line === undefined ? undefined : { file, line, column: 1, width: 0 };
}

/** The edited line that gives a field its value, or that adds or drops its object. It may be a line of the base. */
export function editBehind({ base, head }: ClusterPair, site: FieldSite): Place | undefined {
  if (!base || base === head) return undefined;
  const sides = [
    [head, base],
    [base, head],
  ] as const;
  const pending = new Map([[`${site.object.key} ${site.path}`, site]]);
  for (const field of pending.values()) {
    for (const [cluster, opposite] of sides) {
      const [own, other] = [cluster, opposite].map(({ appliers }) => appliers.get(field.object.applierId));
      if (!own || inputsMark(own) === inputsMark(other)) continue;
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
export function causeOfRemoval(pair: ClusterPair, object: AppliedObject): string | undefined {
  const edit = editBehind(pair, { object, path: ["metadata", "name"] });
  return edit && `${edit.file.repoPath}:${edit.line}`;
}

/** The edit to a build's inputs, if there is just one. Among several, there is no telling which is to blame. */
export function onlyEditTo({ base, head }: ClusterPair, applierId: string): Place | undefined {
  const [old, now] = [base?.appliers.get(applierId), head.appliers.get(applierId)];
  if (!base || !old || !now) return undefined;
  const [before, after] = [base.side.tree, head.side.tree];
  const read = new Set(
    [old.inputs, now.inputs].flatMap((inputs) =>
      (inputs?.request.artifact.tree.entries(inputs.files.keys()) ?? []).map(([, { repoPath }]) => repoPath),
    ),
  );
  const edited = changedPaths(before, after).filter((path) => read.has(path) || baseName(path) === ".sourceignore");
  if (now.manifest && now.manifest.digest !== old.manifest?.digest)
    return edited.length === 0 ? placeOf(editSite(old.manifest, now.manifest, "")) : undefined;
  const [path, ...more] = edited;
  // A patch may be for a Secret, and what to hide is not known of a build that fails.
  const isPatch = now.inputs?.files.get(path ?? "") === "patch";
  return path && more.length === 0 && !isPatch ? firstEdit(before.files.get(path), after.files.get(path)) : undefined;
}
