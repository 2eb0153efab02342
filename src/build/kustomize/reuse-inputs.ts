import { changedPaths } from "../../lib/git/tree.js";
import { sameJson } from "../../lib/json.js";
import { isWithin } from "../../lib/paths.js";
import { collectInputs } from "./collect-inputs.js";
import type { BuildInputs, BuildRequest } from "./inputs.js";
import { dependsOnFluxVersion } from "./merge-spec.js";

/** With more changed files than this, checking them for each build costs more than it saves. */
const MOST_CHANGES = 200;

/** Whether following the references again would lead to the same files, with the same content. */
function stillHolds(
  { request: old, layers, files, remotes, problems, unsupported }: BuildInputs,
  request: BuildRequest,
): boolean {
  const isPlain =
    remotes.length + problems.length + unsupported.length === 0 &&
    !request.spec.ignoreMissingComponents &&
    !request.scan;
  if (!isPlain || old.scan || !sameJson(old.spec, request.spec)) return false;
  if (old.behaviours !== request.behaviours && dependsOnFluxVersion(request.spec)) return false;
  const [before, after] = [old.artifact.tree, request.artifact.tree];
  const changed = changedPaths(before, after);
  // A file that comes or goes can change what a scan finds, or be a second kustomization file.
  const affectsBuild = (path: string): boolean =>
    files.has(path) ||
    (before.files.has(path) !== after.files.has(path) && layers.some(({ directory }) => isWithin(path, directory)));
  return changed.length <= MOST_CHANGES && !changed.some(affectsBuild);
}

/** A build's inputs. Reuses `earlier`, the inputs at the base, if the change does not affect them. */
export function collectOrReuseInputs(request: BuildRequest, earlier: BuildInputs | undefined): BuildInputs {
  return earlier && stillHolds(earlier, request) ? { ...earlier, request } : collectInputs(request);
}
