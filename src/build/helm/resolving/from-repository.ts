import { describeObject } from "../../../flux/kube-object.js";
import type { Tree } from "../../../lib/git/tree.js";
import { stringAt, valueAt } from "../../../lib/json.js";
import { baseName, childPath, clampPath } from "../../../lib/paths.js";
import { isExactVersion } from "../../../lib/semver.js";
import { Artifact } from "../../../load/sources/artifact.js";
import type { Resource } from "../../declared/model.js";
import { isUnknownText } from "../../declared/model.js";
import type { Workspace } from "../../workspace.js";
import { ChartError, ChartUnavailable } from "../charts/chart.js";
import { checkSize } from "../charts/load.js";
import { packageChart, publishedChart, VALUES_FILES_OF_PUBLISHED } from "../charts/package.js";
import type { ChartRequest, Release } from "../release.js";
import { keptChartOf } from "./kept-chart.js";
import { caught, isChart, NOT_CACHED, NOTHING_KNOWN, type ResolvedChart } from "./resolved-chart.js";

/** What source-controller refuses whatever the repository holds. */
function checkRemoteReference({ chart, version }: ChartRequest): void {
  // A placeholder may be filled in by a Kustomization that is not in Git.
  if (`${chart}${version}`.includes("${")) return;
  if (/[^-a-z0-9/.]/.test(chart)) {
    throw new ChartError(`"${chart}" is not a valid name for a chart in a Helm repository`, {
      help: "give the chart's name alone, which has only lower-case letters, digits, -, / and .",
      specPath: ["chart"],
    });
  }
  if (!/[\dxX*]/.test(version)) {
    throw new ChartError(`"${version}" is neither a version nor a range`, {
      help: 'name a version, or use "*" for the newest',
      specPath: ["version"],
    });
  }
}

/** source-controller goes by `type`, not by the URL, and refuses a mismatch before any request. */
function checkRepositoryType(repository: Resource, url: string): void {
  const isOci = stringAt(repository.body, "spec", "type") === "oci";
  if (isOci === url.startsWith("oci://") || !/^(oci|https?):/.test(url)) return;
  const mismatch = isOci ? "type: oci, but its URL does not start with oci://" : "an oci:// URL, but not type: oci";
  throw new ChartError(`${describeObject(repository)} has ${mismatch}`, {
    help: isOci ? "write the URL as oci://HOST/PATH, or remove the type" : "set type: oci on the HelmRepository",
    specPath: ["sourceRef"],
  });
}

/** Even without the chart, a valuesFiles path that names a file in a directory of this repository is a mistake. */
function ownValuesFileError({ declared }: Release, request: ChartRequest): ChartError | undefined {
  const { tree } = declared.request.workspace.fleet ?? declared.revision;
  const paths = request.valuesFiles.map(clampPath);
  const position = paths.findIndex((path) => path.includes("/") && tree.isFile(path));
  if (position < 0 || request.ignoresMissingValuesFiles || tree.isFile("Chart.yaml")) return undefined;
  const cause = `the values file ${paths[position]} is in this repository, and Flux looks for it in the chart`;
  const specPath = ["valuesFiles", position];
  return new ChartError(cause, { rule: "values-file-missing", help: VALUES_FILES_OF_PUBLISHED, specPath });
}

/** A published chart holds its dependencies, which a directory that stands in for it usually only names. */
async function asPublished({ remote }: Workspace, standIn: Tree, request: ChartRequest): Promise<Tree> {
  const files = standIn.subtree(clampPath(request.chart));
  const packaged = await caught(() =>
    packageChart(Artifact.verbatim(standIn), { ...request, valuesFiles: [] }, remote),
  );
  if (packaged instanceof ChartUnavailable) throw packaged;
  return isChart(packaged) ? packaged.files : files;
}

export async function fromHelmRepository(
  workspace: Workspace,
  release: Release,
  request: ChartRequest,
): Promise<ResolvedChart> {
  const { index, sources } = release.declared;
  const { chart: name, version, sourceRef, holder } = request;
  const repository = index.find(sourceRef);
  const url = stringAt(repository?.body, "spec", "url") ?? "";
  const isUnknown =
    isUnknownText(holder, name + version) || (repository !== undefined && isUnknownText(repository, url));
  const variables = isUnknownText(holder, version) && holder.unknowns;
  const known = {
    ...NOTHING_KNOWN,
    name: baseName(name),
    isNameCertain: !isUnknownText(holder, name),
    version: isExactVersion(version) ? version : undefined,
    selector: JSON.stringify([url.replace(/\/$/, ""), name, version, variables]),
  };
  const built = await caught(async () => {
    const standIn = sources.standIn(sourceRef);
    if (standIn?.isFile(childPath(clampPath(name), "Chart.yaml")))
      return publishedChart(await asPublished(workspace, standIn, request), request);
    if (!isUnknownText(holder, name + version)) checkRemoteReference(request);
    if (!repository) throw new ChartUnavailable("not-in-git", `${describeObject(sourceRef)} is not in Git`);
    if (isUnknown)
      throw new ChartUnavailable(
        "unknown-variable",
        "the chart's name, version or URL has a variable from outside Git",
      );
    checkRepositoryType(repository, url);
    const insecure = valueAt(repository.body, "spec", "insecure") === true;
    const answer = await workspace.remote.chart({ url, name, version, insecure });
    if (answer.status === "unreachable")
      throw workspace.host.offline
        ? new ChartUnavailable("offline", NOT_CACHED)
        : new ChartUnavailable(answer.code, answer.reason);
    if (answer.status === "missing")
      throw new ChartError(answer.reason, {
        help: answer.help ?? "ask for a chart and version that the repository has",
        specPath: ["version"],
      });
    const { files, indexBytes, archiveBytes } = answer.value;
    checkSize(`the index of ${describeObject(sourceRef)}`, indexBytes, request.sizeLimits.index);
    // With valuesFiles Flux packages the chart again, and never measures the download.
    if (request.valuesFiles.length === 0) checkSize("the chart's archive", archiveBytes, request.sizeLimits.chart);
    return publishedChart(files, request);
  });
  const isStandIn = sources.standIn(sourceRef) !== undefined;
  const kept = keptChartOf(release);
  const isAnotherVersion = kept?.isRequested === false;
  return {
    ...known,
    ...(kept?.isRequested && { inputs: kept.inputs, directory: clampPath(name) }),
    built: (built instanceof ChartUnavailable && ownValuesFileError(release, request)) || built,
    ...(isChart(built) && {
      name: built.name,
      version: (isStandIn && known.version) || (isAnotherVersion ? undefined : built.version),
    }),
  };
}
