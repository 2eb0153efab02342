import { stringAt } from "../../lib/json.js";
import { type CiEvent, commitId } from "../../load/revisions/ci-event.js";
import { gitlabLinks } from "../../report/links.js";
import { Api } from "./api.js";
import type { Forge, Job } from "./forge.js";

/** GitLab's limit for a note is this many characters, so this many bytes always fit. */
const MOST_BYTES = 1_000_000;

interface Address {
  readonly apiUrl: string;
  /** The number or the path of the project that has the merge request. */
  readonly project: string;
  /** The project that has the commits, which may be a fork of that one. */
  readonly repositoryUrl: string;
}

/**
 * GitLab runs a line such as `/merge` as a quick action, with the token's rights. Its versions disagree on where a
 * code block ends, so every such line is indented, in code too.
 */
function withoutQuickActions(markdown: string): string {
  return markdown.replace(/^\//gm, " /");
}

export function gitlab({ apiUrl, project, repositoryUrl }: Address): Forge {
  return {
    title: "GitLab",
    repositoryUrl,
    tokenVariables: ["GITLAB_TOKEN"],
    tokenNeeds: "the scope api and the role Reporter (CI_JOB_TOKEN cannot comment)",
    pullRequestRefs: "refs/merge-requests",
    mergedNumber: /^See merge request \S*!(\d+)$/m,
    maxCommentBytes: MOST_BYTES,
    escape: withoutQuickActions,
    links: (commits) => gitlabLinks(repositoryUrl, commits),
    async comments(mergeRequest, token) {
      const api = await Api.connect(apiUrl, { "private-token": token });
      const notes = `/projects/${encodeURIComponent(project)}/merge_requests/${mergeRequest}/notes`;
      return {
        list: () => api.listComments(notes, ["author", "username"], { order_by: "created_at", sort: "asc" }),
        ownAuthor: async () => stringAt(await api.request("GET", "/user"), "username") ?? "",
        create: (body) => api.request("POST", notes, { body }),
        update: (id, body) => api.request("PUT", `${notes}/${id}`, { body }),
      };
    },
  };
}

function differ(a: string | undefined, b: string | undefined): boolean {
  return Boolean(a && b && a !== b);
}

/** The child of a merge request pipeline has another CI_PIPELINE_SOURCE, but the same merge request variables. */
function readEvent(env: NodeJS.ProcessEnv): CiEvent {
  const mergeBase = commitId(env.CI_MERGE_REQUEST_DIFF_BASE_SHA);
  const targetBranch = env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME || undefined;
  if (!env.CI_MERGE_REQUEST_IID && !targetBranch && !mergeBase) {
    // A manual or scheduled pipeline has no previous commit, so it is compared like the first push of its branch.
    const baseCommit = commitId(env.CI_COMMIT_BEFORE_SHA);
    return { kind: "push", baseCommit, branch: env.CI_COMMIT_BRANCH, defaultBranch: env.CI_DEFAULT_BRANCH };
  }
  // Merged results pipelines and merge trains set these two. A detached pipeline runs on the source branch itself.
  const source = commitId(env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA);
  const target = commitId(env.CI_MERGE_REQUEST_TARGET_BRANCH_SHA);
  const isMerged = ["merged_result", "merge_train"].includes(env.CI_MERGE_REQUEST_EVENT_TYPE ?? "");
  const runsInFork = differ(env.CI_PROJECT_ID, env.CI_MERGE_REQUEST_PROJECT_ID);
  return {
    kind: "pull_request",
    number: Number(env.CI_MERGE_REQUEST_IID),
    targetBranch,
    headCommit: source ?? (isMerged ? undefined : commitId(env.CI_COMMIT_SHA)),
    staleBaseCommit: target ?? mergeBase,
    mergeBase,
    mergedInto: isMerged ? target : undefined,
    isFromFork: runsInFork || differ(env.CI_MERGE_REQUEST_SOURCE_PROJECT_ID, env.CI_MERGE_REQUEST_PROJECT_ID),
    targetRemote:
      runsInFork && env.CI_MERGE_REQUEST_PROJECT_URL ? `${env.CI_MERGE_REQUEST_PROJECT_URL}.git` : undefined,
  };
}

export function readGitLabJob(env: NodeJS.ProcessEnv): Job {
  const server = env.CI_SERVER_URL ?? "";
  return {
    event: readEvent(env),
    commit: env.CI_COMMIT_SHA,
    fullHistory: "GIT_DEPTH: 0 in the job's variables",
    url: env.CI_JOB_URL,
    forge: gitlab({
      apiUrl: env.CI_API_V4_URL || `${server}/api/v4`,
      project: env.CI_MERGE_REQUEST_PROJECT_ID || env.CI_PROJECT_ID || env.CI_PROJECT_PATH || "",
      repositoryUrl: env.CI_PROJECT_URL || `${server}/${env.CI_PROJECT_PATH}`,
    }),
  };
}
