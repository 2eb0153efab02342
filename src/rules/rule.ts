import type { ProblemLocation } from "../build/declared/locations.js";
import type { ClusterRoot, Declared, Owner, Resource } from "../build/declared/model.js";
import type { Release } from "../build/helm/release.js";
import type { RenderedRelease } from "../build/helm/rendered-release.js";
import type { Workspace } from "../build/workspace.js";
import type { Tree } from "../lib/git/tree.js";
import type { Unknown } from "../lib/unknown.js";
import type { Severity } from "../load/config/severity.js";
import type { Cluster } from "../plan/cluster.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import type { Problem, ProblemDetails, Subject } from "../plan/problem.js";
import type { ResourceChange } from "../plan/resource-changes.js";
import type { Examples } from "./examples/example.js";

/** Something that a rule could not check. */
export interface Unchecked extends Unknown {
  readonly subject: Subject;
  /** The lines that the change edits, if any. `not-checked` reports a notice at them. */
  readonly edited?: ProblemLocation[];
}

/** One cluster, in the revision that is being checked. */
export interface Context {
  readonly workspace: Workspace;
  readonly declared: Declared;
  /** For look-ups that include what charts render. */
  readonly cluster: Cluster;
  /** The cluster before the merge. Undefined while the base itself is checked, and when there is no change. */
  readonly before: Cluster | undefined;
  /** Every checked cluster, in the same revision. */
  readonly allDeclared: readonly Declared[];
  /** Lists something as not checked. */
  skip(unchecked: Unchecked): void;
}

export interface ResourceContext extends Context {
  /** Set for a resource that a Kustomization or ResourceSet applies. */
  readonly owner?: Owner;
  /** Set for a resource that a chart renders. */
  readonly helm?: RenderedRelease;
}

export interface ClusterContext extends Context {
  /** The releases that the change touches. */
  readonly releases: readonly Release[];
  /** What Kustomizations and ResourceSets add or edit with the change, or all that they apply under `--all`. */
  readonly resources: readonly Resource[];
  /** The change adds the whole cluster. */
  readonly isNewCluster?: boolean;
  /** The resources that the change deletes, by their key. */
  readonly deleted: ReadonlyMap<string, Resource>;
  /** What the change creates or edits, chart output included. At the base, the old versions, with no `before`. */
  readonly changes: readonly ResourceChange[];
  /** Everything is checked, not only what the change touches. */
  readonly everything: boolean;
}

/** The plan for a cluster, with what the rules found in it. */
export interface CheckedCluster extends ClusterPlan {
  /** The problems at the head, in what the change touches. */
  readonly problems: readonly Problem[];
  /** The problems that the change introduces. */
  readonly brought: readonly Problem[];
  readonly unchecked: readonly Unchecked[];
  /** The problems that would fail this render of a release, whether or not Flux deploys it. */
  failuresOf(helm: RenderedRelease): Promise<Problem[]>;
}

/** A change, and what each cluster will do with it. */
export interface Change {
  readonly workspace: Workspace;
  readonly plans: readonly CheckedCluster[];
  readonly base: Tree;
  readonly head: Tree;
  readonly changedPaths: readonly string[];
  /** Everything at the head is checked, not only what the change touches. */
  readonly everything: boolean;
  /** The clusters that the change removes, which have no plan. */
  readonly removedClusters: readonly ClusterRoot[];
  /** False if `--cluster` or `--path` may have left clusters out. */
  readonly hasEveryCluster: boolean;
}

/** A change, with the problems that the rules found in it. */
export interface Review extends Change {
  readonly problems: readonly Problem[];
  /** Sentences for the report, about what was left out. */
  readonly notes?: readonly string[];
}

export type InCluster = ProblemDetails & { readonly cluster: string };
export type Found<Details = ProblemDetails> = readonly Details[] | Promise<readonly Details[]>;

/**
 * A rule has one or more checks. The first five run on the head, and again on the base to find which problems are new.
 * Their problems can stop a Kustomization or fail a release. The last two run once, on the finished plan.
 */
export interface Checks {
  /** Checks each Kustomization and ResourceSet that the change touches. */
  owner?(owner: Owner, context: Context): Found;
  /** Checks each resource that a touched owner applies or a touched chart renders. */
  resource?(resource: Resource, context: ResourceContext): Found;
  /** Checks each of those resources that changes in place. */
  update?(before: Resource, after: Resource, context: ResourceContext): Found;
  /** Checks the chart, values and render of each release that Helm will deploy. */
  release?(helm: RenderedRelease, context: Context): Found;
  /** Checks the whole cluster as it will be after the merge. */
  cluster?(context: ClusterContext): Found;
  /** Checks what one cluster will do with the change. */
  plan?(plan: CheckedCluster, change: Change): Found;
  /** Checks the change across all clusters. */
  change?(change: Change): Found<InCluster>;
}

/** The texts are Markdown, with no markup other than code spans. */
export interface Rule extends Checks {
  readonly id: string;
  readonly category: "Will not take effect" | "Versions and schemas" | "Will fail" | "Destroys";
  readonly severity: Severity;
  readonly summary: string;
  /** What Flux does, and so why it matters. */
  readonly why: string;
  readonly firesWhen: string;
  readonly safeWay: string;
  /** The heading at the top of a pull request comment under which its findings go, if any. */
  readonly headline?: "Will not deploy" | "Will fail" | "Destroys";
  /** Set if a finding may be deliberate. An error then adds the note "if ACCEPT_IF, add … Preflux-Accept: …". */
  readonly acceptIf?: string;
  readonly examples: Examples;
  /** Limits `resource` and `update` to these kinds. */
  readonly kinds?: readonly string[];
}

export function defineRule(rule: Rule): Rule {
  return rule;
}
