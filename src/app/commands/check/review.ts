import { buildFleet, type ClusterScope, requestedScope, requireFluxObjects } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { changedPaths } from "../../../lib/git/tree.js";
import type { CommitTree, Revisions } from "../../../load/revisions/revisions.js";
import type { Problem } from "../../../plan/problem.js";
import { identityOf } from "../../../plan/problem.js";
import { checkChange } from "../../../rules/engine/check-change.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";
import type { Change } from "../../../rules/rule.js";
import { settingsAtBase } from "./moved-versions.js";

/** A change, what Flux will do with it, and what the rules make of that. */
export interface Review extends Change {
  readonly problems: readonly Problem[];
}

/** What one review compares, and in which clusters. */
export interface Comparison extends Pick<Revisions, "base" | "head" | "since"> {
  readonly scope: ClusterScope;
  /** Whether to check everything, touched or not. If undefined, that is done when there is no change. */
  readonly all: boolean | undefined;
}

/** The comparison that the options ask for. */
export function requestedComparison(workspace: Workspace): Comparison {
  const {
    options,
    revisions: { base, head, since },
  } = workspace;
  const all = options.all ?? (options.staged || options.since ? false : undefined);
  return { base, head, since, scope: requestedScope(workspace), all };
}

async function compare(workspace: Workspace, { base, head, scope, all }: Comparison): Promise<Review> {
  const changed = base ? changedPaths(base.tree, head.tree) : [];
  const everything = all ?? changed.length === 0;
  const before = changed.length > 0 ? base?.tree : undefined;
  const baseSettingsOf = await settingsAtBase(workspace.options, scope, before, head.tree);
  const { pairs, removed } = await buildFleet(workspace, {
    base: before,
    head: head.tree,
    scope,
    baseSettingsOf,
    everything,
  });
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
  return { ...change, problems: await checkChange(change) };
}

/** Keeps of `whole` what is new since some commit, and still holds against the merge base. */
async function narrowed(whole: Review, comparison: Comparison, since: CommitTree): Promise<Review> {
  const { workspace } = whole;
  const recent = await compare(workspace, { ...comparison, base: since, all: false });
  const keysOf = (review: Review): Set<string> => new Set(review.problems.map(identityOf));
  const fresh = keysOf(recent);
  let { problems } = whole;
  // A commit can also give an earlier edit its finding, as by taking back the version bump that shipped it.
  if (problems.some((each) => !fresh.has(identityOf(each)))) {
    const known = keysOf(await compare(workspace, { ...comparison, head: since, all: false }));
    problems = problems.filter((each) => fresh.has(identityOf(each)) || !known.has(identityOf(each)));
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
