// A change can be right against its merge base and still go wrong once it is merged into a branch that has moved on.

import { requestedScope } from "../../../build/fleet.js";
import { type Workspace, withConfigOf } from "../../../build/workspace.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { changedPaths, preloadYaml } from "../../../lib/git/tree.js";
import { listOf } from "../../../lib/phrases.js";
import { mergeRevisions } from "../../../load/revisions/merge.js";
import { newProblems, type Problem } from "../../../plan/problem.js";
import type { ReleaseResult, Report } from "../../../report/report.js";
import type { Review } from "../../../rules/rule.js";
import { keyOfRelease, orderOf, reportOn } from "./assemble-report.js";
import { type Comparison, requestedComparison, reviewChange } from "./review.js";

interface MergeReview {
  /** The branch that has moved on. */
  readonly target: string;
  readonly conflicts: readonly string[];
  /** The merge against the tip, with only the errors and warnings that the change alone does not have. */
  readonly review?: Review;
}

/** Undefined if the target branch has not moved on, or already holds the change. */
async function reviewMerge(own: Review, { base, head, since, scope }: Comparison): Promise<MergeReview | undefined> {
  const { workspace } = own;
  const { repository, target } = workspace.revisions;
  if (!repository || !base || !target || changedPaths(base.tree, head.tree).length === 0) return undefined;
  const tip = { commit: target.commit, tree: await repository.treeAt(target.commit) };
  const [{ tree, conflicts }, atSince] = await Promise.all([
    mergeRevisions(repository, base, tip, head),
    // The merge as it would have been at `since`, so that a hook reports only what is new.
    since && mergeRevisions(repository, base, tip, since),
    preloadYaml(tip.tree),
  ]);
  if (conflicts.length > 0) return { target: target.name, conflicts };
  if (changedPaths(tip.tree, tree).length === 0) return undefined;
  const earlier = atSince?.conflicts.length === 0 ? { commit: tip.commit, tree: atSince.tree } : undefined;
  const merged = { base: tip, head: { ...head, tree }, since: earlier, all: false };
  try {
    const atMerge = await withConfigOf(workspace, merged);
    const review = await reviewChange(atMerge, {
      ...merged,
      scope: { ...scope, settingsOf: requestedScope(atMerge).settingsOf },
    });
    return { target: target.name, conflicts, review: { ...review, problems: addedBy(review, own, target.name) } };
  } catch (error) {
    if (!(error instanceof PrefluxError)) throw error;
    throw new PrefluxError(`after the merge into ${target.name}, ${error.message}`, error.nextStep);
  }
}

function addedBy(merge: Review, own: Review, target: string): Problem[] {
  const note = `this comes from the merge into ${target}, which has moved on since the change branched from it`;
  return newProblems(own.problems, merge.problems)
    .filter(({ severity }) => severity !== "notice")
    .map((each) => ({ ...each, notes: [note, ...(each.notes ?? [])] }));
}

function isWorse(merged: ReleaseResult, own: ReleaseResult | undefined): boolean {
  if (own?.verdict === "fail") return false;
  if (merged.verdict === "fail" || merged.verdict === "ignored") return merged.verdict !== own?.verdict;
  return merged.verdict === "upgrade" && own?.verdict === "upgrade" && merged.ignoredDiff !== null && !own.ignoredDiff;
}

/** Adds to the report of `own` what the merge into the target's tip will break or ignore. */
export async function withMergeIntoTip(report: Report, own: Review): Promise<Report> {
  const merge = await reviewMerge(own, requestedComparison(own.workspace));
  if (!merge) return report;
  const { target, conflicts, review } = merge;
  if (!review) {
    const note = `The change conflicts with ${target} in ${listOf(conflicts)}, so its merge was not checked.`;
    return { ...report, notes: [...report.notes, note] };
  }
  // The merge gets its own report, because the tip may have Secrets to hide that the head does not have.
  const merged = await reportOn(review);
  const ownReleases = new Map(report.releases.map((release) => [keyOfRelease(release), release]));
  const releases = merged.releases
    .filter((release) => isWorse(release, ownReleases.get(keyOfRelease(release))))
    .map((release) => ({ ...release, reason: `after the merge into ${target}, ${release.reason}` }));
  const named = new Set([
    ...releases.map(({ cluster }) => cluster),
    ...merged.findings.flatMap(({ clusters }) => clusters),
  ]);
  return {
    ...report,
    clusters: uniqueBy(
      [...report.clusters, ...merged.clusters.filter(({ name }) => named.has(name))],
      ({ name }) => name,
    ),
    releases: sortedBy(uniqueBy([...releases, ...report.releases], keyOfRelease), keyOfRelease),
    findings: sortedBy([...report.findings, ...merged.findings], orderOf),
    silenced: report.silenced + merged.silenced,
  };
}

/** The review of the change, plus the chart bumps that are needed because the target branch uses the same version. */
export async function reviewForFix(workspace: Workspace, comparison: Comparison): Promise<Review> {
  const own = await reviewChange(workspace, comparison);
  const bumps =
    (await reviewMerge(own, comparison))?.review?.problems.filter(({ repair }) => repair?.kind === "bump-chart") ?? [];
  // Their diffs are dropped, because they may show Secrets that only the tip has.
  return { ...own, problems: [...own.problems, ...bumps.map((each) => ({ ...each, notDeployed: undefined }))] };
}
