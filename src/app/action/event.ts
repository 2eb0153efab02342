import { readFileSync } from "node:fs";
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { type Json, stringAt, valueAt } from "../../lib/json.js";

export interface PullRequestEvent {
  readonly kind: "pull_request";
  readonly number: number;
  readonly targetBranch: string | undefined;
  readonly headCommit: string | undefined;
  /** May be older than the commit that GitHub merged the pull request into. */
  readonly staleBaseCommit: string | undefined;
}

interface MergeGroupEvent {
  readonly kind: "merge_group";
  readonly baseCommit: string | undefined;
  readonly targetBranch: string | undefined;
  /** The number of the last pull request in the group. */
  readonly number: string | undefined;
}

export type Event =
  | PullRequestEvent
  | MergeGroupEvent
  | { readonly kind: "push"; readonly baseCommit: string | undefined; readonly defaultBranch: string | undefined }
  | { readonly kind: "deletion" }
  | { readonly kind: "other"; readonly name: string };

/** What the runner says about this run. Addresses are taken as given, since they differ on GitHub Enterprise. */
export interface WorkflowRun {
  readonly event: Event;
  /** The commit that a default checkout gives. */
  readonly commit: string | undefined;
  readonly owner: string;
  readonly repo: string;
  readonly apiUrl: string;
  readonly graphqlUrl: string;
  readonly repositoryUrl: string;
  readonly url: string;
}

function readPayload(file: string | undefined): Json {
  if (!file) return {};
  try {
    return JSON.parse(readFileSync(file, "utf8") || "{}") as Json;
  } catch (error) {
    throw new PrefluxError(`cannot read the event in ${file}: ${errorMessage(error)}`, "Run the job again.");
  }
}

/** Forty zeros stand for no commit. */
function commitAt(payload: Json, ...path: string[]): string | undefined {
  const commit = stringAt(payload, ...path);
  return commit && /^(?!0+$)[0-9a-f]{40,64}$/.test(commit) ? commit : undefined;
}

function readEvent(env: NodeJS.ProcessEnv): Event {
  const name = env.GITHUB_EVENT_NAME ?? "unknown";
  if (name === "pull_request_target") {
    throw new PrefluxError(
      "preflux does not run on pull_request_target: that event checks out the default branch, which would pass as " +
        "unchanged, and it is not safe to render an untrusted pull request in a job that has your secrets and a write token",
      "Use the pull_request event. On forks the report then goes to the job summary and annotations.",
    );
  }
  const payload = readPayload(env.GITHUB_EVENT_PATH);
  if (name === "push") {
    if (valueAt(payload, "deleted") === true) return { kind: "deletion" };
    const defaultBranch = stringAt(payload, "repository", "default_branch");
    return { kind: "push", baseCommit: commitAt(payload, "before"), defaultBranch };
  }
  if (name === "merge_group") {
    const targetBranch = stringAt(payload, "merge_group", "base_ref")?.replace(/^refs\/heads\//, "");
    // The payload names no pull request, but the queue's branch is gh-readonly-queue/TARGET/pr-N-COMMIT.
    const queueBranch = stringAt(payload, "merge_group", "head_ref") ?? env.GITHUB_REF ?? "";
    const number = /\/pr-(\d+)-[0-9a-f]+$/.exec(queueBranch)?.[1];
    return { kind: "merge_group", baseCommit: commitAt(payload, "merge_group", "base_sha"), targetBranch, number };
  }
  const numberInRef = /^refs\/pull\/(\d+)\//.exec(env.GITHUB_REF ?? "")?.[1];
  const number = Number(valueAt(payload, "pull_request", "number") ?? numberInRef);
  if (!Number.isInteger(number)) return { kind: "other", name };
  return {
    kind: "pull_request",
    number,
    targetBranch: env.GITHUB_BASE_REF || stringAt(payload, "pull_request", "base", "ref"),
    headCommit: commitAt(payload, "pull_request", "head", "sha"),
    staleBaseCommit: commitAt(payload, "pull_request", "base", "sha"),
  };
}

export function readWorkflowRun(env: NodeJS.ProcessEnv = process.env): WorkflowRun {
  const [owner = "", repo = ""] = (env.GITHUB_REPOSITORY ?? "").split("/");
  const repositoryUrl = `${env.GITHUB_SERVER_URL || "https://github.com"}/${owner}/${repo}`;
  const apiUrl = env.GITHUB_API_URL || "https://api.github.com";
  return {
    event: readEvent(env),
    commit: env.GITHUB_SHA,
    owner,
    repo,
    apiUrl,
    graphqlUrl: env.GITHUB_GRAPHQL_URL || `${apiUrl.replace(/\/v3\/?$/, "")}/graphql`,
    repositoryUrl,
    url: `${repositoryUrl}/actions/runs/${env.GITHUB_RUN_ID ?? ""}`,
  };
}
