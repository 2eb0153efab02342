import { isUnknownText, type Source } from "../cluster/model.js";
import type { Workspace } from "../cluster/workspace.js";
import { remember } from "../core/collections.js";
import { type JsonObject, objectAt, stringAt, valueAt } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import { baseName, clampPath, parentOf } from "../core/paths.js";
import type { Tree } from "../git/tree.js";
import { compareChartVersions, isExactVersion, parseChartVersion, withBuildMetadata } from "../remote/range.js";
import type { Artifact } from "../sources/artifact.js";
import { OCI_REF_PRECEDENCE } from "../sources/git-ref.js";
import { type Chart, ChartError, ChartUnavailable } from "./chart.js";
import { openChart } from "./load-chart.js";
import { chartInputs, packageChart, publishedChart } from "./package-chart.js";
import { type ChartRequest, isChartInSource, type Release } from "./release.js";

/** What is known of the chart that a release asks for. */
export interface ResolvedChart {
  readonly name: string | undefined;
  /** False when the name is only the last part of a URL. */
  readonly isNameCertain: boolean;
  /** Of an OCIRepository. */
  readonly url?: string;
  /** The version without Flux's suffix. */
  readonly version: string | undefined;
  /** What picks the version. Where that is unknown, equal selectors still mean equal versions. */
  readonly selector: string;
  /** The commit or digest that Flux puts into the version: false if it puts none, undefined if it is unknown. */
  readonly revision: string | false | undefined;
  readonly source: Source | undefined;
  /** The files of the source that the chart is built from. */
  readonly inputs: Tree | undefined;
  /** Where among the inputs the chart itself is. */
  readonly directory?: string;
  readonly built: Chart | ChartError | ChartUnavailable;
  /** Flux meets the error at once, and not only when it next rebuilds the chart. */
  readonly failsAtOnce: boolean;
}

/** The same words for every chart, so that one notice covers them all. */
const NOT_CACHED = "it is not cached, and the run is offline";

const NOTHING_KNOWN = {
  name: undefined,
  isNameCertain: false,
  version: undefined,
  revision: false,
  source: undefined,
  inputs: undefined,
  failsAtOnce: true,
} as const;

async function caught<Result>(work: () => Promise<Result>): Promise<Result | ChartError | ChartUnavailable> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ChartError || error instanceof ChartUnavailable) return error;
    throw error;
  }
}

export function isChart(built: ResolvedChart["built"] | undefined): built is Chart {
  return built !== undefined && !(built instanceof Error);
}

/** The source that a release's chart comes from, unless that is a Helm repository. */
export function chartSourceOf(release: Release, fetch: boolean): Promise<Source> | undefined {
  const { request, cluster } = release;
  if (!request || request.sourceRef.kind === "HelmRepository") return undefined;
  return cluster.sources.resolve(request.sourceRef, { path: request.chart, fetch });
}

const resolved = new WeakMap<Release, Promise<ResolvedChart>>();

/** Finds, fetches and packages a release's chart. */
export function resolveChart(workspace: Workspace, release: Release): Promise<ResolvedChart> {
  return remember(resolved, release, async () => {
    const { request, spec } = release;
    if (!request) {
      const selector = JSON.stringify(spec.chartRef);
      return {
        ...NOTHING_KNOWN,
        selector,
        built: new ChartUnavailable("the HelmChart that it refers to is not in Git"),
      };
    }
    const source = await chartSourceOf(release, true);
    if (!source) return fromHelmRepository(workspace, release, request);
    return isChartInSource(request)
      ? fromSource(workspace, request, source)
      : fromArtifact(workspace, release, request, source);
  });
}

function unreadSource({ unread }: Source, specPath: string[]): ChartError | ChartUnavailable {
  const reason = unread?.reason ?? "";
  return unread?.kind === "missing"
    ? new ChartError(reason, { help: "ask for a ref or version that exists", specPath })
    : new ChartUnavailable(reason);
}

const packaged = new WeakMap<Artifact, Map<string, Promise<ResolvedChart["built"]>>>();

/** A chart in a Git repository or bucket, read from `artifact`, which may be one from history. */
export async function fromSource(
  workspace: Workspace,
  request: ChartRequest,
  source: Source,
  artifact: Artifact | undefined = source.artifact,
): Promise<ResolvedChart> {
  const revision = request.followsRevision && source.revision;
  const known = { ...NOTHING_KNOWN, source, revision, selector: `${source.revision} ${clampPath(request.chart)}` };
  if (!artifact) return { ...known, built: unreadSource(source, ["sourceRef"]) };
  const unknownPath = [request.chart, ...request.valuesFiles].find((path) => isUnknownText(request.holder, path));
  if (unknownPath) {
    const built = new ChartUnavailable(`the path ${unknownPath} depends on a variable from outside Git`);
    return { ...known, selector: request.chart, built };
  }
  const inputs = chartInputs(artifact, request);
  if (request.chart.startsWith("/")) {
    const help = `write it as .${request.chart}`;
    const built = new ChartError(`its path ${request.chart} is not relative`, { help, specPath: ["chart"] });
    return { ...known, inputs, built };
  }
  const opened = await caught(() => openChart(artifact, clampPath(request.chart)));
  if (opened instanceof Error) return { ...known, inputs, built: opened };
  const key = JSON.stringify([clampPath(request.chart), request.valuesFiles, request.ignoresMissingValuesFiles]);
  const built = await remember(
    remember(packaged, artifact, () => new Map()),
    key,
    () => caught(() => packageChart(artifact, request, workspace.remote)),
  );
  return {
    ...known,
    name: opened.name,
    isNameCertain: true,
    version: opened.version,
    inputs,
    directory: clampPath(request.chart),
    built,
    failsAtOnce: false,
  };
}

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

async function fromHelmRepository(
  workspace: Workspace,
  release: Release,
  request: ChartRequest,
): Promise<ResolvedChart> {
  const { index, sources } = release.cluster;
  const { chart: name, version, sourceRef, holder } = request;
  const repository = index.find(sourceRef);
  const url = stringAt(repository?.body, "spec", "url") ?? "";
  const isUnknown =
    isUnknownText(holder, name + version) || (repository !== undefined && isUnknownText(repository, url));
  const known = {
    ...NOTHING_KNOWN,
    name: baseName(name),
    isNameCertain: !isUnknownText(holder, name),
    version: isExactVersion(version) ? version : undefined,
    selector: JSON.stringify([
      url.replace(/\/$/, ""),
      name,
      version,
      isUnknownText(holder, version) && holder.unknowns,
    ]),
  };
  const built = await caught(async () => {
    const standIn = sources.standIn(sourceRef)?.subtree(clampPath(name));
    if (standIn?.isFile("Chart.yaml")) return publishedChart(standIn, request);
    if (!isUnknownText(holder, name + version)) checkRemoteReference(request);
    if (!repository) throw new ChartUnavailable(`${describeObject(sourceRef)} is not in Git`);
    if (isUnknown) throw new ChartUnavailable("its chart depends on a variable from outside Git");
    const answer = await workspace.remote.chart({
      url,
      name,
      version,
      insecure: valueAt(repository.body, "spec", "insecure") === true,
    });
    if (answer.status === "unreachable")
      throw new ChartUnavailable(workspace.host.offline ? NOT_CACHED : answer.reason);
    if (answer.status === "missing")
      throw new ChartError(answer.reason, {
        help: "ask for a chart and version that the repository has",
        specPath: ["version"],
      });
    return publishedChart(answer.value.files, request);
  });
  const isStandIn = sources.standIn(sourceRef) !== undefined;
  return {
    ...known,
    built,
    ...(isChart(built) && { name: built.name, version: (isStandIn && known.version) || built.version }),
  };
}

/** An artifact holds the chart at its root, or in the one directory that a packaged chart has. */
function chartDirectoryOf(tree: Tree): Tree {
  const nested = tree.paths.filter((path) => /^[^/]+\/Chart\.yaml$/.test(path));
  return tree.isFile("Chart.yaml") || nested.length !== 1 ? tree : tree.subtree(parentOf(nested[0] ?? ""));
}

/** The one field of an OCIRepository's `ref` that counts. */
export function followedOciRef(spec: JsonObject | undefined): { field: string; value: string } {
  const field = OCI_REF_PRECEDENCE.find((each) => stringAt(spec, "ref", each)) ?? "tag";
  return { field, value: stringAt(spec, "ref", field) ?? "latest" };
}

async function fromArtifact(
  workspace: Workspace,
  release: Release,
  request: ChartRequest,
  source: Source,
): Promise<ResolvedChart> {
  const spec = objectAt(source.object?.body, "spec");
  const url = stringAt(spec, "url") ?? "";
  const { field, value } = followedOciRef(spec);
  const isOci = request.sourceRef.kind === "OCIRepository";
  const tagVersion =
    isOci && field === "tag" && parseChartVersion(value.replace("_", "+")) ? value.replace("_", "+") : undefined;
  const tracksDigest = !(isOci && release.cluster.install.featureGate("helm-controller", "DisableChartDigestTracking"));
  const digest = source.artifact ? source.revision : isOci && field === "digest" ? value : undefined;
  const known = {
    ...NOTHING_KNOWN,
    source,
    url: url || undefined,
    name: isOci && url ? baseName(url.replace(/\/$/, "")) : undefined,
    version: tagVersion && isExactVersion(tagVersion) ? tagVersion : undefined,
    selector:
      isOci && spec
        ? JSON.stringify([
            url,
            field,
            value,
            field === "semver" && valueAt(spec, "ref", "semverFilter"),
            source.object?.unknowns,
          ])
        : source.signature,
    revision: tracksDigest && digest,
  };
  const { artifact } = source;
  const isUncached = isOci && workspace.host.offline && source.unread?.reason.includes("offline");
  const refused = !artifact && isOci && field === "tag" && tracksDigest && namedTagError(release, source, value);
  if (refused) return { ...known, built: refused };
  if (!artifact) return { ...known, built: isUncached ? new ChartUnavailable(NOT_CACHED) : unreadSource(source, []) };
  const files = chartDirectoryOf(
    stringAt(spec, "layerSelector", "operation") === "copy" ? artifact.checkout : artifact.tree,
  );
  const built = await caught(() => publishedChart(files, request));
  const isStandIn = release.cluster.sources.standIn(request.sourceRef) !== undefined;
  if (!isChart(built)) return { ...known, built };
  const mismatch = isOci && field === "tag" && !isStandIn ? tagMismatch(release, value, built.version) : undefined;
  const version = (isStandIn && known.version) || built.version;
  return {
    ...known,
    name: built.name,
    isNameCertain: true,
    version,
    inputs: isOci ? undefined : files,
    built: mismatch ?? built,
  };
}

/** Before Flux 2.7 a tag that is no version fails, whichever chart it names. */
function namedTagError({ cluster }: Release, { object }: Source, tag: string): ChartError | undefined {
  const isNamed = object && !tag.includes("${") && !isUnknownText(object, tag) && !/^v?\d/.test(tag);
  if (!isNamed || cluster.behaviours.acceptsAnyChartTag) return undefined;
  return new ChartError(`before Flux 2.7 a chart's tag has to be its version, which ${tag} is not`, {
    help: "use the chart's version as the tag, a semver range, or a digest",
    specPath: [],
  });
}

/** helm-controller checks a tag against the chart's version before it puts the digest into that version. */
function tagMismatch({ cluster }: Release, tag: string, version: string): ChartError | undefined {
  const [tagged, own] = [parseChartVersion(tag.replace("_", "+")), parseChartVersion(version)];
  const agrees = tagged
    ? own !== undefined && compareChartVersions(tagged, own) === 0
    : cluster.behaviours.acceptsAnyChartTag;
  if (agrees) return undefined;
  return new ChartError(`the tag ${tag} does not match the chart's version ${version}`, {
    help: "use the chart's version as the tag, or pin a digest",
    specPath: [],
  });
}

/** The version that templates see. Fixed stand-ins take the place of the commit, the digest and the generation. */
export function effectiveVersion(
  chart: Chart,
  request: ChartRequest | undefined,
  revision: ResolvedChart["revision"],
): string {
  const suffix = [...(revision === false ? [] : ["0a1b2c3d4e5f"]), ...(request?.valuesFiles.length ? ["1"] : [])].join(
    ".",
  );
  return (suffix && withBuildMetadata(chart.version, suffix)) || chart.version;
}
