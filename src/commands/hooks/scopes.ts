// Works out which change a Git hook is asked about, as options for `check`.
import { buildSide } from "../../cluster/fleet.js";
import { withWorkspace } from "../../cluster/workspace.js";
import type { CheckOptions } from "../../config/options.js";
import { PrefluxError } from "../../core/errors.js";
import { findStartOfPush, type PushedRef } from "../../git/push.js";
import { branchOf, findDefaultRef, findPublishedTip, isNoCommit } from "../../git/refs.js";
import type { Repository } from "../../git/repository.js";
import { ToolCrash } from "../../tools/run-tool.js";
import { sideOf } from "../check/review.js";

/** Whether, as of `commit`, some cluster syncs the branch. Few branches are even mentioned, which saves the build. */
async function isFollowed(
  repository: Repository,
  options: CheckOptions,
  branch: string,
  commit: string,
): Promise<boolean> {
  const mention = await repository.git(["grep", "--quiet", "-I", "-F", "-w", "-e", branch, commit, "--"]);
  if (!mention.ok) return false;
  try {
    return await withWorkspace({ ...options, head: commit, baseCommit: null }, async (workspace) => {
      const clusters = await buildSide(workspace, sideOf(workspace.revisions.head, "head"), false);
      return clusters.some(
        ({ sources: { rootFollows } }) => rootFollows?.type === "branch" && rootFollows.value === branch,
      );
    });
  } catch (error) {
    // What is wrong with the change itself comes up when it is checked.
    if (error instanceof PrefluxError && !(error instanceof ToolCrash)) return false;
    throw error;
  }
}

async function isDefault(repository: Repository, branch: string): Promise<boolean> {
  return (await findDefaultRef(repository))?.branch === branch;
}

/** On a branch that a cluster follows, Flux has seen all that is pushed, so only later bumps count. */
export async function uncommittedScope(
  repository: Repository,
  options: CheckOptions,
  staged: boolean,
): Promise<CheckOptions> {
  const tip = options.base ? undefined : await findPublishedTip(repository);
  const isDeployed =
    tip &&
    !(await isDefault(repository, tip.branch)) &&
    (await isFollowed(repository, options, tip.branch, tip.commit));
  return { ...options, staged, base: isDeployed ? tip.commit : options.base };
}

/** Undefined if the push brings nothing to judge. */
export async function pushScope(
  repository: Repository,
  options: CheckOptions,
  { commit, remoteRef, remoteCommit }: PushedRef,
  remote: string | undefined,
): Promise<CheckOptions | undefined> {
  // A tag may name something other than a commit, and notes are no source for Flux.
  const head = remoteRef.startsWith("refs/notes/") ? undefined : await repository.commitOf(commit);
  if (!head) return undefined;
  const branch = branchOf(remoteRef);
  const seen = isNoCommit(remoteCommit) ? undefined : await repository.commitOf(remoteCommit);
  if (seen && ((await isDefault(repository, branch)) || (await isFollowed(repository, options, branch, seen))))
    return { ...options, head, baseCommit: seen };
  const start = await findStartOfPush(repository, head, remote);
  if (!start) return undefined;
  if (isNoCommit(start)) return { ...options, head, baseCommit: start };
  return { ...options, head, since: start };
}
