// Git does not always show which chart source-controller has stored.

import type { Release } from "../../build/helm/release.js";
import { renderRelease } from "../../build/helm/rendered-release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { StoredChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { unknown } from "../../lib/unknown.js";
import type { ReleasePlan } from "./release-plan.js";
import { unlessUnknown } from "./release-plan.js";

/** The search for the fixing commit gives up after this many, and takes the current chart. */
const MOST_TRIED = 12;

/** If the stored chart fails to render and a later commit fixes it, assumes that someone forced a rebuild then. */
export async function workingChart(
  workspace: Workspace,
  release: Release,
  current: ResolvedChart,
  stored: StoredChart,
): Promise<StoredChart> {
  const { edits, chartAt } = stored;
  if (
    edits.length === 0 ||
    stored.isObserved ||
    !(await renderRelease(workspace, release, stored.chart)).render?.failure
  )
    return stored;
  const renders = async (chart: ResolvedChart): Promise<boolean> =>
    (await renderRelease(workspace, release, chart)).render?.objects !== undefined;
  if (!(await renders(current))) return stored;
  for (const edit of edits.slice(1).toReversed().slice(0, MOST_TRIED)) {
    const chart = await chartAt?.(edit.commit);
    if (chart && (await renders(chart))) return { ...stored, chart, edits: edits.slice(0, edits.indexOf(edit)) };
  }
  return { ...stored, chart: current, edits: [] };
}

/** Plans a release with both charts that Flux may have stored, and says so if the results differ. */
export async function forEitherPush(
  stored: StoredChart,
  planWith: (stored: StoredChart) => Promise<ReleasePlan>,
): Promise<ReleasePlan> {
  const { ifPushedTogether: other, edits } = stored;
  const apart = await planWith(stored);
  if (!other || other.edits.length >= edits.length) return apart;
  const together = await planWith(other);
  const isSameVerdict = apart.verdict === together.verdict;
  // The later chart lists only the commits that certainly did not deploy.
  if (isSameVerdict && Boolean(apart.ignoredEdit) === Boolean(together.ignoredEdit)) return together;
  const commit = edits[other.edits.length]?.commit.slice(0, 7);
  const reason = `Flux has the chart edit of ${commit} only if it was pushed together with the commit that last rebuilt the chart, and Git does not record pushes; raise the chart's version to be sure`;
  const why = unknown("history", reason);
  const plan = { ...apart, ignoredEdit: undefined, notDeployed: undefined, skips: [why, ...(apart.skips ?? [])] };
  return isSameVerdict ? plan : unlessUnknown({ ...plan, ships: undefined }, why);
}
