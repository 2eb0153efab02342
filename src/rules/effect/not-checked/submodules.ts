import { withSubmodules } from "../../../lib/git/submodules.js";
import { changedPaths, type TreeFile } from "../../../lib/git/tree.js";
import { valueAt } from "../../../lib/json.js";
import { clampPath, isWithin } from "../../../lib/paths.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import type { Change } from "../../rule.js";

/** The submodules that the change moves, and that this cluster's Flux checks out while preflux cannot. */
export async function unreadSubmodules(
  { head: declared, releases }: ClusterPlan,
  change: Change,
): Promise<[string, TreeFile][]> {
  const { base, head, workspace } = change;
  const { repository } = workspace.revisions;
  const recurses = declared.index
    .ofKind("GitRepository")
    .some(({ body }) => valueAt(body, "spec", "recurseSubmodules") === true);
  if (!repository || !recurses) return [];
  const [before, after] = await Promise.all([
    withSubmodules(repository, base, head),
    withSubmodules(repository, head, base),
  ]);
  // A release whose chart is in the submodule has a notice of its own.
  const holdsChart = (path: string): boolean =>
    releases.some(
      ({ verdict, head }) => verdict === "unknown" && isWithin(clampPath(head?.request?.chart ?? ""), path),
    );
  return after
    .entries(changedPaths(before, after))
    .filter(([path, { type }]) => type === "submodule" && !holdsChart(path));
}
