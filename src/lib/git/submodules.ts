import { remember } from "../collections.js";
import { childPath } from "../paths.js";
import type { Repository } from "./repository.js";
import { preloadYaml, Tree, type TreeFile } from "./tree.js";

const expanded = new WeakMap<Tree, WeakMap<Tree, Promise<Tree>>>();

/**
 * `tree` with each submodule replaced by its files, if the commit is checked out. A submodule must also be readable in
 * `other`, the revision that `tree` is compared with, or all its files would look added or deleted.
 */
export function withSubmodules(repository: Repository, tree: Tree, other: Tree = tree): Promise<Tree> {
  const byOther = remember(expanded, tree, () => new WeakMap<Tree, Promise<Tree>>());
  return remember(byOther, other, async () => {
    const links = [...tree.files].filter(([, { type }]) => type === "submodule");
    if (links.length === 0) return tree;
    const files = new Map(tree.files);
    for (const [path, link] of links) {
      const inner = await readSubmodule(repository, path, link, other.files.get(path));
      if (!inner) continue;
      files.delete(path);
      // These files are edited in another repository, so findings do not point into them.
      for (const [name, file] of inner.files) files.set(childPath(path, name), { ...file, repoPath: undefined });
    }
    return new Tree(files);
  });
}

async function readSubmodule(
  repository: Repository,
  path: string,
  link: TreeFile,
  otherLink: TreeFile | undefined,
): Promise<Tree | undefined> {
  const submodule = await repository.submoduleAt(path);
  const [tree, other] = await Promise.all(
    [link, otherLink?.type === "submodule" ? otherLink : link].map(async ({ id }) =>
      (await submodule?.commitOf(id)) ? submodule?.treeAt(id) : undefined,
    ),
  );
  if (!submodule || !tree || !other) return undefined;
  await preloadYaml(tree);
  return withSubmodules(submodule, tree, other);
}
