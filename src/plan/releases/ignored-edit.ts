import { isHidden } from "../../build/declared/release-values.js";
import type { Chart } from "../../build/helm/charts/chart.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import { type RenderedRelease, renderAfresh, renderRelease } from "../../build/helm/rendered-release.js";
import { type Render, render } from "../../build/helm/rendering/render.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { Workspace } from "../../build/workspace.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { textOf } from "../../lib/files/span.js";
import { type JsonObject, sameJson } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import { couldMatter, editedChartFiles, type FileEdit } from "./chart-edits.js";
import { type Comparison, differenceBetween, rendersDiffer } from "./comparison.js";

/** An edit to a chart in Git that Flux will not ship. */
export interface IgnoredEdit {
  readonly files: readonly FileEdit[];
  /** Why it is not known what the edit would change. */
  readonly notRendered: string | undefined;
  /** What Helm would make of the edited chart. */
  readonly meant: RenderedRelease;
  /** What Helm makes of the stored chart. */
  readonly running: RenderedRelease;
}

export interface LeftBehind {
  readonly ignoredEdit?: IgnoredEdit;
  readonly notDeployed?: Comparison;
  /** The edit changes nothing in the render here, and this is why it might in the cluster. */
  readonly doubt?: Unknown;
}

export interface KeptChart {
  readonly release: Release;
  /** The chart before and after the edit. */
  readonly unedited: ResolvedChart;
  readonly edited: ResolvedChart;
  /** What Flux will be running. */
  readonly running: RenderedRelease;
}

function doubtAbout(release: Release, edits: readonly FileEdit[]): Unknown | undefined {
  const templates = edits.filter(({ path }) => /(^|\/)templates\//.test(path));
  const { references, unknowns } = release.values();
  const hidden = references.some(isHidden) && unknowns[0];
  if (hidden && edits.length > 0)
    return unknown(hidden.code, `it may matter under values that preflux cannot see (${hidden.reason})`);
  const asksCluster = templates.some(({ after }) =>
    /\bif\b[^}]*(Capabilities\.APIVersions|\blookup\b)/.test(textOf(after)),
  );
  return asksCluster
    ? unknown("needs-cluster", "it may be in a part that is rendered only for a cluster's own APIs or objects")
    : undefined;
}

/** Whether the edits are all to defaults that the release overrides where preflux can see it. */
function areOverridden({ release, unedited, edited }: KeptChart, edits: readonly FileEdit[]): boolean {
  const [before, after] = [unedited.built, edited.built];
  if (!isChart(before) || !isChart(after)) return false;
  const finalValues = ({ defaults }: Chart): JsonObject =>
    [...defaults.map(({ values }) => values), release.values().composed.values].reduce(mergeMaps, {});
  const isToDefaults = (edit: FileEdit): boolean =>
    after.defaults.some(({ file }) => file.repoPath !== undefined && file.repoPath === edit.after?.repoPath);
  return edits.every(isToDefaults) && sameJson(finalValues(before), finalValues(after));
}

/** An edit may be in a part that a chart renders only when it is upgraded. */
async function differenceInUpgrade(
  workspace: Workspace,
  ...renders: [Render, Render]
): Promise<Comparison | undefined> {
  const [before, after] = await Promise.all(
    renders.map(({ request }) => render(workspace, { ...request, action: "upgrade" })),
  );
  return differenceBetween(before, after);
}

/** What is lost of an edit to a chart, given that Flux keeps the one that it has stored. */
export async function leftBehind(workspace: Workspace, kept: KeptChart): Promise<LeftBehind> {
  const { release, unedited, edited, running } = kept;
  const { request } = release;
  const edits = editedChartFiles(unedited, edited);
  const isSamePackage =
    isChart(unedited.built) && isChart(edited.built) && unedited.built.files.hash === edited.built.files.hash;
  if (!request || !isChartInSource(request) || edits.length === 0 || isSamePackage) return {};

  const [meant, without] = await Promise.all([
    renderAfresh(workspace, release),
    renderRelease(workspace, release, unedited),
  ]);
  const significant = edits.filter((edit) => couldMatter(edit, request, edited));
  if (!meant.render || !without.render || !running.render || (meant.render.failure && without.render.failure)) {
    const notRendered = meant.fails ? undefined : (meant.skips[0]?.reason ?? "its chart was not rendered at the base");
    return significant.length > 0 ? { ignoredEdit: { files: significant, notRendered, meant, running } } : {};
  }
  const files = significant.length > 0 ? significant : edits;
  if (!rendersDiffer(without.render, meant.render)) {
    const notDeployed = await differenceInUpgrade(workspace, without.render, meant.render);
    if (notDeployed) return { ignoredEdit: { files, notRendered: undefined, meant, running }, notDeployed };
    return areOverridden(kept, significant) ? {} : { doubt: doubtAbout(release, significant) };
  }
  // An edit that only takes back an earlier ignored one leaves nothing behind.
  if (!rendersDiffer(running.render, meant.render)) return {};
  return {
    ignoredEdit: { files, notRendered: meant.doubt?.reason, meant, running },
    notDeployed: differenceBetween(running.render, meant.render),
  };
}
