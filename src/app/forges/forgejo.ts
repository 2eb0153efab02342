// Forgejo is a fork of Gitea, and they share this part of their API.
import { stringAt } from "../../lib/json.js";
import { forgejoLinks } from "../../report/links.js";
import { Api } from "./api.js";
import type { Forge } from "./forge.js";
import { issueComments } from "./github.js";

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
    maxCommentBytes: MOST_BYTES,
    links: (commits) => forgejoLinks(repositoryUrl, commits),
    async comments(pullRequest, token) {
      const api = await Api.connect(apiUrl || `${server}/api/v1`, { authorization: `token ${token}` });
      return {
        ...issueComments(api, repository, pullRequest),
        ownAuthor: async () => stringAt(await api.request("GET", "/user"), "login") ?? "",
      };
    },
  };
}
