// Finds the pull request that `preflux comment` is about.
import { resolve } from "node:path";
import { PrefluxError } from "../../../lib/errors.js";
import { findDefaultRef } from "../../../lib/git/refs.js";
import { Repository } from "../../../lib/git/repository.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { FORGE_NAMES, type ForgeName, type Job } from "../../forges/forge.js";
import { readJob } from "../../forges/job.js";
import { forgeAt, identifyForge, originOf } from "../../forges/origin.js";
import { refusePullRequestTarget } from "../../forges/workflow-job.js";

export interface CommentOptions extends CheckOptions {
  /** The pull request's number, when no CI job gives it. */
  pullRequest?: number;
  forge?: ForgeName;
  commentKey?: string;
}

/** Outside CI, the pull request is taken to be from the checked commit into the default branch of origin. */
async function jobFromFlags(number: number, options: CommentOptions, running: Job | undefined): Promise<Job> {
  const repository = await Repository.open(resolve(options.repo ?? "."), options.offline ?? false);
  const origin = repository && (await originOf(repository));
  const name = origin && (options.forge ?? running?.forge ?? (await identifyForge(origin, repository.root, false)));
  if (!repository || !origin || !name) {
    throw origin
      ? new PrefluxError(`cannot tell which forge ${origin.server} is`, `Give --forge: ${FORGE_NAMES.join(", ")}.`)
      : new PrefluxError("the remote origin is not on a forge", "Run preflux comment in a clone of the repository.");
  }
  const commit = await repository.commitOf(options.head ?? "HEAD");
  const targetBranch = options.targetBranch ?? (await findDefaultRef(repository))?.branch;
  return {
    event: { kind: "pull_request", number, targetBranch, headCommit: commit, staleBaseCommit: undefined },
    commit,
    fullHistory: "--target-branch or a full clone",
    forge: typeof name === "string" ? forgeAt(origin, name) : name,
    url: running?.url,
  };
}

export async function findJob(options: CommentOptions): Promise<Job> {
  refusePullRequestTarget();
  const job = readJob();
  const { pullRequest } = options;
  const isJobsOwn = job?.event.kind === "pull_request" && job.event.number === pullRequest;
  if (pullRequest !== undefined && !isJobsOwn) return jobFromFlags(pullRequest, options, job);
  if (job) return job;
  throw new PrefluxError(
    "there is no pull request to comment on, because this is not a job of GitHub, GitLab, Forgejo or Gitea",
    "Give its number with --pull-request. `preflux check --format markdown` prints the comment instead.",
  );
}
