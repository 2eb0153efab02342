// Reads a job of GitHub Actions, or of Forgejo or Gitea Actions, whose runners copy its variables and events.
import { readFileSync } from "node:fs";
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { type Json, stringAt, valueAt } from "../../lib/json.js";
import { type CiEvent, commitId } from "../../load/revisions/ci-event.js";
import type { Job } from "./forge.js";
import { forgejo } from "./forgejo.js";
import { github } from "./github.js";

function readPayload(file: string | undefined): Json {
  if (!file) return {};
  try {
    return JSON.parse(readFileSync(file, "utf8") || "{}") as Json;
  } catch (error) {
    throw new PrefluxError(`cannot read the event in ${file}: ${errorMessage(error)}`, "Run the job again.");
  }
}

function commitAt(payload: Json, ...path: string[]): string | undefined {
  return commitId(stringAt(payload, ...path));
}

/** For a job that will use a token. */
export function refusePullRequestTarget(env: NodeJS.ProcessEnv = process.env): void {
  if ((env.FORGEJO_EVENT_NAME ?? env.GITHUB_EVENT_NAME) !== "pull_request_target") return;
  throw new PrefluxError(
    "preflux does not run on pull_request_target: that event checks out the default branch, which would pass as " +
      "unchanged, and it is not safe to render an untrusted pull request in a job that has your secrets and a write token",
    "Use the pull_request event. On forks the report then goes to the job summary and annotations.",
  );
}

function readEvent(env: NodeJS.ProcessEnv): CiEvent {
  const name = env.GITHUB_EVENT_NAME ?? "unknown";
  const payload = readPayload(env.GITHUB_EVENT_PATH);
  if (name === "push") {
    if (valueAt(payload, "deleted") === true) return { kind: "deletion" };
    const defaultBranch = stringAt(payload, "repository", "default_branch");
    const branch = /^refs\/heads\/(.+)/.exec(env.GITHUB_REF ?? stringAt(payload, "ref") ?? "")?.[1];
    return { kind: "push", baseCommit: commitAt(payload, "before"), branch, defaultBranch };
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
  if (!Number.isInteger(number) && !env.GITHUB_BASE_REF) return { kind: "other", name };
  const [from, into] = ["head", "base"].map((side) => stringAt(payload, "pull_request", side, "repo", "full_name"));
  return {
    kind: "pull_request",
    number,
    targetBranch: env.GITHUB_BASE_REF || stringAt(payload, "pull_request", "base", "ref"),
    // Forgejo and Gitea make no test merge: their ref is the pull request's own head.
    headCommit:
      commitAt(payload, "pull_request", "head", "sha") ??
      (env.GITHUB_REF === `refs/pull/${number}/head` ? env.GITHUB_SHA : undefined),
    mergeBase: commitAt(payload, "pull_request", "merge_base"),
    isFromFork: from !== into,
    staleBaseCommit: commitAt(payload, "pull_request", "base", "sha"),
  };
}

/** Forgejo's runner sets each GITHUB_ variable under its own name as well, and may one day set only those. */
function withGitHubNames(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const renamed = Object.entries(env).map(([name, value]) => [name.replace(/^FORGEJO_/, "GITHUB_"), value]);
  return env.FORGEJO_ACTIONS ? { ...Object.fromEntries(renamed), ...env } : env;
}

export function readWorkflowJob(given: NodeJS.ProcessEnv = process.env): Job {
  const env = withGitHubNames(given);
  const address = {
    server: (env.GITHUB_SERVER_URL || "https://github.com").replace(/\/+$/, ""),
    repository: env.GITHUB_REPOSITORY ?? "",
    apiUrl: env.GITHUB_API_URL,
  };
  const run = { event: readEvent(env), commit: env.GITHUB_SHA, fullHistory: "fetch-depth: 0 on actions/checkout" };
  const runs = `${address.server}/${address.repository}/actions/runs`;
  // Forgejo's runner also sets GITEA_ACTIONS, and both runners set GITHUB_ACTIONS.
  if (env.FORGEJO_ACTIONS || env.GITEA_ACTIONS || /\/api\/v1\/?$/.test(address.apiUrl ?? "")) {
    const forge = forgejo({ ...address, name: env.GITEA_ACTIONS && !env.FORGEJO_ACTIONS ? "gitea" : "forgejo" });
    // In their jobs, GITHUB_TOKEN is another name for the job's own token.
    const tokenVariables = [...forge.tokenVariables, "GITHUB_TOKEN"];
    return { ...run, forge: { ...forge, tokenVariables }, url: `${runs}/${env.GITHUB_RUN_NUMBER ?? ""}` };
  }
  const forge = github({ ...address, graphqlUrl: env.GITHUB_GRAPHQL_URL });
  return { ...run, forge, url: `${runs}/${env.GITHUB_RUN_ID ?? ""}` };
}
