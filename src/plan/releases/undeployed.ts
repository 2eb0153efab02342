import type { Declared } from "../../build/declared/model.js";
import { isChartInSource, type Release, releasesOf } from "../../build/helm/release.js";
import { renderRelease } from "../../build/helm/rendered-release.js";
import { chartSourceOf, resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { type StoredChart, storedChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { countOf } from "../../lib/phrases.js";
import { leftBehind } from "./ignored-edit.js";
import type { ReleasePlan } from "./plans.js";
import { forEitherPush } from "./uncertain-push.js";
import { workingChart } from "./working-chart.js";

async function undeployedIn(
  workspace: Workspace,
  release: Release,
  commit: string | undefined,
): Promise<ReleasePlan[]> {
  const { request } = release;
  if (
    !request ||
    !isChartInSource(request) ||
    request.followsRevision ||
    (await chartSourceOf(release, false))?.relation !== "delivers"
  )
    return [];
  const current = await resolveChart(workspace, release);
  const built = await storedChart(workspace, release, current, commit);
  const working = await workingChart(workspace, release, current, built);
  // Only edits that build on a cure suggest that it was deployed by hand.
  const stored = working.edits.length > 0 ? working : built;
  return [await forEitherPush(stored, (each) => editsMissingFrom(workspace, release, current, each))];
}

async function editsMissingFrom(
  workspace: Workspace,
  release: Release,
  current: ResolvedChart,
  stored: StoredChart,
): Promise<ReleasePlan> {
  const plan = {
    object: release.object,
    base: release,
    head: release,
    stored,
    verdict: "unchanged",
    reason: "",
  } as const;
  if (stored.edits.length === 0) return plan;
  const running = await renderRelease(workspace, release, stored.chart);
  const left = await leftBehind(workspace, { release, unedited: stored.chart, edited: current, running });
  if (!left.ignoredEdit) return plan;
  return {
    ...plan,
    ...left,
    verdict: "ignored",
    reason: `${countOf(stored.edits.length, "commit")} edited the chart since Flux last built version ${current.version}`,
    charts: { base: stored.chart, head: current },
    commits: stored.edits,
    skips: left.ignoredEdit.notRendered ? running.skips : [],
  };
}

/** For each release of a chart in Git, the edits up to `commit` that Flux never deployed. */
export async function undeployedEdits(
  workspace: Workspace,
  declared: Declared,
  commit: string | undefined,
): Promise<ReleasePlan[]> {
  return (
    await Promise.all([...releasesOf(declared).values()].map((release) => undeployedIn(workspace, release, commit)))
  ).flat();
}
