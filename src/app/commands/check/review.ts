import type { Revision } from "../../../build/declared/model.js";
import { requireFluxObjects } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { changedPaths } from "../../../lib/git/tree.js";
import type { CommitTree } from "../../../load/revisions/revisions.js";
import type { Problem } from "../../../plan/problem.js";
import { identityOf } from "../../../plan/problem.js";
import { checkChange } from "../../../rules/engine/check-change.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";
import type { Change } from "../../../rules/rule.js";
import { buildMovingFleet } from "./moved-versions.js";

/** A change, what Flux will do with it, and what the rules make of that. */
export interface Review extends Change {
  readonly problems: readonly Problem[];
}

export function revisionOf({ tree }: CommitTree, id: string, other?: CommitTree): Revision {
  return { tree, id, otherTree: other?.tree };
}

async function compare(workspace: Workspace, base: CommitTree | undefined, all: boolean | undefined): Promise<Review> {
  const { head } = workspace.revisions;
  const changed = base ? changedPaths(base.tree, head.tree) : [];
  const everything = all ?? changed.length === 0;
  const baseRevision = base && changed.length > 0 ? revisionOf(base, "base", head) : undefined;
  const { pairs, removed } = await buildMovingFleet(
    workspace,
    baseRevision,
    revisionOf(head, "head", base),
    everything,
  );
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
    removedClusters: removed,
  };
  return { ...change, problems: await checkChange(change) };
}

/** Keeps of `whole` what is new since some commit, and still holds against the merge base. */
async function narrowed(whole: Review, since: CommitTree): Promise<Review> {
  const { workspace } = whole;
  const recent = await compare(workspace, since, false);
  const keysOf = (review: Review): Set<string> => new Set(review.problems.map(identityOf));
  const fresh = keysOf(recent);
  let { problems } = whole;
  // A commit can also give an earlier edit its finding, as by taking back the version bump that shipped it.
  if (problems.some((each) => !fresh.has(identityOf(each)))) {
    const earlier = { ...workspace, revisions: { ...workspace.revisions, head: since } };
    const known = keysOf(await compare(earlier, workspace.revisions.base, false));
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

export async function reviewChange(workspace: Workspace): Promise<Review> {
  const { options, revisions } = workspace;
  const all = options.all ?? (options.staged || options.since ? false : undefined);
  const whole = await compare(workspace, revisions.base, all);
  return revisions.since && !whole.everything ? narrowed(whole, revisions.since) : whole;
}
