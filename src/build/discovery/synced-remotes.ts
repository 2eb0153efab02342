import { unique } from "../../lib/collections.js";
import { stringAt } from "../../lib/json.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { Workspace } from "../workspace.js";
import { discoverRoots } from "./discover.js";

/** The Git remotes whose URL a cluster syncs. Empty if the clone has only one remote, or if none matches. */
export async function syncedRemotes(workspace: Workspace): Promise<string[]> {
  const { remotes, head } = workspace.revisions;
  if (unique(remotes.map(({ name }) => name)).length < 2) return [];
  const roots = await discoverRoots(workspace, head.tree, workspace.options.paths);
  const synced = new Set(roots.map(({ rootSource }) => repositoryIdentity(stringAt(rootSource?.spec, "url") ?? "")));
  return unique(remotes.flatMap(({ name, url }) => (synced.has(repositoryIdentity(url)) ? name : [])));
}
