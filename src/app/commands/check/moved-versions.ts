import type { Revision } from "../../../build/declared/model.js";
import { buildFleet, type Fleet } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { PrefluxError } from "../../../lib/errors.js";
import { OversizedFile } from "../../../lib/git/tree.js";
import { CONFIG_FILE, parseConfig } from "../../../load/config/prefluxrc.js";
import { type ClusterSettings, makeSettings, type Settings } from "../../../load/config/settings.js";

/** Undefined if the change leaves the config alone, or mends one that cannot be read. */
async function earlierSettings({ options }: Workspace, base: Revision, head: Revision): Promise<Settings | undefined> {
  const [before, after] = [base, head].map(({ tree }) => tree.files.get(CONFIG_FILE));
  if (before?.id === after?.id) return undefined;
  try {
    return await makeSettings(options, await parseConfig(base.tree.read(CONFIG_FILE)));
  } catch (error) {
    if (error instanceof PrefluxError || error instanceof OversizedFile) return undefined;
    throw error;
  }
}

/**
 * Builds both sides. The head's config holds for both, except that the base keeps its own versions, so that what a new
 * one brings to light is brought by the change.
 */
export async function buildMovingFleet(
  workspace: Workspace,
  base: Revision | undefined,
  head: Revision,
  everything: boolean,
): Promise<Fleet> {
  const fleet = await buildFleet(workspace, base, head, everything);
  const earlier = base && (await earlierSettings(workspace, base, head));
  if (!earlier) return fleet;
  const forCluster = (name: string): ClusterSettings => {
    const { flux, kube, cli } = earlier.forCluster(name);
    return { ...workspace.settings.forCluster(name), flux, kube, cli };
  };
  const versionsOf = ({ flux, kube, cli }: ClusterSettings): string =>
    [flux, kube, cli].map((given) => given?.version.text).join();
  if (fleet.pairs.every(({ head }) => versionsOf(forCluster(head.clusterRoot.name)) === versionsOf(head.settings)))
    return fleet;
  const before = await buildFleet(
    { ...workspace, settings: { ...workspace.settings, forCluster } },
    base,
    head,
    everything,
  );
  return { ...fleet, pairs: fleet.pairs.map((pair, index) => ({ ...pair, base: before.pairs[index]?.base })) };
}
