import type { ClusterPair } from "../build/fleet.js";
import type { Workspace } from "../build/workspace.js";
import { groupBy, remember } from "../lib/collections.js";
import type { Hold } from "./holds.js";
import { branchHold, gatekeepersOf, ownerHold } from "./holds.js";
import type { ObjectPlan } from "./objects/changes.js";
import { ObjectPlanner } from "./objects/changes.js";
import { pinnedEdits } from "./objects/pinned-edits.js";
import type { Gates } from "./objects/pruning.js";
import type { Problem } from "./problem.js";
import type { ReleasePlan } from "./releases/plans.js";
import { planReleases } from "./releases/plans.js";

/** What one cluster's Flux will do with a change. */
export interface ClusterPlan extends ClusterPair {
  readonly name: string;
  readonly objects: ObjectPlan;
  readonly releases: readonly ReleasePlan[];
}

function gatesFor(pair: ClusterPair, clusterHold: Hold | undefined, blocking: readonly Problem[]): Gates {
  const failing = new Set(blocking.flatMap(({ stops }) => stops ?? []));
  const holds = new Map<string, Hold | undefined>();
  return {
    holdOn: (id) => clusterHold ?? remember(holds, id, () => ownerHold(pair, id)),
    failureOn: (id) =>
      failing.size === 0
        ? undefined
        : gatekeepersOf(pair, id).find((each) => failing.has(each.id) || failing.has(each.manifest?.key ?? "")),
  };
}

/** Decides what happens to each object and release, given the problems that stop an owner or fail an object. */
export async function planCluster(
  workspace: Workspace,
  pair: ClusterPair,
  blocking: readonly Problem[],
  baseCommit: string | undefined,
): Promise<ClusterPlan> {
  const clusterHold = branchHold(pair, workspace.settings.targetBranch);
  const gates = gatesFor(pair, clusterHold, blocking);
  const planned = new ObjectPlanner(pair, gates).plan();
  const objects = {
    changes: planned.changes,
    withheld: new Map([...(await pinnedEdits(workspace, pair)), ...planned.withheld]),
  };
  const fatal = groupBy(
    blocking.filter(({ isFatal }) => isFatal),
    ({ object }) => object?.key,
  );
  const releases = await planReleases({ workspace, pair, baseCommit, objects, gates, clusterHold, fatal });
  return { ...pair, name: pair.head.clusterRoot.name, objects, releases };
}
