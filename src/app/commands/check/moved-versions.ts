import type { ClusterScope } from "../../../build/fleet.js";
import { PrefluxError } from "../../../lib/errors.js";
import { OversizedFile, type Tree } from "../../../lib/git/tree.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { CONFIG_FILE, parseConfig } from "../../../load/config/prefluxrc.js";
import { makeSettings } from "../../../load/config/settings.js";

/**
 * Each cluster's settings at the base. The head's `.prefluxrc` applies to both revisions, except for its versions:
 * if the change raises one, the problems that the new version brings must count as new.
 */
export async function settingsAtBase(
  options: CheckOptions,
  { settingsOf }: ClusterScope,
  base: Tree | undefined,
  head: Tree,
): Promise<ClusterScope["settingsOf"]> {
  if (!base || base.files.get(CONFIG_FILE)?.id === head.files.get(CONFIG_FILE)?.id) return settingsOf;
  try {
    const earlier = await makeSettings(options, await parseConfig(base.read(CONFIG_FILE)));
    return (name) => {
      const { flux, kube, cli } = earlier.forCluster(name);
      return { ...settingsOf(name), flux, kube, cli };
    };
  } catch (error) {
    // The change repairs a `.prefluxrc` that could not be read.
    if (error instanceof PrefluxError || error instanceof OversizedFile) return settingsOf;
    throw error;
  }
}
