import type { Release } from "../../build/helm/release.js";
import { renderRelease } from "../../build/helm/rendered-release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { StoredChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";

/** The search for a cure gives up after this many commits, and takes the current chart. */
const MOST_TRIED = 12;

/** A stored chart that cannot render, while Git has its cure, is taken to have been refreshed by hand at that cure. */
export async function workingChart(
  workspace: Workspace,
  release: Release,
  current: ResolvedChart,
  stored: StoredChart,
): Promise<StoredChart> {
  const { edits, chartAt } = stored;
  if (edits.length === 0 || !(await renderRelease(workspace, release, stored.chart)).render?.failure) return stored;
  const renders = async (chart: ResolvedChart): Promise<boolean> =>
    (await renderRelease(workspace, release, chart)).render?.objects !== undefined;
  if (!(await renders(current))) return stored;
  for (const edit of edits.slice(1).toReversed().slice(0, MOST_TRIED)) {
    const chart = await chartAt?.(edit.commit);
    if (chart && (await renders(chart))) return { ...stored, chart, edits: edits.slice(0, edits.indexOf(edit)) };
  }
  return { ...stored, chart: current, edits: [] };
}
