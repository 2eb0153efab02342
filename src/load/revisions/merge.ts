// Merges in memory, because the head may be the working tree and the repository is never written to.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PrefluxError } from "../../lib/errors.js";
import type { Repository } from "../../lib/git/repository.js";
import { changedPaths, contentOf, memoryFile, OversizedFile, Tree, type TreeFile } from "../../lib/git/tree.js";
import { withCore } from "../../lib/host/process.js";
import { temporarySpaceError, withScratch } from "../../lib/host/scratch.js";
import type { CommitTree } from "./revisions.js";

export interface Merge {
  /** Of use only if there are no conflicts. */
  readonly tree: Tree;
  readonly conflicts: readonly string[];
}

/** Merges `head` into `tip`, given their merge base. */
export async function mergeRevisions(
  repository: Repository,
  base: CommitTree,
  tip: CommitTree,
  head: CommitTree,
): Promise<Merge> {
  // If one branch edits a file that the other lacks, the other may have renamed it.
  const editsWhatOtherLacks = (a: CommitTree, b: CommitTree): boolean =>
    changedPaths(base.tree, a.tree).some(
      (path) => base.tree.files.has(path) && a.tree.files.has(path) && !b.tree.files.has(path),
    );
  const renames = [
    ...(editsWhatOtherLacks(head, tip) ? await renamesBetween(repository, base, tip) : []),
    ...(editsWhatOtherLacks(tip, head) ? await renamesBetween(repository, base, head) : []),
  ];
  const [old, theirs, ours] = [renamed(base.tree, renames), renamed(tip.tree, renames), renamed(head.tree, renames)];
  const files = new Map(theirs.files);
  const conflicts: string[] = [];
  await Promise.all(
    changedPaths(old, ours).map(async (path) => {
      const file = await mergeFile(repository, path, old.files.get(path), theirs.files.get(path), ours.files.get(path));
      if (file === "conflict") conflicts.push(path);
      else if (file) files.set(path, file);
      else files.delete(path);
    }),
  );
  return { tree: new Tree(files), conflicts: conflicts.sort() };
}

type Rename = readonly [from: string, to: string];

async function renamesBetween(repository: Repository, before: CommitTree, after: CommitTree): Promise<Rename[]> {
  if (!before.commit || !after.commit) return [];
  const command = ["diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status"];
  const fields = await repository.ask([...command, before.commit, after.commit], "\0");
  return fields.flatMap((from, index): Rename[] => (index % 3 === 1 ? [[from, fields[index + 1] ?? ""]] : []));
}

function renamed(tree: Tree, renames: readonly Rename[]): Tree {
  if (renames.length === 0) return tree;
  const files = new Map(tree.files);
  for (const [from, to] of renames) {
    const file = files.get(from);
    if (!file || files.has(to)) continue;
    files.delete(from);
    files.set(to, { ...file, repoPath: to });
  }
  return new Tree(files);
}

async function mergeFile(
  repository: Repository,
  path: string,
  old: TreeFile | undefined,
  theirs: TreeFile | undefined,
  ours: TreeFile | undefined,
): Promise<TreeFile | undefined | "conflict"> {
  if (theirs?.id === old?.id || theirs?.id === ours?.id) return ours;
  if (old?.type !== "file" || theirs?.type !== "file" || ours?.type !== "file") return "conflict";
  const result = await withCore(() =>
    withScratch(async (directory) => {
      const versions = [theirs, old, ours];
      const names = versions.map((_, index) => join(directory, String(index)));
      try {
        for (const [index, file] of versions.entries()) writeFileSync(names[index] ?? "", contentOf(file));
      } catch (error) {
        if (error instanceof OversizedFile) return undefined;
        throw error instanceof PrefluxError ? error : temporarySpaceError(error);
      }
      return repository.git(["merge-file", "--stdout", "--quiet", ...names]);
    }),
  );
  if (result?.interrupted) throw new PrefluxError(`cannot merge ${path}: ${result.stderr}`, "Run preflux again.");
  if (!result?.ok) return "conflict";
  // Unchanged content must keep its id, or it would count as an edit.
  return [theirs, ours].find((file) => contentOf(file).equals(result.stdout)) ?? memoryFile(result.stdout, path);
}
