import { requireFluxObjects } from "../../cluster/fleet.js";
import type { Side } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import type { Sighting } from "../../findings/merge.js";
import type { Revision } from "../../git/revisions.js";
import { changedPaths } from "../../git/tree.js";
import { planCluster } from "../../plan/cluster-plan.js";
import type { Change } from "../../rules/rule.js";
import { runRules, sightingKey } from "../../rules/run-rules.js";
import { buildMovingFleet } from "./moved-versions.js";

/** A change, what Flux will do with it, and what the rules make of that. */
export interface Review extends Change {
  /** Everything at the head was looked at, and not only what the change touches. */
  readonly everything: boolean;
  readonly sightings: readonly Sighting[];
}

export function sideOf({ tree }: Revision, revision: string, other?: Revision): Side {
  return { tree, revision, otherTree: other?.tree };
}

async function compare(workspace: Workspace, base: Revision | undefined, all: boolean | undefined): Promise<Review> {
  const { head } = workspace.revisions;
  const changed = base ? changedPaths(base.tree, head.tree) : [];
  const everything = all ?? changed.length === 0;
  const baseSide = base && changed.length > 0 ? sideOf(base, "base", head) : undefined;
  const { pairs, removed } = await buildMovingFleet(workspace, baseSide, sideOf(head, "head", base), everything);
  requireFluxObjects(
    workspace,
    pairs.map((pair) => pair.head),
  );
  const plans = await Promise.all(
    pairs.map((pair) => planCluster(workspace, pair, { everything, baseCommit: base?.commit })),
  );
  const change = {
    workspace,
    plans,
    base: (base ?? head).tree,
    head: head.tree,
    changedPaths: changed,
    removedClusters: removed,
  };
  return { ...change, everything, sightings: await runRules(change, everything) };
}

/** Keeps of `whole` what is new since some commit, and still holds against the merge base. */
async function narrowed(whole: Review, since: Revision): Promise<Review> {
  const { workspace } = whole;
  const recent = await compare(workspace, since, false);
  const keysOf = (review: Review): Set<string> => new Set(review.sightings.map(sightingKey));
  const fresh = keysOf(recent);
  let { sightings } = whole;
  // A commit can also give an earlier edit its finding, as by taking back the version bump that shipped it.
  if (sightings.some((each) => !fresh.has(sightingKey(each)))) {
    const earlier = { ...workspace, revisions: { ...workspace.revisions, head: since } };
    const known = keysOf(await compare(earlier, workspace.revisions.base, false));
    sightings = sightings.filter((each) => fresh.has(sightingKey(each)) || !known.has(sightingKey(each)));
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
  return { ...whole, plans, changedPaths: recent.changedPaths, sightings };
}

export async function reviewChange(workspace: Workspace): Promise<Review> {
  const { options, revisions } = workspace;
  const all = options.all ?? (options.staged || options.since ? false : undefined);
  const whole = await compare(workspace, revisions.base, all);
  return revisions.since && !whole.everything ? narrowed(whole, revisions.since) : whole;
}
