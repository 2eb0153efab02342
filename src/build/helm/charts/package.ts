import { mergeMaps } from "../../../flux/values/merge.js";
import { textOf } from "../../../lib/files/span.js";
import { memoryFile, Tree } from "../../../lib/git/tree.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import type { Remote } from "../../../load/remote/remote.js";
import { Artifact } from "../../../load/sources/artifact.js";
import type { ChartRequest } from "../release.js";
import {
  type Chart,
  ChartError,
  ChartUnavailable,
  dependenciesOf,
  readMaps,
  readMetadata,
  type ValuesFile,
} from "./chart.js";
import { localPathOf, withDependencies } from "./dependencies.js";
import { loadChart, withSubchartsUnpacked } from "./load.js";

type ValuesRequest = Pick<ChartRequest, "valuesFiles" | "ignoresMissingValuesFiles">;

export const VALUES_FILES_OF_PUBLISHED =
  "valuesFiles of a published chart must be inside that chart; for your own values use valuesFrom";

/** The directories and files of an artifact that a build of the chart may read. */
export function chartRoots({ tree }: Artifact, request: Pick<ChartRequest, "chart" | "valuesFiles">): string[] {
  const path = clampPath(request.chart);
  const hasLocal = ["Chart.yaml", "requirements.yaml"].some((name) =>
    textOf(tree.files.get(childPath(path, name))).includes("file://"),
  );
  const { declared = [], locked = [] } = hasLocal ? dependenciesOf(tree, path && `${path}/`) : {};
  const dependencies = [...declared, ...locked].flatMap((dependency) => localPathOf(path, dependency) ?? []);
  return [...new Set([path, ...request.valuesFiles.map(clampPath), ...dependencies])];
}

export function chartInputs(artifact: Artifact, request: Pick<ChartRequest, "chart" | "valuesFiles">): Tree {
  const { tree } = artifact;
  return new Tree(tree.entries(chartRoots(artifact, request).flatMap((root) => [root, ...tree.pathsUnder(root)])));
}

function readValuesFiles(holder: Artifact, request: ValuesRequest, chartPath: string | undefined): ValuesFile[] {
  return request.valuesFiles.flatMap((written, position): ValuesFile[] => {
    const path = clampPath(written);
    const file = holder.tree.files.get(path);
    if (file) return [{ path, file, values: readMaps(path, file)[0] ?? {} }];
    if (request.ignoresMissingValuesFiles && !holder.has(path)) return [];
    const { cause, help, span, isCertain } = holder.explainAbsence(path);
    if (!isCertain) throw new ChartUnavailable("unsupported", `${path} ${cause}`);
    const besideChart = childPath(chartPath ?? "", path);
    const advice =
      chartPath === undefined
        ? VALUES_FILES_OF_PUBLISHED
        : holder.tree.isFile(besideChart)
          ? `paths count from the root of the source, not the chart: write ${besideChart}`
          : (help ?? "restore the file, or take it out of valuesFiles");
    const details = { help: advice, spans: span ? [span] : [], specPath: ["valuesFiles", position] };
    const message = `the values file ${path} ${holder.has(path) ? "is a directory" : cause}`;
    throw new ChartError(message, { rule: "values-file-missing", ...details });
  });
}

/** The merged valuesFiles replace values.yaml, whose values are lost unless it is one of them. */
function withDefaults(files: Tree, request: ValuesRequest, listed: readonly ValuesFile[]): Chart {
  const chartFile = files.files.get("Chart.yaml");
  if (!chartFile)
    throw new ChartError("the chart has no Chart.yaml", { help: "make sure that the source holds a Helm chart" });
  const metadata = readMetadata("Chart.yaml", chartFile);
  const own = files.files.get("values.yaml");
  if (request.valuesFiles.length === 0) {
    const defaults = own ? [{ path: "values.yaml", file: own, values: readMaps("values.yaml", own)[0] ?? {} }] : [];
    return { ...metadata, files, defaults };
  }
  if (!own) {
    const help = "add a values.yaml to the chart; an empty one is enough";
    const details = { rule: "values-file-missing", help, specPath: ["valuesFiles"] } as const;
    throw new ChartError("valuesFiles need the chart to have a values.yaml", details);
  }
  const merged = listed.map(({ values }) => values).reduce(mergeMaps, {});
  const values = memoryFile(JSON.stringify(merged));
  return { ...metadata, files: new Tree([...files.files, ["values.yaml", values]]), defaults: listed };
}

/** Builds a chart that is in a Git repository or bucket. Throws `ChartError` and `ChartUnavailable`. */
export async function packageChart(artifact: Artifact, request: ChartRequest, remote: Remote): Promise<Chart> {
  const path = clampPath(request.chart);
  const listed = readValuesFiles(artifact, request, path);
  const chart = withDefaults(await loadChart(artifact, path), request, listed);
  // Flux resolves no dependencies for a packaged chart.
  return artifact.tree.isFile(path)
    ? chart
    : { ...chart, files: await withDependencies(chart.files, artifact, path, remote, request.sizeLimits.index) };
}

/** A chart from a repository or an artifact, whose valuesFiles can only name its own files. */
export async function publishedChart(files: Tree, request: ValuesRequest): Promise<Chart> {
  const listed = readValuesFiles(Artifact.verbatim(files), request, undefined);
  return withDefaults(await withSubchartsUnpacked(files), request, listed);
}
