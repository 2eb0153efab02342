import { remember } from "../../../lib/collections.js";
import type { LoggedCommit } from "../../../lib/git/history.js";
import { extentOfPush } from "../../../lib/git/push-extent.js";
import type { Repository } from "../../../lib/git/repository.js";
import { withSubmodules } from "../../../lib/git/submodules.js";
import type { Tree } from "../../../lib/git/tree.js";
import { withCore } from "../../../lib/host/process.js";
import { objectAt } from "../../../lib/json.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import { withBuildMetadata } from "../../../lib/semver.js";
import { orYamlError, parseYaml } from "../../../lib/yaml/parse.js";
import { YamlError } from "../../../lib/yaml/text.js";
import type { Workspace } from "../../workspace.js";
import { ChartError, textAt } from "../charts/chart.js";
import { chartRoots } from "../charts/package.js";
import { type ChartRequest, isChartInSource, type Release } from "../release.js";
import { fromSource } from "./from-source.js";
import { liveChart } from "./live-chart.js";
import { logOf, Past } from "./past-release.js";
import type { ResolvedChart } from "./resolved-chart.js";

/** The chart that source-controller has in storage for a release. */
export interface StoredChart {
  readonly chart: ResolvedChart;
  /** The commits since the last rebuild that edit the chart, newest first. */
  readonly edits: readonly LoggedCommit[];
  /** The clone ends before the last rebuild, so there may be more edits than these. */
  readonly isHistoryCut: boolean;
  /** The last rebuild failed, and none has worked since. */
  readonly isFailing: boolean;
  /** Set if some of `edits` may have been pushed together with the rebuild: the chart that Flux has in that case. */
  readonly ifPushedTogether?: StoredChart;
  /** A live cluster shows that this is the stored chart. */
  readonly isObserved?: boolean;
  /** Set if the release runs an older build, which lacks these commits. */
  readonly deployed?: Pick<StoredChart, "chart" | "edits">;
  /** What a rebuild at one of `edits` would have stored. */
  readonly chartAt?: (commit: string) => Promise<ResolvedChart | undefined>;
}

/** Reads the chart as it was after the last push, up to `commit`, that made Flux rebuild it. */
export async function storedChart(
  workspace: Workspace,
  release: Release,
  current: ResolvedChart,
  commit: string | undefined,
): Promise<StoredChart> {
  const { request, declared } = release;
  const { repository } = workspace.revisions;
  const { source } = current;
  const isInSource = request !== undefined && isChartInSource(request);
  // With no edit since the last rebuild, the stored chart is the current one.
  const asCurrent = (isHistoryCut = false): StoredChart => ({
    chart: current,
    edits: [],
    isHistoryCut,
    isFailing: isInSource && current.built instanceof ChartError,
  });
  const mayBeStale =
    isInSource &&
    !request.followsRevision &&
    request.sourceRef.kind === "GitRepository" &&
    source?.relation === "delivers";
  if (!mayBeStale || !repository || !commit || !source.artifact || !current.version) return asCurrent();

  const isShallow = await isStillShallow(workspace, repository);
  const inRepository = (path: string): string => childPath(declared.sources.sourceRoot, path);
  const roots = chartRoots(source.artifact, request).map((root) =>
    trackedPath(declared.revision.tree, inRepository(root)),
  );
  const chartFile = inRepository(childPath(clampPath(request.chart), "Chart.yaml"));
  const tracked = trackedPath(declared.revision.tree, chartFile);
  const read = async (at: string): Promise<Buffer | undefined> =>
    tracked === chartFile
      ? (await withCore(() => repository.git(["cat-file", "blob", `${at}:${chartFile}`]))).stdout
      : (await withSubmodules(repository, await repository.treeAt(at))).read(chartFile);
  const [touching, versions] = await Promise.all([
    logOf(repository, commit, roots),
    logOf(repository, commit, [tracked]),
  ]);
  const bump = await lastBump(versions, read, request);
  const isBumpAtEdge = isShallow && bump?.firstParent === undefined;
  if (!bump || touching[0]?.commit === bump.commit) return asCurrent(isBumpAtEdge);

  const past = new Past(workspace, repository, release);
  const rebuilt = await past.lastSpecChange(bump.commit, commit);
  const isHistoryCut = isBumpAtEdge && rebuilt === bump.commit;
  const chartAt = async (at: string): Promise<ResolvedChart | undefined> => {
    const then = await past.releaseAt(at);
    const oldSource = await then?.declared.sources.resolve(request.sourceRef, { path: request.chart, fetch: false });
    return oldSource?.artifact && fromSource(workspace, request, source, oldSource.artifact);
  };
  const storedAt = async (at: string): Promise<StoredChart> => {
    const edits = await logOf(repository, `${at}..${commit}`, roots);
    const chart = edits.length > 0 ? await chartAt(at) : undefined;
    // A chart that did not build then was retried with each commit, so the current one is the best guess.
    if (!chart?.version || chart.built instanceof ChartError) return asCurrent(isHistoryCut);
    return { chart, edits, isHistoryCut, isFailing: false, chartAt };
  };
  const { atLeast, atMost } = await extentOfPush(repository, rebuilt, commit, remoteBranchOf(workspace, release));
  const stored = await storedAt(atLeast);
  const observed = await liveChart(repository, release, current, stored);
  if (observed) return observed;
  return atMost === atLeast ? stored : { ...stored, ifPushedTogether: await storedAt(atMost) };
}

/** The remote-tracking ref of the branch that the release's cluster follows. */
function remoteBranchOf({ revisions: { defaultRef } }: Workspace, { declared }: Release): string | undefined {
  if (!defaultRef?.ref.startsWith("refs/remotes/")) return undefined;
  const followed = declared.sources.rootFollows;
  const remote = defaultRef.ref.slice(0, -defaultRef.branch.length);
  return followed?.type === "branch" ? remote + followed.value : defaultRef.ref;
}

/** The path at which this repository's history shows an edit to `path`: its submodule, if it is in one. */
function trackedPath(tree: Tree, path: string): string {
  return tree.isFile(path) || tree.isDirectory(path) ? path : (tree.linkAt(path)?.[0] ?? path);
}

const shallowness = new WeakMap<Repository, Promise<boolean>>();

function isStillShallow(workspace: Workspace, repository: Repository): Promise<boolean> {
  return remember(shallowness, repository, async () => {
    if (!(await repository.isShallow())) return false;
    await workspace.options.onShallowHistory?.();
    return repository.isShallow();
  });
}

/** The newest commit that gave Chart.yaml the name and version that it has. */
async function lastBump(
  commits: readonly LoggedCommit[],
  chartFileAt: (commit: string) => Promise<Buffer | undefined>,
  request: ChartRequest,
): Promise<LoggedCommit | undefined> {
  if (commits.length < 2) return commits[0];
  const identityAt = async ({ commit }: LoggedCommit): Promise<string> => {
    const content = (await chartFileAt(commit)) ?? Buffer.alloc(0);
    const value = orYamlError(() => parseYaml(content, "go"));
    const metadata = value instanceof YamlError ? undefined : objectAt(value);
    const version = textAt(metadata, "version");
    return `${textAt(metadata, "name")} ${request.valuesFiles.length > 0 ? withBuildMetadata(version, "") : version}`;
  };
  let [bump, identity]: [LoggedCommit | undefined, string | undefined] = [undefined, undefined];
  for (const commit of commits) {
    const found = await identityAt(commit);
    if (identity !== undefined && found !== identity) break;
    [bump, identity] = [commit, found];
  }
  return bump;
}
