// The snapshots in a revision.

import { lazy, remember } from "../../lib/collections.js";
import type { Repository } from "../../lib/git/repository.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { countOf } from "../../lib/phrases.js";
import type { Observation } from "./facts.js";
import { isSnapshotPath, SNAPSHOT_DIRECTORY, snapshotParser, snapshotPath } from "./snapshot.js";

const DAY_SECONDS = 24 * 60 * 60;

export interface SnapshotRevision {
  readonly tree: Tree;
  readonly repository: Repository | undefined;
  /** The commit that `tree` is, or starts from. */
  readonly commit: string | undefined;
}

/** The file has no date of its own, so that an unchanged cluster gives the same bytes. */
async function ageOf({ repository, commit }: SnapshotRevision, path: string, file: TreeFile): Promise<string> {
  if (!repository || !commit) return "";
  if ((await repository.treeAt(commit)).files.get(path)?.id !== file.id) return " (not committed yet)";
  const [line = ""] = await repository.ask(["log", "-1", "--format=%ct %cs %P", commit, "--", path]);
  const [seconds, date, parent] = line.split(" ");
  if (!date) return "";
  const age = countOf(Math.max(0, Math.floor((Date.now() / 1000 - Number(seconds)) / DAY_SECONDS)), "day");
  const isCut = !parent && (await repository.isShallow());
  return isCut ? ` (at least ${age} old; the clone's history ends on ${date})` : ` (${age} old, committed on ${date})`;
}

/** Gives the snapshot of a cluster. A file is parsed only when its cluster is asked for. */
export async function committedSnapshots(
  revision: SnapshotRevision,
): Promise<(cluster: string) => Observation | undefined> {
  const { tree } = revision;
  if (!tree.pathsUnder(SNAPSHOT_DIRECTORY).some(isSnapshotPath)) return () => undefined;
  const parse = await snapshotParser();
  const known = new Map<string, Observation | undefined>();
  return (cluster) =>
    remember(known, cluster, () => {
      const path = snapshotPath(cluster);
      const file = tree.files.get(path);
      const source = `the snapshot ${path}`;
      return (
        file && {
          snapshot: parse(file, path),
          source,
          dated: lazy(async () => source + (await ageOf(revision, path, file))),
        }
      );
    });
}
