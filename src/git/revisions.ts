import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { CheckOptions } from "../config/options.js";
import { PrefluxError } from "../core/errors.js";
import { isYamlPath } from "../core/paths.js";
import { directoryTree } from "./disk.js";
import { findDefaultRef, isNoCommit, NO_COMMIT } from "./refs.js";
import { Repository } from "./repository.js";
import { Tree } from "./tree.js";

export interface Revision {
  readonly tree: Tree;
  /** For the working tree and the index, the commit that they grew from. */
  readonly commit: string | undefined;
}

/** The two sides of a change, and what else is known of the place that they were read from. */
export interface Revisions {
  readonly root: string;
  /** Undefined for a plain directory. */
  readonly repository: Repository | undefined;
  readonly head: Revision;
  /** A commit, `index` or `worktree`. */
  readonly headName: string;
  readonly base: Revision | undefined;
  /** Only what is new since this revision is wanted. */
  readonly since: Revision | undefined;
  /** The base was looked for and not found, so the head may hold commits that nobody has merged. */
  readonly lacksBase?: boolean;
  readonly remoteUrls: readonly string[];
  readonly defaultBranch: string | undefined;
  readonly notes: readonly string[];
}

const NOTHING: Revision = { commit: undefined, tree: new Tree() };
const NO_HISTORY = { base: undefined, since: undefined, remoteUrls: [], defaultBranch: undefined } as const;

export async function readRevisions(options: CheckOptions): Promise<Revisions> {
  const directory = resolve(options.repo ?? ".");
  if (!existsSync(directory) || !statSync(directory).isDirectory()) {
    throw new PrefluxError(`${directory} is not a directory`, "Give --repo a directory inside a Flux repository.");
  }
  if (options.staged && options.head) {
    throw new PrefluxError("--staged and --head both name the head", "Give one of them.");
  }
  const repository = await Repository.open(directory, options.offline ?? false);
  const revisions = repository ? await fromGit(repository, options) : await fromPlainDirectory(directory, options);
  // Discovery looks into every YAML file, so one batch for each side saves a process for each file.
  const sides = [revisions.head, revisions.base, revisions.since].flatMap((side) => side?.tree ?? []);
  await Promise.all(sides.map(preloadYaml));
  return revisions;
}

export function preloadYaml(tree: Tree): Promise<void> {
  return tree.preload(tree.paths.filter((path) => isYamlPath(path) || /(\.sourceignore|\.prefluxrc)$/.test(path)));
}

async function fromPlainDirectory(root: string, options: CheckOptions): Promise<Revisions> {
  if (options.base || options.baseCommit || options.head || options.staged || options.since) {
    throw new PrefluxError(
      `${root} is not in a Git repository, so it has no revisions to compare`,
      "Run preflux in a clone, or leave out --base, --head and --staged to check the files as they are.",
    );
  }
  const head = { tree: await directoryTree(root, true), commit: undefined };
  const notes = ["This is not a Git repository, so the files were checked as they are, with no change to judge."];
  return { root, repository: undefined, head, headName: "worktree", ...NO_HISTORY, notes };
}

async function fromGit(repository: Repository, options: CheckOptions): Promise<Revisions> {
  const [headCommit, defaultRef, remoteUrls, uncommitted] = await Promise.all([
    options.head ? requireCommit(repository, options.head, "--head") : repository.commitOf("HEAD"),
    findDefaultRef(repository),
    repository.remoteUrls(),
    options.head ? undefined : options.staged ? repository.indexTree() : repository.workingTree(),
  ]);
  // Git reads the head's files while the base is looked for.
  if (uncommitted) void preloadYaml(uncommitted);
  const at = async (commit: string | undefined): Promise<Revision | undefined> => {
    if (commit === undefined) return undefined;
    return isNoCommit(commit) ? NOTHING : { commit, tree: await repository.treeAt(commit) };
  };
  const givenSince = options.since ? await requireCommit(repository, options.since, "--since") : undefined;
  const sinceCommit = options.staged ? (headCommit ?? NO_COMMIT) : givenSince;
  const found = await findBase(repository, options, headCommit, defaultRef?.ref);
  // On the default branch itself the merge base is the head, and the change is what came after --since.
  const isOnDefault = givenSince !== undefined && found === headCommit && !options.baseCommit;
  const fallback = options.baseCommit === null ? undefined : (sinceCommit ?? (options.head ? undefined : headCommit));
  const baseCommit = isOnDefault ? givenSince : (found ?? fallback);
  const lacksBase = !found && options.baseCommit !== null && headCommit !== undefined && !sinceCommit;
  const [head, base, since] = await Promise.all([
    uncommitted ? { commit: headCommit, tree: uncommitted } : at(headCommit),
    at(baseCommit),
    sinceCommit === baseCommit ? undefined : at(sinceCommit),
  ]);
  return {
    root: repository.root,
    repository,
    head: head ?? NOTHING,
    headName: options.head && headCommit ? headCommit : options.staged ? "index" : "worktree",
    base,
    since,
    lacksBase,
    remoteUrls,
    defaultBranch: defaultRef?.branch,
    notes: lacksBase ? [noBaseNote(defaultRef?.branch)] : [],
  };
}

function noBaseNote(defaultBranch: string | undefined): string {
  const cause = defaultBranch ? `The head shares no history with ${defaultBranch}` : "No default branch was found";
  return `${cause}, so no commit was judged; name the branch to compare with by --base.`;
}

async function requireCommit(repository: Repository, ref: string, flag: string): Promise<string> {
  const commit = (await repository.commitOf(ref)) ?? (await repository.commitOf(`refs/remotes/origin/${ref}`));
  if (commit) return commit;
  throw new PrefluxError(
    `${flag} ${ref} names no commit in this repository`,
    (await repository.isShallow())
      ? "This clone is shallow. Fetch the branch and its history: `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`."
      : "Check its spelling, or run `git fetch`.",
  );
}

async function findBase(
  repository: Repository,
  options: CheckOptions,
  headCommit: string | undefined,
  defaultRef: string | undefined,
): Promise<string | undefined> {
  if (options.baseCommit === null) return undefined;
  if (options.baseCommit && isNoCommit(options.baseCommit)) return NO_COMMIT;
  if (options.baseCommit) return requireCommit(repository, options.baseCommit, "the base");
  const other = options.base ? await requireCommit(repository, options.base, "--base") : defaultRef;
  if (!other || !headCommit) return undefined;
  // In the middle of a merge, the head already holds the commits that are being merged in.
  const merging = !options.head && existsSync(join(repository.gitDirectory, "MERGE_HEAD")) ? ["MERGE_HEAD"] : [];
  if (other === headCommit) return headCommit;
  const [mergeBase] = await repository.ask(["merge-base", other, headCommit, ...merging]);
  if (mergeBase) return mergeBase;
  const isShallow = await repository.isShallow();
  if (!options.base && !isShallow) return undefined;
  throw new PrefluxError(
    `${options.base ?? other.replace(/^refs\/(heads|remotes)\//, "")} and the head have no commit in common${isShallow ? " in this shallow clone" : ""}`,
    isShallow
      ? "Fetch more history with `git fetch --unshallow` or `git fetch --deepen=100`."
      : "Give --base a branch that this one grew from.",
  );
}
