// Forgejo is a fork of Gitea, and they share this part of their API.
import { stringAt } from "../../lib/json.js";
import { forgejoLinks } from "../../report/links.js";
import { Api } from "./api.js";
import type { Forge } from "./forge.js";
import { issueComments, PULL_REQUESTS } from "./github.js";
import { statusOf } from "./retry.js";

/** The API sets no limit. This much fits the TEXT column of an older installation on MySQL. */
const MOST_BYTES = 65_535;

interface Address {
  readonly name: "forgejo" | "gitea";
  readonly server: string;
  /** `owner/name` */
  readonly repository: string;
  readonly apiUrl?: string;
}

export function forgejo({ name, server, repository, apiUrl }: Address): Forge {
  const repositoryUrl = `${server}/${repository}`;
  const own = ["FORGEJO_TOKEN", "GITEA_TOKEN"];
  return {
    title: name === "gitea" ? "Gitea" : "Forgejo",
    repositoryUrl,
    tokenVariables: name === "gitea" ? own.toReversed() : own,
    tokenNeeds: "the scopes write:issue and read:user, unless it is the job's own token",
    ...PULL_REQUESTS,
    maxCommentBytes: MOST_BYTES,
    links: (commits) => forgejoLinks(repositoryUrl, commits),
    async comments(pullRequest, token) {
      const api = await Api.connect(apiUrl || `${server}/api/v1`, { authorization: `token ${token}` });
      const comments = issueComments(api, repository, pullRequest);
      const explain = async (error: unknown): Promise<never> => {
        // Listing the comments of a number that does not exist is a server error. This request gives the 404.
        if (statusOf(error) === 500) await api.request("GET", `/repos/${repository}/issues/${pullRequest}`);
        throw error;
      };
      return {
        ...comments,
        list: () => comments.list().catch(explain),
        ownAuthor: async () => stringAt(await api.request("GET", "/user"), "login") ?? "",
      };
    },
  };
}
