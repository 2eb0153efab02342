import {
  type ClusterPair,
  type ClusterScope,
  type Fleet,
  openFleet,
  requestedScope,
  requireFluxObjects,
} from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { changedPaths } from "../../../lib/git/tree.js";
import type { CommitTree, Revisions } from "../../../load/revisions/revisions.js";
import { newProblems } from "../../../plan/problem.js";
import { demandReached } from "../../../plan/reach.js";
import { checkChange } from "../../../rules/engine/check-change.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";
import type { Review } from "../../../rules/rule.js";
import { withoutInherited } from "./copied-clusters.js";
import { seenFromHere } from "./fleet-problems.js";
import { settingsAtBase } from "./moved-versions.js";

/** What one review compares, and in which clusters. */
export interface Comparison extends Pick<Revisions, "base" | "head" | "since"> {
  readonly scope: ClusterScope;
  /** Whether to check everything, touched or not. If undefined, that is done when there is no change. */
  readonly all: boolean | undefined;
}

/** The comparison that the options ask for. */
export function requestedComparison(workspace: Workspace): Comparison {
  const { options } = workspace;
  const { base, head, since } = workspace.revisions;
  const all = options.all ?? (options.staged || options.since ? false : undefined);
  return { base, head, since, scope: requestedScope(workspace), all };
}

async function compare(workspace: Workspace, { base, head, scope, all }: Comparison): Promise<Review> {
  const changed = base ? changedPaths(base.tree, head.tree) : [];
  const everything = all ?? changed.length === 0;
  const before = changed.length > 0 ? base?.tree : undefined;
  const baseSettingsOf = await settingsAtBase(workspace, scope, before);
  const buildFleet = await openFleet(workspace, { base: before, head: head.tree, scope, baseSettingsOf, everything });
  const review = async ({ pairs, removed }: Fleet): Promise<Review> => {
    requireFluxObjects(
      workspace,
      pairs.map((pair) => pair.head),
    );
    const plans = await Promise.all(
      pairs.map((pair) => checkCluster(workspace, pair, { everything, baseCommit: base?.commit, pairs })),
    );
    const change = {
      workspace,
      plans,
      base: (base ?? head).tree,
      head: head.tree,
      changedPaths: changed,
      everything,
      hasEveryCluster: !scope.paths?.length && !scope.clusters?.length,
      removedClusters: removed,
    };
    return withoutInherited(seenFromHere({ ...change, problems: await checkChange(change) }), scope);
  };
  const { demands } = workspace;
  if (!demands) return review(await buildFleet());
  // A pair is the same object until one of its owners is demanded.
  const reached = new Set<ClusterPair>();
  return demands.settle(async () => {
    const fleet = await buildFleet();
    for (const pair of fleet.pairs) if (!reached.has(pair)) await demandReached(pair);
    for (const pair of fleet.pairs) reached.add(pair);
    return demands.hasMissed ? undefined : review(fleet);
  });
}

/** Narrows a review against the merge base to the problems and changes that are new since a later commit. */
async function narrowed(whole: Review, comparison: Comparison, since: CommitTree): Promise<Review> {
  const { workspace } = whole;
  const recent = await compare(workspace, { ...comparison, base: since, all: false });
  let { problems } = whole;
  const older = newProblems(recent.problems, problems);
  // A later commit can cause a finding in an earlier edit, for example by reverting the version bump that shipped it.
  if (older.length > 0) {
    const atSince = await compare(workspace, { ...comparison, head: since, all: false });
    const caused = new Set(newProblems(atSince.problems, older));
    const known = new Set(older.filter((each) => !caused.has(each)));
    problems = problems.filter((each) => !known.has(each));
  }
  const plans = whole.plans.map((plan) => {
    const other = recent.plans.find(({ name }) => name === plan.name);
    const touched = new Set(
      other?.releases.flatMap(({ object, verdict }) => (verdict === "unchanged" ? [] : [object.key])),
    );
    const changes = new Map([...plan.objects.changes].filter(([key]) => other?.objects.changes.has(key)));
    return {
      ...plan,
      releases: plan.releases.filter(({ object }) => touched.has(object.key)),
      objects: { ...plan.objects, changes },
    };
  });
  return { ...whole, plans, changedPaths: recent.changedPaths, problems };
}

export async function reviewChange(workspace: Workspace, comparison = requestedComparison(workspace)): Promise<Review> {
  const whole = await compare(workspace, comparison);
  return comparison.since && !whole.everything ? narrowed(whole, comparison, comparison.since) : whole;
}
