// `audit` and `upgrade` judge no change, but print the same report as `check`. These stand in for the change.
import type { Cluster } from "../cluster/model.js";
import type { Workspace } from "../cluster/workspace.js";
import type { Sighting } from "../findings/merge.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import type { Review } from "./check/review.js";

export function planWithoutChange(cluster: Cluster): ClusterPlan {
  return {
    name: cluster.entry.name,
    base: cluster,
    head: cluster,
    examined: new Set(),
    objects: { changes: new Map(), withheld: new Map() },
    releases: [],
    releaseSkips: new Map(),
    faults: { base: [], head: [] },
    unverified: [],
  };
}

export function reviewWithoutChange(
  workspace: Workspace,
  plans: readonly ClusterPlan[],
  sightings: readonly Sighting[],
): Review {
  const { tree } = workspace.revisions.head;
  return {
    workspace,
    plans,
    sightings,
    base: tree,
    head: tree,
    changedPaths: [],
    removedClusters: [],
    everything: true,
  };
}
