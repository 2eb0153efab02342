import { remember } from "../../../lib/collections.js";
import { withBuildMetadata } from "../../../lib/semver.js";
import type { Source } from "../../declared/model.js";
import type { Workspace } from "../../workspace.js";
import { type Chart, ChartUnavailable } from "../charts/chart.js";
import { isChartInSource, type Release } from "../release.js";
import { fromArtifact } from "./from-artifact.js";
import { fromHelmRepository } from "./from-repository.js";
import { fromSource } from "./from-source.js";
import { NOTHING_KNOWN, type ResolvedChart } from "./resolved-chart.js";

/** The source that a release's chart comes from, unless that is a Helm repository. */
export function chartSourceOf(release: Release, fetch: boolean): Promise<Source> | undefined {
  const { request, declared } = release;
  if (!request || request.sourceRef.kind === "HelmRepository") return undefined;
  return declared.sources.resolve(request.sourceRef, { path: request.chart, fetch });
}

const resolved = new WeakMap<Release, Promise<ResolvedChart>>();

/** Finds, fetches and packages a release's chart. */
export function resolveChart(workspace: Workspace, release: Release): Promise<ResolvedChart> {
  return remember(resolved, release, async () => {
    const { request, spec } = release;
    if (!request) {
      const built = new ChartUnavailable("not-in-git", "the HelmChart in chartRef is not in Git");
      return { ...NOTHING_KNOWN, selector: JSON.stringify(spec.chartRef), built };
    }
    const source = await chartSourceOf(release, true);
    if (!source) return fromHelmRepository(workspace, release, request);
    return isChartInSource(request) ? fromSource(workspace, request, source) : fromArtifact(release, request, source);
  });
}

/** The version that templates see. Fixed placeholders stand for the commit, the digest and the generation. */
export function effectiveVersion(chart: Chart, { request }: Release, { revision }: ResolvedChart): string {
  const suffix = [revision !== false && "0a1b2c3d4e5f", request?.valuesFiles.length && "1"].filter(Boolean).join(".");
  return (suffix && withBuildMetadata(chart.version, suffix)) || chart.version;
}
