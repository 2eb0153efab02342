import type { ClusterScope } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import type { Tree } from "../../../lib/git/tree.js";
import { ignoreExpectedError } from "../../../lib/tools/run-tool.js";
import { configIfValid } from "../../../load/config/config-source.js";
import { makeSettings } from "../../../load/config/settings.js";

/**
 * Each cluster's settings at the base. The head's `.prefluxrc` applies to both revisions, except for its versions:
 * if the change raises one, the problems that the new version brings must count as new.
 */
export async function settingsAtBase(
  { options, settings: { source } }: Workspace,
  { settingsOf }: ClusterScope,
  base: Tree | undefined,
): Promise<ClusterScope["settingsOf"]> {
  if (!base || source.path === undefined || options.configFrom === "base") return settingsOf;
  const file = base.files.get(source.path);
  const config = file?.id === source.file?.id ? undefined : await configIfValid(file);
  const earlier = config && (await makeSettings(options, { ...source, config }).catch(ignoreExpectedError));
  if (!earlier) return settingsOf;
  return (name) => {
    const { flux, kube, cli } = earlier.forCluster(name);
    return { ...settingsOf(name), flux, kube, cli };
  };
}
