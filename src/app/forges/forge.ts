// What preflux needs from GitHub, GitLab and Forgejo. Each has one file that implements it.
import type { CiRun } from "../../load/revisions/ci-event.js";
import type { LinkedCommits, LinkTo } from "../../report/links.js";

export const FORGE_NAMES = ["github", "gitlab", "forgejo", "gitea"] as const;
export type ForgeName = (typeof FORGE_NAMES)[number];

export interface Comment {
  readonly id: number;
  readonly body: string;
  readonly author: string;
}

/** The comments of one pull request. A request that fails throws an error with the HTTP `status`. */
export interface Comments {
  /** All of them, oldest first. */
  list(): Promise<Comment[]>;
  /** The name that the token's comments appear under. */
  ownAuthor(): Promise<string>;
  create(body: string): Promise<unknown>;
  update(id: number, body: string): Promise<unknown>;
}

/** One repository on a forge. */
export interface Forge {
  /** `GitLab` */
  readonly title: string;
  readonly repositoryUrl: string;
  /** The variables that may hold the token, in order of preference. */
  readonly tokenVariables: readonly string[];
  /** What the token needs in order to comment, as the end of a sentence. */
  readonly tokenNeeds: string;
  /** The ref of pull request N is `N/head` under this one, also after its branch is deleted. */
  readonly pullRequestRefs: string;
  /** Captures the number of a pull request in the message of the commit that squashed it. */
  readonly mergedNumber: RegExp;
  readonly maxCommentBytes: number;
  /** Disarms what this forge, unlike GitHub, would act on in a comment. */
  readonly escape?: (markdown: string) => string;
  links(commits: LinkedCommits): LinkTo;
  comments(pullRequest: number, token: string): Promise<Comments>;
}

/** What a CI system says about the job that is running. */
export interface Job extends CiRun {
  readonly forge: Forge;
  /** The page with the job's log. */
  readonly url: string | undefined;
}

/** Links to the lines of a report. Any commit but the job's may exist only in this clone, so it gets no links. */
export function linksIn({ forge, commit, event }: Job, commits: LinkedCommits): LinkTo {
  const known = [commit, event.kind === "pull_request" ? event.headCommit : undefined];
  return commits.head !== null && known.includes(commits.head) ? forge.links(commits) : () => undefined;
}
