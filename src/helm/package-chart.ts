import { LIMITS } from "../core/limits.js";
import { childPath, clampPath } from "../core/paths.js";
import { contentOf, memoryFile, Tree, type TreeFile } from "../git/tree.js";
import { isOversized } from "../kustomize/problem.js";
import { ArchiveError, unpackChart } from "../remote/archive.js";
import { satisfies } from "../remote/range.js";
import type { Remote } from "../remote/remote.js";
import { Artifact } from "../sources/artifact.js";
import { placeInFile, startOf, textOf } from "../sources/place.js";
import { mergeMaps } from "../values/merge.js";
import {
  type Chart,
  ChartError,
  ChartUnavailable,
  type Dependency,
  dependenciesOf,
  readMaps,
  readMetadata,
  subchartDirectories,
  subchartName,
  type ValuesFile,
} from "./chart.js";
import { applyHelmignore } from "./helmignore.js";
import type { ChartRequest } from "./release.js";

type ValuesRequest = Pick<ChartRequest, "valuesFiles" | "ignoresMissingValuesFiles">;

/** source-controller's own limit for one file of a chart. */
const FLUX_FILE_BYTES = 5 * 1024 * 1024;

function localPathOf(chartPath: string, { repository, name }: Dependency): string | undefined {
  if (repository === "") return childPath(chartPath, `charts/${name}`);
  return repository.startsWith("file://")
    ? clampPath(childPath(chartPath, repository.slice("file://".length)))
    : undefined;
}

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

async function unpack(path: string, file: TreeFile): Promise<Tree> {
  const fail = (cause: string): ChartError =>
    new ChartError(`${file.repoPath ?? path} cannot be unpacked: ${cause}`, {
      help: "package the chart again",
      places: [startOf(file)],
    });
  if (isOversized(file)) throw fail("it is larger than the limit for one file");
  try {
    return await unpackChart(contentOf(file));
  } catch (error) {
    throw error instanceof ArchiveError ? fail(error.message) : error;
  }
}

/** Unpacks subchart archives in place, at any depth, so that limits apply to them too. */
async function withSubchartsUnpacked(chart: Tree, depth = 0): Promise<Tree> {
  const archives = chart.entries(
    chart.paths.filter((path) => /^(charts\/[^/]+\/)*charts\/[^/_.][^/]*\.tgz$/.test(path)),
  );
  if (archives.length === 0) return chart;
  const files = new Map(chart.files);
  for (const [path, file] of archives) {
    files.delete(path);
    for (const [inner, each] of (await unpack(path, file)).files)
      files.set(`${path.slice(0, -".tgz".length)}/${inner}`, each);
    if (depth >= LIMITS.depth || files.size > LIMITS.archiveEntries) {
      throw new ChartError(`its subcharts pass the limit of ${LIMITS.depth} levels or ${LIMITS.archiveEntries} files`, {
        help: "simplify the chart",
      });
    }
  }
  return withSubchartsUnpacked(new Tree(files), depth + 1);
}

/** The chart at `path`, as far as source-controller reads it before deciding whether to rebuild. */
export async function openChart(
  artifact: Artifact,
  path: string,
): Promise<Pick<Chart, "name" | "version" | "metadata"> & { directory: Tree }> {
  const archive = artifact.tree.files.get(path);
  const directory = archive ? await unpack(path, archive) : artifact.tree.subtree(path);
  const file = directory.files.get("Chart.yaml");
  if (file) return { ...readMetadata(childPath(path, "Chart.yaml"), file), directory };
  const absent = artifact.has(path) ? childPath(path, "Chart.yaml") : path;
  const {
    cause,
    help = "correct the chart's path, which counts from the root of the source",
    place,
    isCertain,
  } = artifact.explainAbsence(absent);
  if (!isCertain) throw new ChartUnavailable(`${absent} ${cause}`);
  throw new ChartError(`${absent} ${cause}`, { help, places: place ? [place] : [], specPath: ["chart"] });
}

async function loadChart(artifact: Artifact, path: string): Promise<Tree> {
  const { directory } = await openChart(artifact, path);
  const files = artifact.tree.isFile(path) ? directory : applyHelmignore(directory);
  await files.preload();
  for (const [name, file] of files.files) {
    if (!isOversized(file) && contentOf(file).length <= FLUX_FILE_BYTES) continue;
    const cause = `${file.repoPath ?? name} is larger than Flux's limit of 5 MiB for a file of a chart`;
    throw new ChartError(cause, { help: "list it in .helmignore, or make it smaller", places: [startOf(file)] });
  }
  return withSubchartsUnpacked(files);
}

function readValuesFiles(holder: Artifact, request: ValuesRequest, chartPath: string | undefined): ValuesFile[] {
  return request.valuesFiles.flatMap((written, position): ValuesFile[] => {
    const path = clampPath(written);
    const file = holder.tree.files.get(path);
    if (file) return [{ path, file, values: readMaps(path, file)[0] ?? {} }];
    if (request.ignoresMissingValuesFiles && !holder.has(path)) return [];
    const { cause, help, place, isCertain } = holder.explainAbsence(path);
    if (!isCertain) throw new ChartUnavailable(`${path} ${cause}`);
    const besideChart = childPath(chartPath ?? "", path);
    const advice =
      chartPath === undefined
        ? "valuesFiles of a published chart must be inside that chart; for your own values use valuesFrom"
        : holder.tree.isFile(besideChart)
          ? `paths count from the root of the source, not the chart: write ${besideChart}`
          : (help ?? "restore the file, or take it out of valuesFiles");
    const details = {
      rule: "values-file-missing",
      help: advice,
      places: place ? [place] : [],
      specPath: ["valuesFiles", position],
    } as const;
    throw new ChartError(`the values file ${path} ${holder.has(path) ? "is a directory" : cause}`, details);
  });
}

/** The merged files replace values.yaml, which is no base to them unless it is listed. */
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
    throw new ChartError("valuesFiles need the chart to have a values.yaml", {
      rule: "values-file-missing",
      help,
      specPath: ["valuesFiles"],
    });
  }
  const merged = listed.map(({ values }) => values).reduce(mergeMaps, {});
  return {
    ...metadata,
    files: new Tree([...files.files, ["values.yaml", memoryFile(JSON.stringify(merged))]]),
    defaults: listed,
  };
}

async function fetchDependency(
  artifact: Artifact,
  chartPath: string,
  dependency: Dependency,
  remote: Remote,
): Promise<Tree> {
  const { name, version, repository, file, position } = dependency;
  const fail = (field: string, cause: string, help: string): ChartError =>
    new ChartError(`its dependency ${name} ${cause}`, {
      help,
      places: [placeInFile(file, ["dependencies", position, field])],
    });
  const local = localPathOf(chartPath, dependency);
  if (local !== undefined) {
    if (!artifact.has(local)) {
      const { cause, help = "correct its repository, or add the chart", isCertain } = artifact.explainAbsence(local);
      throw isCertain
        ? fail("repository", `is not there: ${local} ${cause}`, help)
        : new ChartUnavailable(`${local} ${cause}`);
    }
    const found = (await openChart(artifact, local)).version;
    if (satisfies(found, version || "*") !== true) {
      throw fail(
        "version",
        `is at version ${found}, which does not meet ${version}`,
        "widen the constraint, and update Chart.lock if there is one",
      );
    }
    return loadChart(artifact, local);
  }
  if (!/^(https?|oci):\/\//.test(repository))
    throw fail("repository", `has the repository "${repository}"`, "Flux needs an http, https, oci or file URL here");
  const answer = await remote.chart({ url: repository, name, version: version || "*" });
  if (answer.status === "missing")
    throw fail("version", `cannot be had: ${answer.reason}`, "ask for a version that the repository has");
  if (answer.status === "unreachable")
    throw new ChartUnavailable(`its dependency ${name} was not fetched: ${answer.reason}`);
  return withSubchartsUnpacked(answer.value.files);
}

/** A lock file's list replaces Chart.yaml's, and `charts/` is believed if it holds as many charts as are asked for. */
export function dependenciesToFetch(files: Tree): Dependency[] {
  const { declared, locked } = dependenciesOf(files);
  const wanted = locked ?? declared;
  const present = subchartDirectories(files).map((directory) => subchartName(files, directory));
  return present.length === wanted.length
    ? []
    : wanted.filter(({ name, alias }) => !present.includes(name) && !present.includes(alias ?? name));
}

/** Builds a chart that lies in a Git repository or bucket. Throws `ChartError` and `ChartUnavailable`. */
export async function packageChart(artifact: Artifact, request: ChartRequest, remote: Remote): Promise<Chart> {
  const path = clampPath(request.chart);
  const listed = readValuesFiles(artifact, request, path);
  const chart = withDefaults(await loadChart(artifact, path), request, listed);
  const wanted = artifact.tree.isFile(path) ? [] : dependenciesToFetch(chart.files);
  const settled = await Promise.allSettled(
    wanted.map((dependency) => fetchDependency(artifact, path, dependency, remote)),
  );
  const refusals = settled.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  if (refusals.length > 0) throw refusals.find((reason) => !(reason instanceof ChartUnavailable)) ?? refusals[0];
  const added = new Map<string, Tree>();
  for (const [index, result] of settled.entries()) {
    if (result.status === "fulfilled")
      added.set(
        result.value.digest,
        added.get(result.value.digest) ?? prefixed(result.value, `charts/dependency-${index}`),
      );
  }
  return {
    ...chart,
    files: new Tree([...chart.files.files, ...[...added.values()].flatMap(({ files }) => [...files])]),
  };
}

function prefixed(tree: Tree, directory: string): Tree {
  return new Tree([...tree.files].map(([path, file]) => [`${directory}/${path}`, file]));
}

/** A chart from a repository or an artifact, whose valuesFiles can only name its own files. */
export async function publishedChart(files: Tree, request: ValuesRequest): Promise<Chart> {
  const listed = readValuesFiles(Artifact.verbatim(files), request, undefined);
  return withDefaults(await withSubchartsUnpacked(files), request, listed);
}
