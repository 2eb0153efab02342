// `audit` and `upgrade` judge no change, but print the same report as `check`. These stand in for the change.
import type { Declared } from "../../build/declared/model.js";
import type { Workspace } from "../../build/workspace.js";
import type { Problem } from "../../plan/problem.js";
import type { CheckedCluster } from "../../rules/rule.js";
import type { Review } from "./check/review.js";

export function planWithoutChange(declared: Declared): CheckedCluster {
  return {
    name: declared.clusterRoot.name,
    base: declared,
    head: declared,
    objects: { changes: new Map(), withheld: new Map() },
    releases: [],
    problems: [],
    brought: [],
    unchecked: [],
    failuresOf: async () => [],
  };
}

export function reviewWithoutChange(
  workspace: Workspace,
  plans: readonly CheckedCluster[],
  problems: readonly Problem[],
): Review {
  const { tree } = workspace.revisions.head;
  return {
    workspace,
    plans,
    problems,
    base: tree,
    head: tree,
    changedPaths: [],
    removedClusters: [],
    everything: true,
    hasEveryCluster: !workspace.options.paths?.length && !workspace.options.clusters?.length,
  };
}
