import type { Cluster, Entry } from "../cluster/model.js";
import type { Workspace } from "../cluster/workspace.js";
import type { Severity } from "../core/report.js";
import type { RuleId } from "../core/rule-ids.js";
import type { Tree } from "../git/tree.js";
import type { Release } from "../helm/release.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import type { Observation } from "../plan/observation.js";

export type Family = "Will not take effect" | "Versions and schemas" | "Will fail" | "Destroys";

export type Seen = Observation & { readonly cluster: string };

/** A change, and what each cluster will do with it. */
export interface Change {
  readonly workspace: Workspace;
  readonly plans: readonly ClusterPlan[];
  readonly base: Tree;
  readonly head: Tree;
  readonly changedPaths: readonly string[];
  /** Clusters whose entry the change removes, which have no plan. */
  readonly removedClusters: readonly Entry[];
}

/** One cluster on one side. Rules need look only at the appliers and releases named, as the rest is the same on both. */
export interface ClusterView {
  readonly cluster: Cluster;
  readonly examined: ReadonlySet<string>;
  readonly releases: readonly Release[];
}

type Sightings = readonly Seen[] | Promise<readonly Seen[]>;

/** Finds what a change does. */
export type ChangeCheck = (change: Change) => Sightings;

/** Finds what is wrong on one side. It is run on both, and what the base has too is not brought by the change. */
export type StateCheck = (views: readonly ClusterView[], workspace: Workspace) => Sightings;

/** A rule with neither check reports the faults that planning finds, because verdicts depend on them. */
export interface Rule {
  readonly id: RuleId;
  readonly family: Family;
  readonly severity: Severity;
  readonly summary: string;
  readonly onChange?: ChangeCheck;
  readonly onState?: StateCheck;
}

type Observations = readonly Observation[] | Promise<readonly Observation[]>;

export function inEachPlan(check: (plan: ClusterPlan, change: Change) => Observations): ChangeCheck {
  return async (change) => {
    const found = await Promise.all(
      change.plans.map(async (plan) => (await check(plan, change)).map((each) => ({ ...each, cluster: plan.name }))),
    );
    return found.flat();
  };
}

export function inEachCluster(check: (view: ClusterView, workspace: Workspace) => Observations): StateCheck {
  return async (views, workspace) => {
    const found = await Promise.all(
      views.map(async (view) =>
        (await check(view, workspace)).map((each) => ({ ...each, cluster: view.cluster.entry.name })),
      ),
    );
    return found.flat();
  };
}

/** `apps/web`, from the subject `HelmRelease apps/web`. */
export function withoutKind(subject: string): string {
  return subject.slice(subject.indexOf(" ") + 1);
}
