// Opens a repository for the commands that look at one revision and not at a change.

import type { Declared } from "../../build/declared/model.js";
import { declareAll, requireFluxObjects } from "../../build/fleet.js";
import { type Workspace, withWorkspace } from "../../build/workspace.js";
import type { CheckOptions } from "../../load/config/options.js";

/** Runs `work` with a workspace that has no base. */
export function withHeadWorkspace<Result>(
  options: CheckOptions,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  // In CI the base is still needed, because only the base's config may name directories outside the repository.
  const needsBase = process.env.CI || options.configFrom === "base";
  const baseOptions = needsBase ? { baseIsOptional: true } : { baseCommit: null };
  return withWorkspace({ ...options, ...baseOptions }, work, { headOnly: true });
}

/** Runs `work` with the selected clusters, as the head declares them. */
export function withHeadClusters<Result>(
  options: CheckOptions,
  work: (workspace: Workspace, clusters: Declared[]) => Promise<Result>,
): Promise<Result> {
  return withHeadWorkspace(options, async (workspace) => {
    const clusters = await declareAll(workspace);
    requireFluxObjects(workspace, clusters);
    return work(workspace, clusters);
  });
}
