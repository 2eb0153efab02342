import { isHidden } from "../../build/declared/release-values.js";
import type { Chart } from "../../build/helm/charts/chart.js";
import { isTemplate } from "../../build/helm/charts/chart.js";
import type { Release } from "../../build/helm/release.js";
import { type RenderedRelease, renderAfresh, renderRelease } from "../../build/helm/rendered-release.js";
import { type Render, render } from "../../build/helm/rendering/render.js";
import { isChart, needsBump, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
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
  /** Why there is no diff of the edit. */
  readonly notRendered: string | undefined;
  /** The release with the edited chart. */
  readonly meant: RenderedRelease;
  /** The release with the stored chart. */
  readonly running: RenderedRelease;
}

export interface NotShipped {
  readonly ignoredEdit?: IgnoredEdit;
  readonly notDeployed?: Comparison;
  /** Why an edit that changes nothing in preflux's render may still matter in the cluster. */
  readonly mayMatter?: Unknown;
}

function whyItMayMatter(release: Release, edits: readonly FileEdit[]): Unknown | undefined {
  const { references, unknowns } = release.values();
  const hidden = edits.length > 0 && references.some(isHidden) && unknowns[0];
  if (hidden)
    return unknown(hidden.code, `the edit may matter only with values that preflux cannot read (${hidden.reason})`);
  const asksCluster = ({ path, after }: FileEdit): boolean =>
    isTemplate(path) && /\bif\b[^}]*(Capabilities\.APIVersions|\blookup\b)/.test(textOf(after));
  const reason = "the edit may be in a part of the chart that depends on the cluster's APIs or objects";
  return edits.some(asksCluster) ? unknown("needs-cluster", reason) : undefined;
}

/** Whether every edit is to a default that the release's readable values override. */
function areOverridden(release: Release, edits: readonly FileEdit[], ...charts: ResolvedChart[]): boolean {
  const [before, after] = charts.map(({ built }) => built);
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

/** The part of a chart edit that does not deploy, given that Flux keeps its stored chart and so runs `running`. */
export async function notShipped(
  workspace: Workspace,
  { base: unedited, head: edited }: Record<"base" | "head", ResolvedChart>,
  running: RenderedRelease,
): Promise<NotShipped> {
  const { release } = running;
  const { request } = release;
  const edits = editedChartFiles(unedited, edited);
  const isSamePackage =
    isChart(unedited.built) && isChart(edited.built) && unedited.built.files.hash === edited.built.files.hash;
  const isBumpNeeded = request && needsBump(request, unedited) && needsBump(request, edited);
  if (!request || !isBumpNeeded || edits.length === 0 || isSamePackage) return {};

  const [meant, without] = await Promise.all([
    renderAfresh(workspace, release),
    renderRelease(workspace, release, unedited),
  ]);
  const significant = edits.filter((edit) => couldMatter(edit, request, edited));
  if (!meant.render || !without.render || !running.render || (meant.render.failure && without.render.failure)) {
    const notRendered = meant.fails ? undefined : (meant.skips[0]?.reason ?? "the chart was not rendered at the base");
    return significant.length > 0 ? { ignoredEdit: { files: significant, notRendered, meant, running } } : {};
  }
  const files = significant.length > 0 ? significant : edits;
  if (!rendersDiffer(without.render, meant.render)) {
    const notDeployed = await differenceInUpgrade(workspace, without.render, meant.render);
    if (notDeployed) return { ignoredEdit: { files, notRendered: undefined, meant, running }, notDeployed };
    return areOverridden(release, significant, unedited, edited)
      ? {}
      : { mayMatter: whyItMayMatter(release, significant) };
  }
  // Reverting an earlier ignored edit brings Git back to what runs, so nothing is left undeployed.
  if (!rendersDiffer(running.render, meant.render)) return {};
  return {
    ignoredEdit: { files, notRendered: meant.uncertainFailure?.reason, meant, running },
    notDeployed: differenceBetween(running.render, meant.render),
  };
}
