import type { Resource } from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import type { Release } from "../../build/helm/release.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { StoredChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import type { HelmAction } from "../../flux/helm-action.js";
import type { Verdict } from "../../flux/verdict.js";
import type { CommitSummary } from "../../lib/git/commit-summary.js";
import type { Unknown, UnknownCode } from "../../lib/unknown.js";
import type { BlockedBy, Blockers } from "../blocked-by.js";
import type { LateSuspension } from "../late-suspensions.js";
import type { ObjectPlan } from "../objects/changes.js";
import type { FileEdit } from "./chart-edits.js";
import type { Comparison } from "./comparison.js";
import type { IgnoredEdit } from "./ignored-edit.js";

/** What a change does to one release that it touches, with the evidence. */
export interface ReleasePlan {
  readonly object: Resource;
  readonly base: Release | undefined;
  readonly head: Release | undefined;
  readonly verdict: Verdict;
  readonly reason: string;
  /** Why the verdict is `unknown`. */
  readonly code?: UnknownCode;
  /** What all or part of the edit waits for. */
  readonly blockedBy?: BlockedBy;
  readonly blockedFiles?: readonly FileEdit[];
  /** A suspension that is merged together with the edit that makes Helm run. */
  readonly lateSuspension?: LateSuspension;
  /** Helm runs only for a new commit, and renders what it rendered before. */
  readonly isRoutine?: boolean;
  readonly helmAction?: HelmAction;
  readonly charts?: { readonly base: ResolvedChart | undefined; readonly head: ResolvedChart | undefined };
  readonly deploys?: Comparison;
  readonly notDeployed?: Comparison;
  readonly ignoredEdit?: IgnoredEdit;
  /** New and edited CRDs that Helm does not apply. */
  readonly skippedCrds?: Comparison;
  /** What Helm will deploy, or would if nothing blocked it. The rules check this. */
  readonly ships?: RenderedRelease;
  /** What runs now, if Helm upgrades it in place. */
  readonly replaces?: RenderedRelease;
  /** The change edits only the chart's documentation or comments. */
  readonly isOnlyProse?: boolean;
  readonly skips?: readonly Unknown[];
  /** For a release that the change resumes: its state before the suspension, which is what still runs. */
  readonly resumedFrom?: Release;
  readonly stored?: StoredChart;
  /** Earlier ignored edits that are part of the diffs. */
  readonly commits?: readonly CommitSummary[];
}

/** The input to planning a cluster's releases. */
export interface PlanContext {
  readonly workspace: Workspace;
  readonly pair: ClusterPair;
  readonly baseCommit: string | undefined;
  readonly blockers: Blockers;
  readonly objects: ObjectPlan;
}

export function planOf(base: Release | undefined, head: Release, verdict: Verdict, reason = ""): ReleasePlan {
  return { object: head.object, base, head, verdict, reason };
}

/** Gives a plan the verdict `unknown`, if there is a reason to. */
export function unlessUnknown(plan: ReleasePlan, why: Unknown | undefined): ReleasePlan {
  return why ? { ...plan, verdict: "unknown", code: why.code, reason: why.reason } : plan;
}
