// What helm-controller does with a release if nothing blocks the change.

import { isKeptByHelm } from "../../build/declared/markers.js";
import { ChartError } from "../../build/helm/charts/chart.js";
import type { Release } from "../../build/helm/release.js";
import { type Overrides, renderAfresh, renderRelease } from "../../build/helm/rendered-release.js";
import { Past } from "../../build/helm/resolving/past-release.js";
import { resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { isChart, needsBump, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { type StoredChart, storedChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import type { HelmAction } from "../../flux/helm-action.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { Tree } from "../../lib/git/tree.js";
import { sameJson, valueAt } from "../../lib/json.js";
import { countOf } from "../../lib/phrases.js";
import type { Unknown } from "../../lib/unknown.js";
import { because, unknown } from "../../lib/unknown.js";
import { appliedPart } from "./applied-part.js";
import { editedChartFiles } from "./chart-edits.js";
import { type Comparison, differenceBetween, rendersDiffer } from "./comparison.js";
import { decide } from "./decide.js";
import type { NotShipped } from "./ignored-edit.js";
import { notShipped } from "./ignored-edit.js";
import type { PlanContext, ReleasePlan } from "./release-plan.js";
import { planOf, unlessUnknown } from "./release-plan.js";
import { forEitherPush, workingChart } from "./stored-chart-guesses.js";

/** An edited release, and what the controllers decide to do about it. */
interface Update {
  readonly workspace: Workspace;
  readonly base: Release;
  readonly head: Release;
  readonly charts: { readonly base: ResolvedChart; readonly head: ResolvedChart };
  readonly stored: StoredChart;
  readonly helmAction: HelmAction;
  readonly rebuildsChart: boolean;
}

export async function planInstall(workspace: Workspace, release: Release): Promise<ReleasePlan> {
  const chart = await resolveChart(workspace, release);
  const ships = await renderRelease(workspace, release, chart, { action: "install" });
  const plan = unlessUnknown(planOf(undefined, release, "install", "it is a new release"), ships.uncertainFailure);
  const deploys = ships.render?.objects && appliedPart(undefined, ships.render, "install").deploys;
  return { ...plan, charts: { base: undefined, head: chart }, deploys, ships, skips: ships.skips };
}

export async function planUninstall(workspace: Workspace, base: Release): Promise<ReleasePlan> {
  const { render, skips } = await renderAfresh(workspace, base);
  const includes: Comparison["includes"] = (object) => object?.role === "resource" && !isKeptByHelm(object);
  const deploys = render?.objects && { before: render, after: undefined, includes, run: "uninstall" as const };
  const reason = "the HelmRelease is pruned, and Helm removes its release";
  return { object: base.object, base, head: undefined, verdict: "uninstall", reason, deploys, skips };
}

/**
 * Decides what Flux does, and shows the effect with three renders: what runs now, what Flux will run, and what the
 * author meant. The difference between the first two deploys. The difference between the last two does not.
 */
export async function planUpdate(
  { workspace, baseCommit }: Pick<PlanContext, "workspace" | "baseCommit">,
  base: Release,
  head: Release,
): Promise<ReleasePlan> {
  const [old, now] = await Promise.all([resolveChart(workspace, base), resolveChart(workspace, head)]);
  const charts = { base: old, head: now };
  const stored = await workingChart(workspace, base, old, await storedChart(workspace, base, old, baseCommit));
  const { helmAction, rebuildsChart } = decide({ ...base, chart: old }, { ...head, chart: now }, stored.isFailing);
  const update = { workspace, base, head, charts, stored, helmAction, rebuildsChart };

  const isBuildFailing = now.built instanceof ChartError && (now.failsAtOnce || rebuildsChart);
  if (isBuildFailing || head.values().failure) {
    const ships = await renderAfresh(workspace, head);
    const ignored = isBuildFailing || rebuildsChart ? {} : await ignoredWithOldValues(update);
    return { ...planOf(base, head, "fail", helmAction.reason), ...ignored, helmAction, charts, ships };
  }
  const planWith = (chart: StoredChart): Promise<ReleasePlan> =>
    (helmAction.type === "none" ? withoutHelmRun : withHelmRun)({ ...update, stored: chart });
  return {
    ...(await (rebuildsChart ? planWith(stored) : forEitherPush(stored, planWith))),
    helmAction,
    charts,
    stored,
  };
}

/** A suspended release still runs what it had when it was suspended, so resuming it deploys every edit since then. */
export async function planResume(context: PlanContext, base: Release, head: Release): Promise<ReleasePlan> {
  const { workspace, baseCommit } = context;
  const { repository } = workspace.revisions;
  const past = repository && baseCommit && (await new Past(workspace, repository, base).beforeSuspension(baseCommit));
  const plan = past && (await planUpdate({ workspace, baseCommit: past.commit }, past.release, head));
  // This change is not to blame for an earlier edit that Flux ignored.
  if (!past || !plan || plan.helmAction?.type === "none") return planUpdate(context, base, head);
  const [before, after] = await Promise.all([resolveChart(workspace, base), resolveChart(workspace, head)]);
  return {
    ...plan,
    reason: `it is resumed, with all edits since its suspension: ${plan.reason}`,
    ignoredEdit: editedChartFiles(before, after).length > 0 ? plan.ignoredEdit : undefined,
    resumedFrom: past.release,
  };
}

/** Fixing broken values will not ship an unbumped chart edit, so that edit is checked with the values of the base. */
async function ignoredWithOldValues({ workspace, base, head, charts, stored }: Update): Promise<NotShipped> {
  if (base.values().failure || editedChartFiles(charts.base, charts.head).length === 0) return {};
  return notShipped(workspace, charts, await renderRelease(workspace, { ...head, values: base.values }, stored.chart));
}

/** The earlier commits that Flux never deployed. As in `audit`, there are none if they left the render the same. */
async function undeployedCommits({ workspace, base, charts, stored }: Update): Promise<StoredChart["edits"]> {
  const { chart, edits } = stored.deployed ?? stored;
  if (edits.length === 0) return edits;
  const running = await renderRelease(workspace, base, chart);
  return (await notShipped(workspace, { base: chart, head: charts.base }, running)).ignoredEdit ? edits : [];
}

async function withoutHelmRun(update: Update): Promise<ReleasePlan> {
  const { workspace, base, head, charts, stored, helmAction } = update;
  const deployed = stored.deployed ?? stored;
  const running = await renderRelease(workspace, head, deployed.chart, { postRenderSpec: base.spec });
  const { ignoredEdit, notDeployed, mayMatter } = await notShipped(workspace, charts, running);
  const unbumped = `the chart is edited, but its version stays ${charts.head.version}`;
  const ignored = { ...planOf(base, head, "ignored", unbumped), ignoredEdit };
  if (ignoredEdit?.notRendered) return { ...ignored, reason: `${unbumped}; it was not rendered`, skips: running.skips };
  if (ignoredEdit) return { ...ignored, notDeployed, commits: await undeployedCommits(update) };
  if (mayMatter) return { ...unlessUnknown(ignored, because(unbumped, mayMatter)), skips: [mayMatter] };
  const unchanged = planOf(base, head, "unchanged", helmAction.reason);
  if (sameJson(base.spec.postRenderers, head.spec.postRenderers)) return unchanged;

  const missed = differenceBetween(running.render, (await renderRelease(workspace, head, deployed.chart)).render);
  const reason = "this Flux version does not run Helm for a postRenderers edit";
  return !missed && running.render ? unchanged : { ...ignored, reason, notDeployed: missed, skips: running.skips };
}

/** Under `preserveValues`, Helm merges the new values into the last release's, and keeps its chart defaults. */
function preservedValues({ base, head, stored }: Update, { built }: ResolvedChart): Overrides {
  if (valueAt(head.spec, "upgrade", "preserveValues") !== true) return {};
  const values = mergeMaps(base.values().composed.values, head.values().composed.values);
  if (!isChart(built) || !isChart(stored.chart.built)) return { values };
  const files = new Tree([...built.files.files, ...stored.chart.built.files.entries(["values.yaml"])]);
  return { values, chart: { ...built, files } };
}

/** New values are often meant for a part of the chart that an earlier merge left undeployed. */
async function earlierEditsCaveat({ workspace, head, charts, stored }: Update, chart: ResolvedChart): Promise<string> {
  if (chart !== stored.chart || stored.edits.length === 0) return "";
  const [kept, meant] = await Promise.all([
    renderRelease(workspace, head, chart),
    renderRelease(workspace, head, charts.head),
  ]);
  return kept.render && meant.render && rendersDiffer(kept.render, meant.render)
    ? `, but Helm runs with an old chart that lacks ${countOf(stored.edits.length, "earlier commit")} (preflux audit)`
    : "";
}

/** A release that has failed or is suspended may not have reached the base, which the diff starts from. */
function otherVersionDeployed({ declared, object }: Release, { version }: ResolvedChart): Unknown[] {
  const running = declared.facts.live?.statusOf(object)?.deployed?.chartVersion;
  const bare = (text: string): string => text.replace(/^v|[+_].*/g, "");
  if (!running || !version || object.target !== "" || bare(running) === bare(version)) return [];
  return [unknown("history", `the diff starts from version ${version} of its chart, but the cluster runs ${running}`)];
}

async function withHelmRun(update: Update): Promise<ReleasePlan> {
  const {
    workspace,
    base,
    head,
    charts,
    stored,
    helmAction: { type, code, reason },
  } = update;
  const shipsChart = update.rebuildsChart || !head.request || !needsBump(head.request, charts.base);
  const chart = shipsChart ? charts.head : stored.chart;
  const deployed = stored.deployed ?? stored;
  const isUpgrade = type === "upgrade";
  const action = isUpgrade ? "upgrade" : "install";
  const preserved = isUpgrade || type === "unknown" ? preservedValues(update, chart) : {};
  const [now, next] = await Promise.all([
    renderRelease(workspace, base, deployed.chart, isUpgrade ? { action } : {}),
    renderRelease(workspace, head, chart, { ...preserved, ...(type !== "unknown" && { action }) }),
  ]);
  const { ignoredEdit, notDeployed }: NotShipped = shipsChart
    ? {}
    : await notShipped(workspace, charts, await renderRelease(workspace, head, chart, preserved));
  const evidence = {
    ignoredEdit,
    notDeployed,
    skips: [...next.skips, ...otherVersionDeployed(base, charts.base)],
    commits: shipsChart || notDeployed ? await undeployedCommits(update) : deployed.edits.slice(stored.edits.length),
  };
  if (type === "unknown" || type === "none") return { ...planOf(base, head, "unknown", reason), code, ...evidence };

  const caveat = ignoredEdit ? ", but Helm runs with the old chart" : await earlierEditsCaveat(update, chart);
  const plan = unlessUnknown(
    { ...planOf(base, head, type, reason + caveat), ...evidence, ships: next },
    next.uncertainFailure,
  );
  const isRevisionOnly = !next.uncertainFailure && update.helmAction.isRevisionOnly;
  const [before, after] = [now.render, next.render];
  if (!before?.objects || !after?.objects) {
    const isRoutine = isRevisionOnly && editedChartFiles(charts.base, charts.head).length === 0;
    const noDiff = unknown(
      now.skips[0]?.code ?? "build-failed",
      "there is no diff, because the chart was not rendered at the base",
    );
    return { ...plan, isRoutine, skips: after?.objects ? [...next.skips, noDiff] : next.skips };
  }
  const { deploys, skippedCrds } = appliedPart(before, after, action);
  const isRoutine = isRevisionOnly && !skippedCrds && !rendersDiffer(before, after);
  const replaces = isUpgrade ? now : undefined;
  return { ...plan, isRoutine, replaces, deploys, skippedCrds, notDeployed: notDeployed ?? skippedCrds };
}
