import type { Declared } from "../build/declared/model.js";
import type { ClusterPair } from "../build/fleet.js";
import { clusterAfter } from "./after-merge.js";
import { Blockers } from "./blocked-by.js";
import type { Cluster } from "./cluster.js";
import { type InterimBuild, takesPlace } from "./interim-builds.js";
import type { ObjectPlan } from "./objects/changes.js";
import { ObjectPlanner } from "./objects/changes.js";
import { pinnedEdits } from "./objects/pinned-edits.js";
import type { Problem } from "./problem.js";
import { type InterimRelease, planInterimReleases, withInterimReinstalls } from "./releases/interim-releases.js";
import { planReleases } from "./releases/plans.js";
import type { ReleasePlan } from "./releases/release-plan.js";

/** What one cluster's Flux will do with a change. */
export interface ClusterPlan extends ClusterPair {
  readonly name: string;
  /** What runs before the merge. Undefined for a cluster that the change adds. */
  readonly before: Cluster | undefined;
  readonly objects: ObjectPlan;
  readonly releases: readonly ReleasePlan[];
  /** What Flux builds and deploys on the way, while a Kustomization has the new commit and its old spec. */
  readonly interim: { readonly builds: readonly InterimBuild[]; readonly releases: readonly InterimRelease[] };
  /** What runs once Flux has applied the change. */
  readonly after: Cluster;
}

/** Leads from the cluster that runs to the next one. `blocking` has the problems that stop an owner or fail an object. */
export async function planCluster(
  before: Cluster | undefined,
  head: Declared,
  blocking: readonly Problem[],
  baseCommit: string | undefined,
  interimBuilds: readonly InterimBuild[],
): Promise<ClusterPlan> {
  const { workspace } = head.request;
  const pair = { base: before?.declared, head };
  const blockers = new Blockers(pair, workspace.settings.targetBranch, blocking);
  const builds = interimBuilds.filter((build) => takesPlace(build, blockers));
  const { changes, blocked } = new ObjectPlanner(pair, blockers).plan(builds);
  const objects = { changes, blocked: new Map([...(await pinnedEdits(workspace, pair)), ...blocked]) };
  const context = { workspace, pair, baseCommit, objects, blockers };
  const onTheWay = await Promise.all(builds.map((build) => planInterimReleases(context, build)));
  const interim = { builds, releases: onTheWay.flat() };
  const releases = withInterimReinstalls(context, await planReleases(context), interim.releases);
  return withReleases({ ...pair, name: head.clusterRoot.name, before, objects, interim }, releases);
}

/** The plan with these releases, and with the cluster that results from them. */
export function withReleases(
  plan: Omit<ClusterPlan, "releases" | "after">,
  releases: readonly ReleasePlan[],
): ClusterPlan {
  return { ...plan, releases, after: clusterAfter(plan.head, plan.objects, releases) };
}
