import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { PrefluxError } from "../../lib/errors.js";
import { directoryTree } from "../../lib/git/disk.js";
import { type DefaultRef, findDefaultRef, isNoCommit } from "../../lib/git/refs.js";
import { type GitRemote, Repository } from "../../lib/git/repository.js";
import { changedPaths, preloadYaml, Tree } from "../../lib/git/tree.js";
import type { CheckOptions } from "../config/options.js";
import { type BaseChoice, chooseBase, requireCommit, type Target } from "./base.js";

export interface CommitTree {
  readonly tree: Tree;
  /** For the working tree and the index, the commit of HEAD. */
  readonly commit: string | undefined;
}

/** The base and the head of a change, and facts about the repository that they were read from. */
export interface Revisions {
  readonly root: string;
  /** Undefined for a plain directory. */
  readonly repository: Repository | undefined;
  readonly head: CommitTree;
  /** A commit, `index` or `worktree`. */
  readonly headName: string;
  readonly base: CommitTree | undefined;
  /** Only what is new since this revision is wanted. */
  readonly since: CommitTree | undefined;
  /** No base was found, by preflux or by its caller, so the head may hold commits that nobody has merged. */
  readonly lacksBase: boolean;
  /** Set when the branch that the change will be merged into has moved on since the base. */
  readonly target?: Target;
  readonly remotes: readonly GitRemote[];
  readonly defaultRef?: DefaultRef;
  readonly defaultBranch: string | undefined;
  readonly notes: readonly string[];
}

const NOTHING: CommitTree = { commit: undefined, tree: new Tree() };
const NO_HISTORY = { base: undefined, since: undefined, remotes: [], defaultBranch: undefined } as const;

/** The default branch is looked for on `remote` first. */
export async function readRevisions(options: CheckOptions, remote?: string): Promise<Revisions> {
  const directory = resolve(options.repo ?? ".");
  if (!existsSync(directory) || !statSync(directory).isDirectory()) {
    throw new PrefluxError(`${directory} is not a directory`, "Give --repo a directory inside a Flux repository.");
  }
  if (options.staged && options.head) {
    throw new PrefluxError("--staged and --head both name the head", "Give one of them.");
  }
  if (options.staged && options.since) {
    throw new PrefluxError("--staged reports what is new since HEAD, so it cannot take --since", "Give one of them.");
  }
  const repository = await Repository.open(directory, options.offline ?? false);
  return repository ? fromGit(repository, options, remote) : fromPlainDirectory(directory, options);
}

async function fromPlainDirectory(root: string, options: CheckOptions): Promise<Revisions> {
  if (options.base || options.baseCommit || options.head || options.staged || options.since) {
    throw new PrefluxError(
      `${root} is not in a Git repository, so it has no revisions to compare`,
      "Run it in a clone. Here, `preflux check` without --base, --head and --staged checks the files as they are.",
    );
  }
  const head = { tree: await directoryTree(root, true), commit: undefined };
  const notes = [
    "This is not a Git repository, so the files were checked as they are, with no base to compare them with.",
  ];
  const lacksBase = options.baseCommit === null;
  return { root, repository: undefined, head, headName: "worktree", ...NO_HISTORY, lacksBase, notes };
}

interface Commits extends Pick<Revisions, "base" | "since" | "defaultRef"> {
  readonly headCommit: string | undefined;
  readonly chosen: BaseChoice;
  /** The head, if it is a commit. */
  readonly committed: CommitTree | undefined;
}

async function readCommits(
  repository: Repository,
  options: CheckOptions,
  remote: string | undefined,
): Promise<Commits> {
  const [headCommit, defaultRef] = await Promise.all([
    options.head ? requireCommit(repository, options.head, "--head") : repository.commitOf("HEAD"),
    findDefaultRef(repository, remote),
  ]);
  const chosen = await chooseBase(repository, options, headCommit, defaultRef);
  const at = async (commit: string | undefined): Promise<CommitTree | undefined> => {
    if (commit === undefined) return undefined;
    if (isNoCommit(commit)) return NOTHING;
    const tree = await repository.treeAt(commit);
    // Discovery reads every YAML file, so load each revision's files with one git process.
    await preloadYaml(tree);
    return { commit, tree };
  };
  const [committed, base, since] = await Promise.all(
    [options.head ? headCommit : undefined, chosen.base, chosen.since].map(at),
  );
  return { headCommit, defaultRef, chosen, committed, base, since };
}

async function fromGit(repository: Repository, options: CheckOptions, remote: string | undefined): Promise<Revisions> {
  const [uncommitted, { headCommit, defaultRef, chosen, committed, base, since }, remotes] = await Promise.all([
    options.head ? undefined : options.staged ? repository.indexTree() : repository.workingTree(),
    readCommits(repository, options, remote),
    repository.remotes(),
  ]);
  if (uncommitted) await preloadYaml(uncommitted);
  const head = uncommitted ? { commit: headCommit, tree: uncommitted } : (committed ?? NOTHING);
  const lacksBase = chosen.whyNoBase !== undefined || options.baseCommit === null;
  // Without a base, uncommitted edits are compared with HEAD. If there are none, nothing was compared.
  const comparesNothing = lacksBase && base && changedPaths(base.tree, head.tree).length === 0;
  return {
    root: repository.root,
    repository,
    head,
    headName: options.head && headCommit ? headCommit : options.staged ? "index" : "worktree",
    base: comparesNothing ? undefined : base,
    since,
    lacksBase,
    target: chosen.target,
    remotes,
    defaultRef,
    defaultBranch: defaultRef?.branch,
    notes: chosen.whyNoBase ? [chosen.whyNoBase] : [],
  };
}
