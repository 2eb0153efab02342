// Works out which commits a head is compared with.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PrefluxError } from "../../lib/errors.js";
import { type DefaultRef, isNoCommit, NO_COMMIT } from "../../lib/git/refs.js";
import type { Repository } from "../../lib/git/repository.js";
import type { CheckOptions } from "../config/options.js";

const FETCH_EVERYTHING = "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`";

/** The branch that a change will be merged into, and its tip. */
export interface Target {
  readonly name: string;
  readonly commit: string;
}

/** `NO_COMMIT` stands for an empty repository. */
export interface BaseChoice {
  readonly base?: string;
  /** Set when only what is new since a commit other than the base is wanted. */
  readonly since?: string;
  /** Set when the target has moved on since the base. */
  readonly target?: Target;
  /** Set when a base was looked for and not found: a sentence for the user. */
  readonly whyNoBase?: string;
}

export async function chooseBase(
  repository: Repository,
  options: CheckOptions,
  head: string | undefined,
  defaultRef: DefaultRef | undefined,
): Promise<BaseChoice> {
  const givenSince = options.since ? await requireCommit(repository, options.since, "--since") : undefined;
  const since = options.staged ? (head ?? NO_COMMIT) : givenSince;
  const choose = (base: string | undefined, target?: Target): BaseChoice => ({
    base,
    since: since === base ? undefined : since,
    target: target?.commit === base ? undefined : target,
  });

  const { baseCommit } = options;
  if (baseCommit === null) return choose(undefined);
  if (baseCommit && isNoCommit(baseCommit)) return choose(NO_COMMIT, options.mergeInto);
  if (baseCommit) return choose(await requireCommit(repository, baseCommit, "the base"), options.mergeInto);

  const target = options.base
    ? { name: options.base, commit: await requireCommit(repository, options.base, "--base") }
    : defaultRef && { name: defaultRef.ref.replace(/^refs\/(heads|remotes)\//, ""), commit: defaultRef.commit };
  const mergeBase = target && head && (await findMergeBase(repository, options, head, target));
  // On the default branch itself the merge base is the head, and the change is what came after --since.
  if (mergeBase) return mergeBase === head && givenSince ? choose(givenSince) : choose(mergeBase, target);
  if (!head || (since && !options.baseIsOptional)) return choose(since);
  // Uncommitted edits can still be compared with HEAD.
  return { base: options.head ? undefined : head, whyNoBase: await explainMissingBase(repository, defaultRef) };
}

async function explainMissingBase(repository: Repository, defaultRef: DefaultRef | undefined): Promise<string> {
  if (await repository.isShallow())
    return `This shallow clone has no default branch, so no commit was checked; fetch it with ${FETCH_EVERYTHING}.`;
  const cause = defaultRef ? `The head shares no history with ${defaultRef.branch}` : "No default branch was found";
  return `${cause}, so no commit was checked; name the branch to compare with in --base.`;
}

export async function requireCommit(repository: Repository, ref: string, flag: string): Promise<string> {
  const commit = (await repository.commitOf(ref)) ?? (await repository.commitOf(`refs/remotes/origin/${ref}`));
  if (commit) return commit;
  throw new PrefluxError(`${flag} ${ref} names no commit in this repository`, await wayToFind(repository, ref));
}

async function wayToFind(repository: Repository, ref: string): Promise<string> {
  if (ref.includes("..")) return "Give the two ends of a range separately, as --base and --head.";
  if (await repository.isShallow())
    return `This clone is shallow. Fetch the branch and its history: ${FETCH_EVERYTHING}.`;
  const hasCommits = (await repository.ask(["rev-list", "--all", "--max-count=1"])).length > 0;
  return hasCommits ? "Check its spelling, or run `git fetch`." : "It has no commits yet; make or fetch one first.";
}

/** Undefined if the head shares no history with the target. Throws instead with --base, or in a shallow clone. */
async function findMergeBase(
  repository: Repository,
  options: CheckOptions,
  head: string,
  { name, commit: other }: Target,
): Promise<string | undefined> {
  if (other === head) return head;
  // In the middle of a merge, the head already holds the commits that are being merged in.
  const merging = !options.head && existsSync(join(repository.gitDirectory, "MERGE_HEAD")) ? ["MERGE_HEAD"] : [];
  const [mergeBase] = await repository.ask(["merge-base", other, head, ...merging]);
  if (mergeBase || options.baseIsOptional) return mergeBase;
  const unrelated = `${name} and the head have no commit in common`;
  if (await repository.isShallow()) {
    const nextStep = "Fetch more history with `git fetch --unshallow` or `git fetch --deepen=100`.";
    throw new PrefluxError(`${unrelated} in this shallow clone`, nextStep);
  }
  if (options.base) throw new PrefluxError(unrelated, "Give --base a branch that shares history with this one.");
  return undefined;
}
