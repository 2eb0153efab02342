import { stringAt } from "../../lib/json.js";
import { githubLinks } from "../../report/links.js";
import { COMMENT_BYTES } from "../../report/markdown/page.js";
import { Api } from "./api.js";
import type { Comments, Forge } from "./forge.js";
import { isForbidden, secondsToWait } from "./retry.js";

const WORKFLOW_BOT = "github-actions[bot]";
/** The subject of a squash commit ends with `(#N)`, on Forgejo and Gitea too. */
export const PULL_REQUESTS = { pullRequestRefs: "refs/pull", mergedNumber: /^.*\(#(\d+)\)(?:\n|$)/ };

/** In a job the runner gives the addresses, which differ on GitHub Enterprise. */
interface Address {
  readonly server: string;
  /** `owner/name` */
  readonly repository: string;
  readonly apiUrl?: string;
  readonly graphqlUrl?: string;
}

export function github({ server, repository, ...given }: Address): Forge {
  const apiUrl = given.apiUrl || defaultApiUrl(server);
  const graphqlUrl = given.graphqlUrl || `${apiUrl.replace(/\/v3\/?$/, "")}/graphql`;
  const repositoryUrl = `${server}/${repository}`;
  return {
    title: "GitHub",
    repositoryUrl,
    tokenVariables: ["GITHUB_TOKEN", "GH_TOKEN"],
    tokenNeeds: "the permission pull-requests: write",
    ...PULL_REQUESTS,
    maxCommentBytes: COMMENT_BYTES,
    links: (commits) => githubLinks(repositoryUrl, commits),
    async comments(pullRequest, token) {
      const api = await Api.connect(apiUrl, { authorization: `token ${token}` });
      return { ...issueComments(api, repository, pullRequest), ownAuthor: () => loginOf(api, graphqlUrl) };
    },
  };
}

function defaultApiUrl(server: string): string {
  return /\/\/(github|.+\.ghe)\.com$/.test(server) ? server.replace("//", "//api.") : `${server}/api/v3`;
}

/** The part of GitHub's API that Forgejo and Gitea have too. */
export function issueComments(api: Api, repository: string, pullRequest: number): Omit<Comments, "ownAuthor"> {
  const issues = `/repos/${repository}/issues`;
  return {
    list: () => api.listComments(`${issues}/${pullRequest}/comments`, ["user", "login"]),
    create: (body) => api.request("POST", `${issues}/${pullRequest}/comments`, { body }),
    update: (id, body) => api.request("PATCH", `${issues}/comments/${id}`, { body }),
  };
}

async function loginOf(api: Api, graphqlUrl: string): Promise<string> {
  try {
    return stringAt(await api.request("GET", "/user"), "login") ?? WORKFLOW_BOT;
  } catch (error) {
    // This endpoint refuses the token of a workflow or an app. Only GraphQL gives the login of their bot.
    if (!isForbidden(error)) throw error;
  }
  try {
    const answer = await api.request("POST", graphqlUrl, { query: "{ viewer { login } }" });
    return stringAt(answer, "data", "viewer", "login")?.replace(/(\[bot\])?$/, "[bot]") ?? WORKFLOW_BOT;
  } catch (error) {
    if (secondsToWait(error, 1) !== undefined) throw error;
    return WORKFLOW_BOT;
  }
}
