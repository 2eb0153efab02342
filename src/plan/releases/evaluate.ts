import { isKeptByHelm } from "../../build/declared/markers.js";
import { ChartError } from "../../build/helm/charts/chart.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import {
  type Overrides,
  type RenderedRelease,
  renderAfresh,
  renderRelease,
} from "../../build/helm/rendered-release.js";
import { Past } from "../../build/helm/resolving/past-release.js";
import { resolveChart } from "../../build/helm/resolving/resolve-chart.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { type StoredChart, storedChart } from "../../build/helm/resolving/stored-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { Tree } from "../../lib/git/tree.js";
import { sameJson, valueAt } from "../../lib/json.js";
import { countOf } from "../../lib/phrases.js";
import { unknown } from "../../lib/unknown.js";
import { appliedPart } from "./applied-part.js";
import { editedChartFiles } from "./chart-edits.js";
import { type Comparison, changedPairs, differenceBetween, rendersDiffer } from "./comparison.js";
import { type Decision, decide } from "./decide.js";
import type { Evaluation, Outcome } from "./evaluation.js";
import { type LeftBehind, leftBehind } from "./ignored-edit.js";
import { forEitherPush } from "./uncertain-push.js";
import { workingChart } from "./working-chart.js";

/** A release on both sides, and what Flux makes of the difference. */
interface Situation {
  readonly workspace: Workspace;
  readonly base: Release;
  readonly head: Release;
  readonly charts: { readonly base: ResolvedChart; readonly head: ResolvedChart };
  readonly stored: StoredChart;
  readonly decision: Decision;
}

function unlessInDoubt(planned: Outcome, { doubt }: RenderedRelease): Outcome {
  return doubt ? { verdict: "unknown", ...doubt } : planned;
}

export async function evaluateInstall(workspace: Workspace, release: Release): Promise<Evaluation> {
  const chart = await resolveChart(workspace, release);
  const inspection = await renderRelease(workspace, release, chart, { action: "install" });
  const { render, skips } = inspection;
  const outcome = unlessInDoubt({ verdict: "install", reason: "it is a new release" }, inspection);
  const deploys = render?.objects && appliedPart(undefined, render, "install").deploys;
  return { ...outcome, charts: { base: undefined, head: chart }, deploys, ships: inspection, skips };
}

export async function evaluateUninstall(workspace: Workspace, release: Release): Promise<Evaluation> {
  const { render, skips } = await renderAfresh(workspace, release);
  const includes: Comparison["includes"] = (object) => object?.role === "resource" && !isKeptByHelm(object);
  const deploys = render?.objects && { before: render, after: undefined, includes };
  return { verdict: "uninstall", reason: "the HelmRelease is pruned, and Helm removes its release", deploys, skips };
}

/**
 * Decides what Flux does, and then proves it with three renders: what runs now, what Flux will run, and what the
 * author meant. The first against the second deploys; the second against the third does not.
 */
export async function evaluateChange(
  workspace: Workspace,
  base: Release,
  head: Release,
  baseCommit: string | undefined,
): Promise<Evaluation> {
  const [baseChart, headChart] = await Promise.all([resolveChart(workspace, base), resolveChart(workspace, head)]);
  const charts = { base: baseChart, head: headChart };
  const stored = await workingChart(
    workspace,
    base,
    baseChart,
    await storedChart(workspace, base, baseChart, baseCommit),
  );
  const decision = decide(
    { release: base, chart: baseChart },
    { release: head, chart: headChart },
    stored.isFailing,
    workspace.settings,
  );
  const situation = { workspace, base, head, charts, stored, decision };

  const isBuildFailing = headChart.built instanceof ChartError && (headChart.failsAtOnce || decision.rebuilds);
  if (isBuildFailing || head.values().failure) {
    const ships = await renderAfresh(workspace, head);
    const lost = isBuildFailing || decision.rebuilds ? {} : await leftBehindOnceMended(situation);
    return { verdict: "fail", reason: decision.reason, ...lost, decision, charts, ships };
  }
  const evaluateOn = (chart: StoredChart): Promise<Evaluation> =>
    (decision.action === "none" ? whenHelmRests : whenHelmRuns)({ ...situation, stored: chart });
  const evaluation = await (decision.rebuilds ? evaluateOn(stored) : forEitherPush(stored, evaluateOn));
  return { ...evaluation, decision, charts, stored };
}

/** A release that is resumed still runs what it had when it was suspended, so all that has piled up since deploys. */
export async function evaluateResume(
  workspace: Workspace,
  base: Release,
  head: Release,
  baseCommit: string | undefined,
): Promise<Evaluation> {
  const { repository } = workspace.revisions;
  const past = repository && baseCommit && (await new Past(workspace, repository, base).beforeSuspension(baseCommit));
  if (!past) return evaluateChange(workspace, base, head, baseCommit);
  const evaluation = await evaluateChange(workspace, past.release, head, past.commit);
  // An earlier edit that Flux ignored is not this change's doing.
  if (evaluation.decision?.action === "none") return evaluateChange(workspace, base, head, baseCommit);
  const [before, after] = await Promise.all([resolveChart(workspace, base), resolveChart(workspace, head)]);
  return {
    ...evaluation,
    reason: `it is resumed, with all edits since its suspension: ${evaluation.reason}`,
    ignoredEdit: editedChartFiles(before, after).length > 0 ? evaluation.ignoredEdit : undefined,
    resumedFrom: past.release,
  };
}

/** Mending the values will not ship an unbumped edit either, so that is judged with the last values that worked. */
async function leftBehindOnceMended({ workspace, base, head, charts, stored }: Situation): Promise<LeftBehind> {
  if (base.values().failure || editedChartFiles(charts.base, charts.head).length === 0) return {};
  const release = { ...head, values: base.values };
  const running = await renderRelease(workspace, release, stored.chart);
  return leftBehind(workspace, { release, unedited: charts.base, edited: charts.head, running });
}

async function whenHelmRests({ workspace, base, head, charts, stored, decision }: Situation): Promise<Evaluation> {
  const running = await renderRelease(workspace, head, stored.chart, { postRenderSpec: base.spec });
  const { ignoredEdit, notDeployed, doubt } = await leftBehind(workspace, {
    release: head,
    unedited: charts.base,
    edited: charts.head,
    running,
  });
  const unbumped = `the chart is edited, but its version stays ${charts.head.version}`;
  if (ignoredEdit?.notRendered)
    return { verdict: "ignored", reason: `${unbumped}; it was not rendered`, ignoredEdit, skips: running.skips };
  if (ignoredEdit) return { verdict: "ignored", reason: unbumped, ignoredEdit, notDeployed, commits: stored.edits };
  if (doubt)
    return {
      verdict: "unknown",
      code: doubt.code,
      reason: `${unbumped}. The edit changes nothing here, but ${doubt.reason}`,
      skips: [doubt],
    };
  if (sameJson(base.spec.postRenderers, head.spec.postRenderers))
    return { verdict: "unchanged", reason: decision.reason };

  const postRendered = await renderRelease(workspace, head, stored.chart);
  const missed = differenceBetween(running.render, postRendered.render);
  if (!missed && running.render) return { verdict: "unchanged", reason: decision.reason };
  return {
    verdict: "ignored",
    reason: "this Flux version does not run Helm for a postRenderers edit",
    notDeployed: missed,
    skips: running.skips,
  };
}

/** Under `preserveValues`, Helm lays the new values over the last release's, on the last release's defaults. */
function preservedValues({ base, head, stored }: Situation, { built }: ResolvedChart): Overrides {
  if (valueAt(head.spec, "upgrade", "preserveValues") !== true) return {};
  const values = mergeMaps(base.values().composed.values, head.values().composed.values);
  if (!isChart(built) || !isChart(stored.chart.built)) return { values };
  const files = new Tree([...built.files.files, ...stored.chart.built.files.entries(["values.yaml"])]);
  return { values, chart: { ...built, files } };
}

/** New values are often meant for a part of the chart that an earlier merge left undeployed. */
async function earlierEditsCaveat(
  { workspace, head, charts, stored }: Situation,
  chart: ResolvedChart,
): Promise<string> {
  if (chart !== stored.chart || stored.edits.length === 0) return "";
  const [kept, meant] = await Promise.all([
    renderRelease(workspace, head, chart),
    renderRelease(workspace, head, charts.head),
  ]);
  return kept.render && meant.render && rendersDiffer(kept.render, meant.render)
    ? `, but Helm runs with an old chart that lacks ${countOf(stored.edits.length, "earlier commit")} (preflux audit)`
    : "";
}

async function whenHelmRuns(situation: Situation): Promise<Evaluation> {
  const { workspace, base, head, charts, stored, decision } = situation;
  const shipsChart = decision.rebuilds || !head.request || !isChartInSource(head.request);
  const chart = shipsChart ? charts.head : stored.chart;
  const isUpgrade = decision.action === "upgrade";
  const action = isUpgrade ? "upgrade" : "install";
  const isActionKnown = decision.action !== "unknown";
  const preserved = isUpgrade || !isActionKnown ? preservedValues(situation, chart) : {};
  const [now, next] = await Promise.all([
    renderRelease(workspace, base, stored.chart, isUpgrade ? { action } : {}),
    renderRelease(workspace, head, chart, { ...preserved, ...(isActionKnown && { action }) }),
  ]);
  const { ignoredEdit, notDeployed }: LeftBehind = shipsChart
    ? {}
    : await leftBehind(workspace, {
        release: head,
        unedited: charts.base,
        edited: charts.head,
        running: await renderRelease(workspace, head, chart, preserved),
      });
  const shared = {
    ignoredEdit,
    notDeployed,
    skips: next.skips,
    commits: shipsChart || notDeployed ? stored.edits : [],
  };
  if (decision.action === "unknown" || decision.action === "none")
    return { ...shared, verdict: "unknown", code: decision.code, reason: decision.reason };

  const caveat = ignoredEdit ? ", but Helm runs with the old chart" : await earlierEditsCaveat(situation, chart);
  const planned = { verdict: decision.action, reason: decision.reason + caveat };
  const [before, after] = [now.render, next.render];
  const outcome = unlessInDoubt(planned, next);
  if (!before?.objects || !after?.objects) {
    const isRoutine =
      outcome === planned && decision.isRevisionOnly && editedChartFiles(charts.base, charts.head).length === 0;
    const skips = after?.objects
      ? [
          ...next.skips,
          unknown(
            now.skips[0]?.code ?? "build-failed",
            "there is no diff, because its chart was not rendered at the base",
          ),
        ]
      : next.skips;
    return { ...shared, ...outcome, isRoutine, ships: next, skips };
  }
  const { deploys, skippedCrds } = appliedPart(before, after, action);
  const isRoutine =
    outcome === planned && decision.isRevisionOnly && !skippedCrds && changedPairs(deploys).length === 0;
  return {
    ...shared,
    ...outcome,
    isRoutine,
    ships: next,
    replaces: isUpgrade ? now : undefined,
    deploys,
    skippedCrds,
    notDeployed: notDeployed ?? skippedCrds,
  };
}
