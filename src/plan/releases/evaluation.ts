import type { Release } from "../../build/helm/release.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { StoredChart } from "../../build/helm/resolving/stored-chart.js";
import type { Verdict } from "../../flux/verdict.js";
import type { CommitSummary } from "../../lib/git/commit-summary.js";
import type { Unknown, UnknownCode } from "../../lib/unknown.js";
import type { Comparison } from "./comparison.js";
import type { Decision } from "./decide.js";
import type { IgnoredEdit } from "./ignored-edit.js";

export interface Outcome {
  readonly verdict: Verdict;
  readonly reason: string;
  /** Set with the verdict `unknown`. */
  readonly code?: UnknownCode;
}

/** What Flux does about one release, with the evidence. */
export interface Evaluation extends Outcome {
  /** Helm runs only for a new commit, and renders what it rendered before. */
  readonly isRoutine?: boolean;
  readonly decision?: Decision;
  readonly charts?: { readonly base: ResolvedChart | undefined; readonly head: ResolvedChart | undefined };
  readonly deploys?: Comparison;
  readonly notDeployed?: Comparison;
  readonly ignoredEdit?: IgnoredEdit;
  /** New and edited CRDs that Helm does not apply. */
  readonly skippedCrds?: Comparison;
  /** What Helm will deploy, or would if nothing held it back. The rules check this. */
  readonly ships?: RenderedRelease;
  /** What runs now, if Helm upgrades it in place. */
  readonly replaces?: RenderedRelease;
  /** The change edits only the chart's documentation or comments. */
  readonly isOnlyProse?: boolean;
  readonly skips?: readonly Unknown[];
  /** For a release that the change resumes: what it was before its suspension, and so what runs. */
  readonly resumedFrom?: Release;
  readonly stored?: StoredChart;
  /** Earlier ignored edits that are part of the diffs. */
  readonly commits?: readonly CommitSummary[];
}
