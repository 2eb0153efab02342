// Why a CI job is running, in the terms that GitHub, GitLab and Forgejo have in common.

/** A pull request, or GitLab's merge request. */
export interface PullRequestEvent {
  readonly kind: "pull_request";
  readonly number: number;
  readonly targetBranch: string | undefined;
  /** The tip of the pull request's own branch. */
  readonly headCommit: string | undefined;
  /** A commit of the target branch, which may be older than the one that the forge merged the pull request into. */
  readonly staleBaseCommit: string | undefined;
  /** The merge base of the two branches, if the forge names it. */
  readonly mergeBase?: string;
  /** The commit that the forge put the pull request on top of, to make the job's commit. */
  readonly mergedInto?: string;
  readonly isFromFork?: boolean;
  /** Set when the job runs in a fork: the URL of the repository that has the target branch. */
  readonly targetRemote?: string;
}

interface MergeGroupEvent {
  readonly kind: "merge_group";
  readonly baseCommit: string | undefined;
  readonly targetBranch: string | undefined;
  /** The number of the last pull request in the group. */
  readonly number: string | undefined;
}

interface PushEvent {
  readonly kind: "push";
  /** The branch's previous commit. */
  readonly baseCommit: string | undefined;
  readonly branch?: string;
  readonly defaultBranch: string | undefined;
}

export type CiEvent =
  | PullRequestEvent
  | MergeGroupEvent
  | PushEvent
  | { readonly kind: "deletion" }
  | { readonly kind: "other"; readonly name: string };

export interface CiRun {
  readonly event: CiEvent;
  /** The commit that a default checkout gives. */
  readonly commit: string | undefined;
  /** The setting that gives the job a full clone, for messages. */
  readonly fullHistory: string;
}

/** The full id of a commit, or undefined for anything else. Forty zeros stand for no commit. */
export function commitId(text: string | undefined): string | undefined {
  return text && /^(?!0+$)[0-9a-f]{40,64}$/.test(text) ? text : undefined;
}
