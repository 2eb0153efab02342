import { remember } from "../../../lib/collections.js";
import { contentOf } from "../../../lib/git/tree.js";
import { clampPath } from "../../../lib/paths.js";
import type { Artifact } from "../../../load/sources/artifact.js";
import { isUnknownText, type Source } from "../../declared/model.js";
import { isOversized } from "../../kustomize/problem.js";
import type { Workspace } from "../../workspace.js";
import { ChartError, ChartUnavailable } from "../charts/chart.js";
import { checkSize, openChart } from "../charts/load.js";
import { chartInputs, packageChart } from "../charts/package.js";
import type { ChartRequest } from "../release.js";
import { caught, NOTHING_KNOWN, type ResolvedChart, unreadSource } from "./resolved-chart.js";

const packaged = new WeakMap<Artifact, Map<string, Promise<ResolvedChart["built"]>>>();

/** A chart in a Git repository or bucket, read from `artifact`, which may be from an earlier commit. */
export async function fromSource(
  workspace: Workspace,
  request: ChartRequest,
  source: Source,
  artifact: Artifact | undefined = source.artifact,
): Promise<ResolvedChart> {
  const directory = clampPath(request.chart);
  const revision = request.followsRevision && source.revision;
  const known = { ...NOTHING_KNOWN, source, revision, selector: `${source.revision} ${directory}` };
  if (!artifact) return { ...known, built: unreadSource(source, ["sourceRef"]) };
  const unknownPath = [request.chart, ...request.valuesFiles].find((path) => isUnknownText(request.holder, path));
  if (unknownPath) {
    const built = new ChartUnavailable(
      "unknown-variable",
      `the path ${unknownPath} depends on a variable from outside Git`,
    );
    return { ...known, selector: request.chart, built };
  }
  const inputs = chartInputs(artifact, request);
  if (request.chart.startsWith("/")) {
    const help = `write it as .${request.chart}`;
    const built = new ChartError(`its path ${request.chart} is not relative`, { help, specPath: ["chart"] });
    return { ...known, inputs, built };
  }
  const opened = await caught(() => {
    const archive = artifact.tree.files.get(directory);
    if (archive && !isOversized(archive)) checkSize(directory, contentOf(archive).length, request.sizeLimits.chart);
    return openChart(artifact, directory);
  });
  if (opened instanceof Error) return { ...known, inputs, built: opened };
  const key = JSON.stringify([directory, request.valuesFiles, request.ignoresMissingValuesFiles, request.sizeLimits]);
  const charts = remember(packaged, artifact, () => new Map<string, Promise<ResolvedChart["built"]>>());
  const built = await remember(charts, key, () => caught(() => packageChart(artifact, request, workspace.remote)));
  const { name, version } = opened;
  return { ...known, name, isNameCertain: true, version, inputs, directory, built, failsAtOnce: false };
}
