// With a branch for each environment, `--base production` also says which branch the change lands on.
import { branchOf } from "../lib/git/refs.js";
import type { Repository } from "../lib/git/repository.js";
import type { Tree } from "../lib/git/tree.js";
import { ignoreExpectedError } from "../lib/tools/run-tool.js";
import { followedRef } from "../load/sources/git-ref.js";
import type { ClusterRoot } from "./declared/model.js";
import { discoverRoots } from "./discovery/discover.js";
import { declareAll, requestedScope } from "./fleet.js";
import type { Workspace } from "./workspace.js";

/** `production` for `production` and `origin/production`. Undefined for a tag, a commit or `production~1`. */
async function branchNamed(repository: Repository, ref: string): Promise<string | undefined> {
  for (const spelling of [ref, `refs/remotes/origin/${ref}`]) {
    const [full] = await repository.ask(["rev-parse", "--verify", "--quiet", "--symbolic-full-name", spelling]);
    if (full) return /^refs\/(heads|remotes)\//.test(full) ? branchOf(full) : undefined;
  }
  return undefined;
}

function bootstrappedBranch({ rootSource }: ClusterRoot): string | undefined {
  const ref = rootSource?.kind === "GitRepository" ? followedRef(rootSource.spec) : undefined;
  return ref?.type === "branch" ? ref.value : undefined;
}

/** The branches of this repository that each cluster follows once it is built, since a patch may set them. */
async function followedIn(workspace: Workspace, tree: Tree): Promise<Map<string, string[]>> {
  const scope = { ...requestedScope(workspace), clusters: undefined };
  const clusters = await declareAll(workspace, { tree, scope, fetch: false }).catch(ignoreExpectedError);
  return new Map(clusters?.map(({ clusterRoot, sources }) => [clusterRoot.name, sources.followedBranches]));
}

/**
 * The branch in `--base`, if a cluster follows it. A stacked pull request's base is a branch that none follows: the
 * change will land elsewhere in the end, so no cluster is `held` for it.
 */
export async function impliedTargetBranch(workspace: Workspace): Promise<string | undefined> {
  const { options, revisions, fleet } = workspace;
  const { repository, base, head, defaultBranch } = revisions;
  if (!options.base || options.base === "HEAD" || options.targetBranch || !repository || !base) return undefined;
  const branch = await branchNamed(repository, options.base);
  if (branch === undefined) return undefined;
  if (branch === defaultBranch) {
    // The usual case, in which the target would change nothing, must cost no build.
    const roots = fleet ? [] : await discoverRoots(workspace, head.tree, options.paths);
    if (roots.every((root) => (bootstrappedBranch(root) ?? branch) === branch)) return undefined;
  }
  const before = await followedIn(workspace, base.tree);
  const followers = [...before].filter(([, branches]) => branches.includes(branch));
  if (followers.length === 0) return undefined;
  // A cluster that the change moves to another branch does receive that change.
  const after = await followedIn(workspace, head.tree);
  return followers.every(([name]) => after.get(name)?.includes(branch) ?? true) ? branch : undefined;
}
