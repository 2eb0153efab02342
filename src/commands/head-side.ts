// Opens a repository for the commands that look at one revision and judge no change.
import { buildSide, requireFluxObjects } from "../cluster/fleet.js";
import type { Cluster } from "../cluster/model.js";
import { type Workspace, withWorkspace } from "../cluster/workspace.js";
import type { CheckOptions } from "../config/options.js";
import { sideOf } from "./check/review.js";

/** Lends `work` a workspace that has no base. */
export function withHeadWorkspace<Result>(
  options: CheckOptions,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  // In CI the base is still looked for, since only its config may name directories outside the repository.
  const baseOptions = process.env.CI ? { baseIsOptional: true } : { baseCommit: null };
  return withWorkspace({ ...options, ...baseOptions }, (workspace) =>
    work({ ...workspace, revisions: { ...workspace.revisions, base: undefined, notes: [] } }),
  );
}

/** Lends `work` the chosen clusters, as built at the head. */
export function withHeadClusters<Result>(
  options: CheckOptions,
  work: (workspace: Workspace, clusters: Cluster[]) => Promise<Result>,
): Promise<Result> {
  return withHeadWorkspace(options, async (workspace) => {
    const clusters = await buildSide(workspace, sideOf(workspace.revisions.head, "head"));
    requireFluxObjects(workspace, clusters);
    return work(workspace, clusters);
  });
}
