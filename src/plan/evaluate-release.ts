import type { Workspace } from "../cluster/workspace.js";
import { sameJson, stringAt, valueAt } from "../core/json.js";
import { clampPath } from "../core/paths.js";
import type { CommitSummary, Verdict } from "../core/report.js";
import { changedPaths, Tree, type TreeFile } from "../git/tree.js";
import { ChartError } from "../helm/chart.js";
import { applyHelmignore } from "../helm/helmignore.js";
import { isChartInSource, type Release } from "../helm/release.js";
import type { Render } from "../helm/render.js";
import type { RenderedObject } from "../helm/rendered.js";
import { isChart, type ResolvedChart, resolveChart } from "../helm/resolve-chart.js";
import { type StoredChart, storedChart } from "../helm/stored-chart.js";
import { documentsOf } from "../sources/place.js";
import { mergeMaps } from "../values/merge.js";
import { type Comparison, changedPairs, rendersDiffer } from "./comparison.js";
import { type Decision, decide } from "./decide.js";
import { chartFault, upgradeFaults } from "./faults/release.js";
import { type Inspection, inspect, inspectFresh } from "./inspect-release.js";
import { isKeptByHelm } from "./markers.js";
import { type Fault, wordsOf } from "./observation.js";

export interface FileEdit {
  /** In the chart's source. */
  readonly path: string;
  readonly before: TreeFile | undefined;
  readonly after: TreeFile | undefined;
}

/** An edit to a chart in Git that Flux will not ship. */
export interface IgnoredEdit {
  readonly files: readonly FileEdit[];
  /** Why it is not known what the edit would change. */
  readonly notRendered: string | undefined;
  /** What will go wrong once Flux does pick it up. */
  readonly latent: readonly Fault[];
}

/** What helm-controller does about a release, if the change reaches it. */
export interface Evaluation {
  readonly verdict: Verdict;
  readonly reason: string;
  readonly isRoutine?: boolean;
  readonly decision?: Decision;
  readonly charts?: { readonly base: ResolvedChart | undefined; readonly head: ResolvedChart | undefined };
  readonly deploys?: Comparison;
  readonly notDeployed?: Comparison;
  readonly ignoredEdit?: IgnoredEdit;
  /** Existing CRDs that the upgrade leaves as they are. */
  readonly ignoredCrds?: Comparison;
  readonly faults?: readonly Fault[];
  readonly skips?: readonly string[];
  readonly stored?: StoredChart;
  /** Earlier ignored edits that are part of the diffs. */
  readonly commits?: readonly CommitSummary[];
}

function outcomeOf(
  planned: Pick<Evaluation, "verdict" | "reason">,
  { faults, doubt }: Pick<Inspection, "faults" | "doubt">,
): Pick<Evaluation, "verdict" | "reason"> {
  if (faults[0]) return { verdict: "fail", reason: wordsOf(faults[0]) };
  return doubt ? { verdict: "unknown", reason: doubt } : planned;
}

const rendered = (render: Render | undefined): Render | undefined => (render?.objects ? render : undefined);

export async function evaluateInstall(workspace: Workspace, release: Release): Promise<Evaluation> {
  const [head, inspection] = await Promise.all([resolveChart(workspace, release), inspectFresh(workspace, release)]);
  const after = rendered(inspection.render);
  const { faults, skips } = inspection;
  const outcome = outcomeOf({ verdict: "install", reason: "it is a new release" }, inspection);
  return {
    ...outcome,
    charts: { base: undefined, head },
    deploys: after && { before: undefined, after },
    faults,
    skips,
  };
}

export async function evaluateUninstall(workspace: Workspace, release: Release): Promise<Evaluation> {
  const { render, skips } = await inspectFresh(workspace, release);
  const before = rendered(render);
  const deploys = before && {
    before,
    after: undefined,
    includes: (object: RenderedObject | undefined) => object?.role === "resource" && !isKeptByHelm(object),
  };
  return { verdict: "uninstall", reason: "the HelmRelease is pruned, and Helm removes its release", deploys, skips };
}

/** The policy under which an upgrade treats the chart's `crds/` directory. */
export function crdPolicyOf({ spec, cluster }: Release): string {
  return stringAt(spec, "upgrade", "crds") ?? (cluster.behaviours.createsCrdsOnUpgrade ? "Create" : "Skip");
}

export function editedChartFiles(base: ResolvedChart, head: ResolvedChart): FileEdit[] {
  const [before, after] = [base.inputs ?? new Tree(), head.inputs ?? new Tree()];
  return changedPaths(before, after).map((path) => ({
    path,
    before: before.files.get(path),
    after: after.files.get(path),
  }));
}

/** Without a render, an edit counts unless it is to documentation, to an ignored file, or only to a YAML file's form. */
function couldMatter({ path, before, after }: FileEdit, release: Release, chart: ResolvedChart): boolean {
  const directory = clampPath(release.request?.chart ?? "");
  const inner = path.slice(directory === "" ? 0 : directory.length + 1);
  const isListed = release.request?.valuesFiles.some((each) => clampPath(each) === path) ?? false;
  if (!isListed && path.startsWith(directory)) {
    if (
      /(^|\/)(README|CHANGELOG|LICENSE|NOTES|OWNERS)[^/]*$|^(ci|tests?|docs)\/|\.(md|gotmpl)$/i.test(inner) &&
      !/^(files|templates)\/(?!NOTES)/.test(inner)
    )
      return false;
    if (/^values[^/]*\.ya?ml$/.test(inner) && (inner !== "values.yaml" || release.request?.valuesFiles.length))
      return false;
    if (
      after &&
      chart.inputs &&
      !(chart.built instanceof ChartError) &&
      !applyHelmignore(chart.inputs.subtree(directory)).isFile(inner)
    )
      return false;
  }
  if (!before || !after || /(^|\/)templates\//.test(path) || !/\.(ya?ml|lock)$/.test(path)) return true;
  const [old, now] = [before, after].map((file) => documentsOf(file, "go").map(({ value }) => value));
  return !sameJson(old, now);
}

/** Under `preserveValues`, Helm lays the new values over the last release's, on the last release's defaults. */
function preserved(
  base: Release,
  head: Release,
  stored: ResolvedChart,
  chart: ResolvedChart,
): Parameters<typeof inspect>[3] {
  if (valueAt(head.spec, "upgrade", "preserveValues") !== true) return {};
  const values = mergeMaps(base.values().composed.values, head.values().composed.values);
  const oldDefaults = isChart(stored.built) ? stored.built.files.entries(["values.yaml"]) : [];
  return isChart(chart.built)
    ? { values, chart: { ...chart.built, files: new Tree([...chart.built.files.files, ...oldDefaults]) } }
    : { values };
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
  const decision = decide({ release: base, chart: baseChart }, { release: head, chart: headChart });
  const charts = { base: baseChart, head: headChart };
  const helmRuns = decision.action !== "none";
  const failsNow =
    head.values().failure || (headChart.built instanceof ChartError && (headChart.failsAtOnce || decision.rebuilds));
  if (failsNow) {
    const { faults } = await inspectFresh(workspace, head);
    return { ...outcomeOf({ verdict: "fail", reason: "" }, { faults, doubt: undefined }), decision, charts, faults };
  }

  const edits = editedChartFiles(baseChart, headChart);
  const stored = helmRuns || edits.length > 0 ? await storedChart(workspace, base, baseChart, baseCommit) : undefined;
  const storedOrBase = stored?.chart ?? baseChart;
  const shipsChart = helmRuns && (decision.rebuilds || !head.request || !isChartInSource(head.request));
  const nextChart = shipsChart ? headChart : storedOrBase;
  const overrides = helmRuns ? preserved(base, head, storedOrBase, nextChart) : { postRenderSpec: base.spec };
  const [now, next] = await Promise.all([
    inspect(workspace, base, storedOrBase),
    inspect(workspace, head, nextChart, overrides),
  ]);
  const common = { decision, charts, stored };
  const left = shipsChart
    ? {}
    : await whatStaysBehind(workspace, { base, head, baseChart, headChart, edits, next, helmRuns });
  const commits = shipsChart || left.notDeployed ? stored?.edits : [];

  if (decision.action === "none") {
    const skips = left.ignoredEdit?.notRendered ? next.skips : [];
    if (!left.ignoredEdit && !left.notDeployed)
      return { ...common, ...left, verdict: "unchanged", reason: decision.reason };
    const what = left.ignoredEdit
      ? `the chart is edited, but its version stays ${headChart.version}`
      : "this Flux version does not run Helm for a postRenderers edit";
    return {
      ...common,
      ...left,
      verdict: "ignored",
      reason: left.ignoredEdit?.notRendered ? `${what}; it was not rendered` : what,
      skips,
      commits,
    };
  }

  const [before, after] = [rendered(now.render), rendered(next.render)];
  const isUpgrade = decision.action === "upgrade";
  const faults = [...next.faults, ...(isUpgrade && before && after ? upgradeFaults(before, after) : [])];
  const policy = isUpgrade ? crdPolicyOf(head) : "CreateReplace";
  const isApplied = (old: RenderedObject | undefined, each: RenderedObject | undefined): boolean =>
    (old ?? each)?.role !== "crd" ||
    (each !== undefined && (policy === "CreateReplace" || (policy === "Create" && !old)));
  const deploys = before && after && { before, after, includes: isApplied };
  const crds = deploys && {
    ...deploys,
    includes: (old: RenderedObject | undefined, each: RenderedObject | undefined) =>
      Boolean(old && each) && !isApplied(old, each),
  };
  const ignoredCrds = crds && changedPairs(crds).length > 0 ? crds : undefined;
  const reason = left.ignoredEdit ? `${decision.reason}, but Helm runs with the old chart` : decision.reason;
  const outcome =
    decision.action === "unknown"
      ? { verdict: decision.action, reason }
      : outcomeOf({ verdict: decision.action, reason }, { faults, doubt: next.doubt });
  const isRoutine =
    outcome.verdict === "upgrade" &&
    decision.isRevisionOnly &&
    (deploys ? changedPairs(deploys).length === 0 && !ignoredCrds : edits.length === 0);
  const skips =
    after && !before ? [...next.skips, "there is no diff, because its chart was not rendered at the base"] : next.skips;
  const shown = decision.action === "unknown" ? undefined : deploys;
  return {
    ...common,
    notDeployed: ignoredCrds,
    ...left,
    ...outcome,
    isRoutine,
    deploys: shown,
    ignoredCrds,
    faults: decision.action === "unknown" ? [] : faults,
    skips,
    commits,
  };
}

interface Remainder {
  readonly base: Release;
  readonly head: Release;
  readonly baseChart: ResolvedChart;
  readonly headChart: ResolvedChart;
  readonly edits: readonly FileEdit[];
  /** What Flux will be running. */
  readonly next: Inspection;
  readonly helmRuns: boolean;
}

/** What the author edited that Flux does not ship, when it keeps the chart that it has stored. */
export async function whatStaysBehind(
  workspace: Workspace,
  given: Remainder,
): Promise<Pick<Evaluation, "ignoredEdit" | "notDeployed">> {
  const { base, head, baseChart, headChart, edits, next, helmRuns } = given;
  const missesPostRender = !helmRuns && !sameJson(base.spec.postRenderers, head.spec.postRenderers);
  const isSamePackage =
    isChart(baseChart.built) &&
    isChart(headChart.built) &&
    baseChart.built.files.digest === headChart.built.files.digest;
  const isEdited = edits.length > 0 && !isSamePackage && head.request !== undefined && isChartInSource(head.request);
  if (!isEdited && !missesPostRender) return {};
  const [meant, unedited] = await Promise.all([inspectFresh(workspace, head), inspect(workspace, head, baseChart)]);
  const notDeployed =
    rendered(next.render) && rendered(meant.render) ? { before: next.render, after: meant.render } : undefined;
  const differs = notDeployed && changedPairs(notDeployed).length > 0;
  if (!isEdited) return differs ? { notDeployed } : {};

  const latent = headChart.built instanceof ChartError ? [chartFault(head, headChart.built)] : meant.faults;
  if (unedited.render && meant.render && next.render && !(unedited.render.failure && meant.render.failure)) {
    // An edit that only takes back an earlier ignored one leaves nothing behind.
    const isLost = rendersDiffer(unedited.render, meant.render) && rendersDiffer(next.render, meant.render);
    if (isLost) return { ignoredEdit: { files: edits, notRendered: meant.doubt, latent }, notDeployed };
    return missesPostRender && differs ? { notDeployed } : {};
  }
  const files = edits.filter((edit) => couldMatter(edit, head, headChart));
  const notRendered =
    latent.length > 0 ? undefined : (meant.skips[0] ?? "its chart was not rendered: it does not build at the base");
  return files.length > 0 ? { ignoredEdit: { files, notRendered, latent } } : {};
}
