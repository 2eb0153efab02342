// Where the versions of a cluster are written.

import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { spanInFile } from "../../lib/files/span.js";

export function configLocation({ request }: Declared, path: readonly string[], label: string): ProblemLocation[] {
  const { file } = request.workspace.settings.source;
  return file ? [{ span: spanInFile(file, path), label }] : [];
}

/** The line that gives a cluster its Flux version; none if a flag does. */
export function fluxVersionLocations(declared: Declared, label: string): ProblemLocation[] {
  const { settings, install, revision, clusterRoot } = declared;
  if (settings.flux)
    return settings.flux.byFlag ? [] : configLocation(declared, ["clusters", clusterRoot.name, "fluxVersion"], label);
  if (!install.origin || declared.request.workspace.fleet) return [];
  if ("object" in install.origin)
    return [{ object: install.origin.object as Resource, path: install.origin.path, label }];
  const file = revision.tree.files.get(install.origin.file);
  return file ? [{ span: { file, line: install.origin.line, column: 1, width: 0 }, label }] : [];
}
