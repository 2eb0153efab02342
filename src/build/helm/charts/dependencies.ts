import type { SizeLimit } from "../../../flux/versions/size-limits.js";
import { spanInFile } from "../../../lib/files/span.js";
import { Tree } from "../../../lib/git/tree.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import { satisfies } from "../../../lib/semver.js";
import type { Remote } from "../../../load/remote/remote.js";
import type { Artifact } from "../../../load/sources/artifact.js";
import { ChartError, ChartUnavailable, type Dependency, dependenciesOf, subchartNames } from "./chart.js";
import { checkSize, loadChart, openChart, withSubchartsUnpacked } from "./load.js";
import { staleLocksIn, UPDATE_LOCK } from "./lock.js";

/** A dependency's path in the artifact, unless it is remote. */
export function localPathOf(chartPath: string, { repository, name }: Dependency): string | undefined {
  if (repository === "") return childPath(chartPath, `charts/${name}`);
  return repository.startsWith("file://")
    ? clampPath(childPath(chartPath, repository.slice("file://".length)))
    : undefined;
}

function dependencyError({ name, file, position }: Dependency, field: string, cause: string, help: string): ChartError {
  const spans = [spanInFile(file, ["dependencies", position, field])];
  return new ChartError(`its dependency ${name} ${cause}`, { help, spans });
}

async function readLocal(artifact: Artifact, path: string, dependency: Dependency): Promise<Tree> {
  if (!artifact.has(path)) {
    const { cause, help = "correct its repository, or add the chart", isCertain } = artifact.explainAbsence(path);
    if (!isCertain) throw new ChartUnavailable("unsupported", `${path} ${cause}`);
    throw dependencyError(dependency, "repository", `is not there: ${path} ${cause}`, help);
  }
  const { version } = await openChart(artifact, path);
  if (satisfies(version, dependency.version || "*")) return loadChart(artifact, path);
  const cause = `is at version ${version}, which does not meet ${dependency.version}`;
  throw dependencyError(dependency, "version", cause, "widen the constraint, and update Chart.lock if there is one");
}

async function fetchRemote(remote: Remote, dependency: Dependency, indexLimit: SizeLimit): Promise<Tree> {
  const { name, version, repository } = dependency;
  if (!/^(https?|oci):\/\//.test(repository)) {
    const help = "Flux needs an http, https, oci or file URL here";
    throw dependencyError(dependency, "repository", `has the repository "${repository}"`, help);
  }
  const answer = await remote.chart({ url: repository, name, version: version || "*" });
  if (answer.status === "ok") {
    checkSize(`the index that lists its dependency ${name}`, answer.value.indexBytes, indexLimit);
    return withSubchartsUnpacked(answer.value.files);
  }
  if (answer.status === "unreachable")
    throw new ChartUnavailable(answer.code, `the dependency ${name} was not fetched: ${answer.reason}`);
  const help = answer.help ?? "ask for a version that the repository has";
  throw dependencyError(dependency, "version", `cannot be had: ${answer.reason}`, help);
}

/** A lock file's list replaces Chart.yaml's, and Flux fetches nothing if `charts/` holds as many charts as that list. */
function missingFrom(files: Tree): Dependency[] {
  const { declared, locked } = dependenciesOf(files);
  const wanted = locked ?? declared;
  const present = subchartNames(files);
  if (present.length === wanted.length) return [];
  return wanted.filter(({ name, alias }) => !present.includes(name) && !present.includes(alias ?? name));
}

/** Blames the lock file for a dependency that cannot be fetched and that Chart.yaml no longer asks for. */
function blamingLock(error: unknown, files: Tree, { name }: Dependency): unknown {
  const stale = error instanceof ChartError && staleLocksIn(files).find((each) => each.name === name);
  if (!stale) return error;
  const spans = [stale.asked, stale.locked];
  return new ChartError(stale.message, { rule: "chart-lock-stale", help: UPDATE_LOCK, spans });
}

/** A chart's files with the dependencies that it lacks put under `charts/`. Throws `ChartError` and `ChartUnavailable`. */
export async function withDependencies(
  files: Tree,
  artifact: Artifact,
  chartPath: string,
  remote: Remote,
  indexLimit: SizeLimit,
): Promise<Tree> {
  const settled = await Promise.allSettled(
    missingFrom(files).map((dependency) => {
      const path = localPathOf(chartPath, dependency);
      const chart =
        path === undefined ? fetchRemote(remote, dependency, indexLimit) : readLocal(artifact, path, dependency);
      return chart.catch((error) => Promise.reject(blamingLock(error, files, dependency)));
    }),
  );
  // Report a certain failure in preference to a download that failed.
  const refusals = settled.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  if (refusals.length > 0) throw refusals.find((reason) => !(reason instanceof ChartUnavailable)) ?? refusals[0];
  // Several aliases may stand for one chart.
  const charts = new Map(
    settled.flatMap((result) => (result.status === "fulfilled" ? [[result.value.hash, result.value] as const] : [])),
  );
  const added = [...charts.values()].flatMap((chart, index) =>
    [...chart.files].map(([path, file]) => [`charts/dependency-${index}/${path}`, file] as const),
  );
  return new Tree([...files.files, ...added]);
}
