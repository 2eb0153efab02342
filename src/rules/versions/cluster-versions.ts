// Where the versions of a cluster are written.
import type { AppliedObject, Cluster } from "../../cluster/model.js";
import type { Site } from "../../cluster/sites.js";
import { CONFIG_FILE } from "../../config/prefluxrc.js";
import { placeInFile } from "../../sources/place.js";

export function configSite({ side }: Cluster, path: readonly string[], label: string): Site[] {
  const file = side.tree.files.get(CONFIG_FILE);
  return file ? [{ place: placeInFile(file, path), label }] : [];
}

/** The line that gives a cluster its Flux version; none if a flag does. */
export function fluxVersionSites(cluster: Cluster, label: string): Site[] {
  const { settings, install, side, entry } = cluster;
  if (settings.flux)
    return settings.flux.byFlag ? [] : configSite(cluster, ["clusters", entry.name, "fluxVersion"], label);
  if (!install.origin) return [];
  if ("object" in install.origin)
    return [{ object: install.origin.object as AppliedObject, path: install.origin.path, label }];
  const file = side.tree.files.get(install.origin.file);
  return file ? [{ place: { file, line: install.origin.line, column: 1, width: 0 }, label }] : [];
}
