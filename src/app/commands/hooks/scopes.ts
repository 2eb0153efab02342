// Works out the base and the head that a Git hook should check, as options for `check`.

import { syncedRemotes } from "../../../build/discovery/synced-remotes.js";
import { declareAll } from "../../../build/fleet.js";
import { type Workspace, withWorkspace } from "../../../build/workspace.js";
import { branchOf, findDefaultRef, findPublishedTip, isNoCommit } from "../../../lib/git/refs.js";
import type { Repository } from "../../../lib/git/repository.js";
import { preloadYaml } from "../../../lib/git/tree.js";
import { ignoreExpectedError } from "../../../lib/tools/run-tool.js";
import type { CheckOptions } from "../../../load/config/options.js";
import {
  findReplacedCommit,
  findStartOfPush,
  type PushDestination,
  type PushedRef,
} from "../../../load/revisions/push.js";

/** Whether a cluster syncs the branch at `commit`. Nothing is built unless a YAML file mentions the branch. */
export async function isSynced(
  repository: Repository,
  options: CheckOptions,
  branch: string,
  commit: string,
): Promise<boolean> {
  // In a partial clone, grep would fetch the files one by one.
  await preloadYaml(await repository.treeAt(commit));
  const yamlFiles = ["--", "*.yaml", "*.yml"];
  const mention = await repository.git(["grep", "--quiet", "-I", "-F", "-w", "-e", branch, commit, ...yamlFiles], {
    GIT_LITERAL_PATHSPECS: "0",
  });
  if (!mention.ok && !options.fleet) return false;
  const follows = await inspectAt(options, commit, async (workspace) => {
    const clusters = await declareAll(workspace, { fetch: false });
    return clusters.some(({ sources }) => sources.followedBranches.includes(branch));
  });
  return follows ?? false;
}

/** Undefined if `commit` cannot be read. The error is reported later, when the change is checked. */
function inspectAt<Result>(
  options: CheckOptions,
  commit: string,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result | undefined> {
  return withWorkspace({ ...options, head: commit, baseCommit: null, configFrom: undefined }, work).catch(
    ignoreExpectedError,
  );
}

/** Whether Flux syncs another of this clone's remotes, and not this one. */
async function isFork(repository: Repository, options: CheckOptions, head: string, name?: string): Promise<boolean> {
  const names = await repository.ask(["remote"]);
  if (name === undefined || names.length < 2 || !names.includes(name)) return false;
  const synced = (await inspectAt(options, head, syncedRemotes)) ?? [];
  return synced.length > 0 && !synced.includes(name);
}

async function isDefault(repository: Repository, branch: string): Promise<boolean> {
  return (await findDefaultRef(repository))?.branch === branch;
}

/** On a branch that a cluster syncs, Flux has seen every pushed commit, so the base is the last of those. */
export async function uncommittedScope(
  repository: Repository,
  options: CheckOptions,
  staged: boolean,
): Promise<CheckOptions> {
  const tip = options.base ? undefined : await findPublishedTip(repository);
  const isDeployed =
    tip && !(await isDefault(repository, tip.branch)) && (await isSynced(repository, options, tip.branch, tip.commit));
  return { ...options, staged, base: isDeployed ? tip.commit : options.base };
}

/** Undefined if the push has nothing to check. */
export async function pushScope(
  repository: Repository,
  options: CheckOptions,
  pushed: PushedRef,
  remote: PushDestination,
): Promise<CheckOptions | undefined> {
  const { commit, remoteRef, remoteCommit } = pushed;
  // A tag may name something other than a commit, and Flux never syncs Git notes.
  const head = remoteRef.startsWith("refs/notes/") ? undefined : await repository.commitOf(commit);
  if (!head) return undefined;
  const branch = branchOf(remoteRef);
  const known = isNoCommit(remoteCommit) ? undefined : await repository.commitOf(remoteCommit);
  const isDeployed =
    (!isNoCommit(remoteCommit) || pushed.mayBeOlder) &&
    ((await isDefault(repository, branch)) || (await isSynced(repository, options, branch, known ?? head))) &&
    !(await isFork(repository, options, head, remote.name));
  const replaced = isDeployed && (await findReplacedCommit(repository, pushed, remote));
  if (replaced) return { ...options, head, baseCommit: replaced };
  const start = await findStartOfPush(repository, head, remote.name);
  if (!start) return undefined;
  if (isNoCommit(start)) return { ...options, head, baseCommit: start };
  return { ...options, head, since: start };
}
