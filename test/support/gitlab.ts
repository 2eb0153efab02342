// A stand-in for the parts of GitLab that preflux uses, written from its documentation of the Notes API, of
// pagination and of the predefined CI/CD variables.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { git, type HostedRepository } from "./hosted-repository.js";
import { startLoopback } from "./loopback.js";

export const MOST_CHARACTERS = 1_000_000;
export const GITLAB_TOKENS = { api: "glpat-api-token", readOnly: "glpat-read-token" } as const;
export const BOT = "project_5_bot";

/** Serves the notes of merge request 7 in project 5, `shop/fleet`. */
export async function startGitLab() {
  const notes: { id: number; body: string; system: boolean; author: { username: string } }[] = [];
  /** The lines that GitLab could take for quick actions. */
  const quickActions: string[] = [];

  function addNote(username: string, body: string) {
    const note = { id: notes.length + 1, body, system: false, author: { username } };
    notes.push(note);
    return note;
  }

  function page({ searchParams }: URL) {
    const size = Math.min(100, Number(searchParams.get("per_page") ?? 20));
    const number = Number(searchParams.get("page") ?? 1);
    const sorted = searchParams.get("sort") === "asc" ? notes : notes.toReversed();
    const headers = { "x-next-page": number * size < notes.length ? String(number + 1) : "" };
    return { status: 200, headers, body: sorted.slice((number - 1) * size, number * size) };
  }

  function act(method: string, url: URL, token: unknown, sent: string) {
    if (!Object.values<unknown>(GITLAB_TOKENS).includes(token))
      return { status: 401, body: { message: "401 Unauthorized" } };
    const route = `${method} ${url.pathname.replace(/^\/api\/v4\/projects\/(5|shop%2Ffleet)\/merge_requests\/7/, "")}`;
    if (route === "GET /api/v4/user") return { status: 200, body: { id: 9, username: BOT } };
    if (route === "GET /notes") return page(url);
    if (token === GITLAB_TOKENS.readOnly) return { status: 403, body: { error: "insufficient_scope" } };
    if (sent.length > MOST_CHARACTERS) return { status: 400, body: { message: "400 Bad request - Note is too long" } };
    quickActions.push(...(sent.match(/^\/\w+/gm) ?? []));
    if (route === "POST /notes") return { status: 201, body: addNote(BOT, sent.trimEnd()) };
    const note = notes.find(({ id }) => route === `PUT /notes/${id}`);
    if (!note) return { status: 404, body: { message: "404 Not found" } };
    if (note.author.username !== BOT) return { status: 403, body: { message: "403 Forbidden" } };
    return { status: 200, body: Object.assign(note, { body: sent.trimEnd() }) };
  }

  const server = await startLoopback(({ method = "", url = "", headers }, body) => {
    const isJson = headers["content-type"]?.startsWith("application/json");
    const sent = isJson ? JSON.parse(body.toString()).body : "";
    const answer = act(method, new URL(url, "http://gitlab"), headers["private-token"], sent);
    const extra = "headers" in answer ? answer.headers : {};
    const all = { "content-type": "application/json", "x-gitlab-meta": "{}", ...extra };
    return { status: answer.status, headers: all, body: JSON.stringify(answer.body) };
  });
  return { ...server, notes, quickActions, addNote };
}

/** The clone that GitLab's runner makes: shallow, detached, and with no branch of the project. */
export function runnerClone(hosted: HostedRepository, commit: string, depth = 20, origin = hosted.origin): string {
  const workspace = fs.mkdtempSync(path.join(hosted.root, "build-"));
  git(workspace, "init");
  git(workspace, "remote", "add", "origin", pathToFileURL(origin).href);
  git(workspace, "fetch", `--depth=${depth}`, "origin", `+${commit}:refs/pipelines/1`);
  git(workspace, "checkout", "--detach", commit);
  return workspace;
}

export function branchPipeline(commit: string, branch: string, before = "0".repeat(40)) {
  return {
    CI: "true",
    GITLAB_CI: "true",
    CI_PIPELINE_SOURCE: "push",
    CI_PROJECT_ID: "5",
    CI_PROJECT_URL: "https://gitlab.example.com/shop/fleet",
    CI_JOB_URL: "https://gitlab.example.com/shop/fleet/-/jobs/42",
    CI_DEFAULT_BRANCH: "main",
    CI_COMMIT_SHA: commit,
    CI_COMMIT_BRANCH: branch,
    CI_COMMIT_BEFORE_SHA: before,
  };
}

/** The variables of a detached pipeline for a merge request from `topic` into `main`. */
export function mergeRequestPipeline(hosted: HostedRepository) {
  const { CI_COMMIT_BRANCH: _, ...common } = branchPipeline(hosted.tip("topic"), "topic");
  return {
    ...common,
    CI_PIPELINE_SOURCE: "merge_request_event",
    CI_MERGE_REQUEST_IID: "7",
    CI_MERGE_REQUEST_EVENT_TYPE: "detached",
    CI_MERGE_REQUEST_PROJECT_ID: "5",
    CI_MERGE_REQUEST_SOURCE_PROJECT_ID: "5",
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
    CI_MERGE_REQUEST_DIFF_BASE_SHA: git(hosted.origin, "merge-base", "main", "topic"),
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: "",
    CI_MERGE_REQUEST_TARGET_BRANCH_SHA: "",
  };
}
