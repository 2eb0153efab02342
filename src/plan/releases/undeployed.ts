import type { Declared } from "../../build/declared/model.js";
import { isChartInSource, type Release, releasesOf } from "../../build/helm/release.js";
import { renderRelease } from "../../build/helm/rendered-release.js";
import { chartSourceOf, resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { type StoredChart, storedChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { countOf } from "../../lib/phrases.js";
import { notShipped } from "./ignored-edit.js";
import type { ReleasePlan } from "./release-plan.js";
import { planOf } from "./release-plan.js";
import { forEitherPush, workingChart } from "./stored-chart-guesses.js";

async function undeployedIn(
  workspace: Workspace,
  release: Release,
  commit: string | undefined,
): Promise<ReleasePlan[]> {
  const { request } = release;
  if (!request || !isChartInSource(request) || request.followsRevision) return [];
  if ((await chartSourceOf(release, false))?.relation !== "delivers") return [];
  const current = await resolveChart(workspace, release);
  const built = await storedChart(workspace, release, current, commit);
  const working = await workingChart(workspace, release, current, built);

  const planWith = async (stored: StoredChart): Promise<ReleasePlan> => {
    const unchanged = { ...planOf(release, release, "unchanged"), stored };
    const { chart, edits } = stored.deployed ?? stored;
    if (edits.length === 0) return unchanged;
    const charts = { base: chart, head: current };
    const running = await renderRelease(workspace, release, chart);
    const { ignoredEdit, notDeployed } = await notShipped(workspace, charts, running);
    if (!ignoredEdit) return unchanged;
    const commits = countOf(edits.length, "commit");
    const reason =
      stored.edits.length > 0
        ? `${commits} edited the chart since Flux last ${stored.deployed ? "deployed" : "built"} version ${current.version}`
        : `source-controller has rebuilt version ${current.version} with ${commits}, as it does after a restart, but Helm has not run since`;
    const skips = ignoredEdit.notRendered ? running.skips : [];
    return { ...unchanged, verdict: "ignored", reason, ignoredEdit, notDeployed, charts, commits: edits, skips };
  };
  // Assume that a fix to a broken chart was deployed by hand only if later commits went on editing the chart.
  return [await forEitherPush(working.edits.length > 0 ? working : built, planWith)];
}

/** For each release of a chart in Git, the edits up to `commit` that Flux never deployed. */
export async function undeployedEdits(
  workspace: Workspace,
  declared: Declared,
  commit: string | undefined,
): Promise<ReleasePlan[]> {
  const releases = [...releasesOf(declared).values()];
  return (await Promise.all(releases.map((release) => undeployedIn(workspace, release, commit)))).flat();
}
