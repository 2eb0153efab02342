import { buildCluster } from "../cluster/build-cluster.js";
import { type Cluster, lineageOf } from "../cluster/model.js";
import type { Workspace } from "../cluster/workspace.js";
import { remember, unique } from "../core/collections.js";
import { objectAt } from "../core/json.js";
import { childPath, clampPath } from "../core/paths.js";
import { commitsTouching, type LoggedCommit } from "../git/history.js";
import type { Repository } from "../git/repository.js";
import { preloadYaml } from "../git/revisions.js";
import { withCore } from "../host/process.js";
import { withBuildMetadata } from "../remote/range.js";
import { orYamlError, parseYaml } from "../yaml/parse.js";
import { YamlError } from "../yaml/text.js";
import { ChartError, textAt } from "./chart.js";
import { fromSource } from "./chart-from-source.js";
import { chartRoots } from "./package-chart.js";
import { type ChartRequest, isChartInSource, type Release, releasesOf } from "./release.js";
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
}

/** Up to this many commits are each built, to see whether they changed the HelmChart. More are bisected. */
const MOST_BUILT_IN_TURN = 12;

/** Finds the last first-parent commit up to `commit` that made Flux rebuild the chart, and reads the chart there. */
export async function storedChart(
  workspace: Workspace,
  release: Release,
  current: ResolvedChart,
  commit: string | undefined,
): Promise<StoredChart> {
  const { request, cluster } = release;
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
  const inRepository = (path: string): string => childPath(cluster.entry.sourceRoot, path);
  const roots = chartRoots(source.artifact, request).map(inRepository);
  const chartFile = inRepository(childPath(clampPath(request.chart), "Chart.yaml"));
  const [touching, versions] = await Promise.all([
    logOf(repository, commit, roots),
    logOf(repository, commit, [chartFile]),
  ]);
  const bump = await lastBump(repository, versions, chartFile, request);
  const isBumpAtEdge = isShallow && bump?.firstParent === undefined;
  if (!bump || touching[0]?.commit === bump.commit) return asCurrent(isBumpAtEdge);

  const past = new Past(workspace, repository, release);
  const rebuilt = await past.lastSpecChange(bump.commit, commit);
  const isHistoryCut = isBumpAtEdge && rebuilt === bump.commit;
  const edits = await logOf(repository, `${rebuilt}..${commit}`, roots);
  const then = edits.length > 0 ? await past.releaseAt(rebuilt) : undefined;
  const oldSource = await then?.cluster.sources.resolve(request.sourceRef, { path: request.chart, fetch: false });
  const chart = oldSource?.artifact && (await fromSource(workspace, request, source, oldSource.artifact));
  // A chart that did not build then was retried with each commit, so the current one is the best guess.
  if (!chart || chart.built instanceof ChartError) return asCurrent(isHistoryCut);
  return { chart, edits, isHistoryCut, isFailing: false };
}

const shallowness = new WeakMap<Repository, Promise<boolean>>();

function isStillShallow(workspace: Workspace, repository: Repository): Promise<boolean> {
  return remember(shallowness, repository, async () => {
    if (!(await repository.isShallow())) return false;
    await workspace.options.onShallowHistory?.();
    return repository.isShallow();
  });
}

const logs = new WeakMap<Repository, Map<string, Promise<LoggedCommit[]>>>();

function logOf(repository: Repository, range: string, paths: readonly string[]): Promise<LoggedCommit[]> {
  const known = remember(logs, repository, () => new Map<string, Promise<LoggedCommit[]>>());
  return remember(known, JSON.stringify([range, paths]), () =>
    withCore(() => commitsTouching(repository, range, paths)),
  );
}

/** The newest commit that gave Chart.yaml the name and version that it has. */
async function lastBump(
  repository: Repository,
  commits: readonly LoggedCommit[],
  file: string,
  request: ChartRequest,
): Promise<LoggedCommit | undefined> {
  if (commits.length < 2) return commits[0];
  const identityAt = async ({ commit }: LoggedCommit): Promise<string> => {
    const { stdout } = await withCore(() => repository.git(["cat-file", "blob", `${commit}:${file}`]));
    const value = orYamlError(() => parseYaml(stdout, "go"));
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

const clustersAt = new WeakMap<Cluster, Map<string, Promise<Cluster>>>();

/** One release as it was at earlier commits. */
class Past {
  private readonly workspace: Workspace;
  private readonly repository: Repository;
  private readonly release: Release;
  /** The appliers that bring the release, its chart's spec, and their variables. */
  private readonly applierIds: ReadonlySet<string>;

  constructor(workspace: Workspace, repository: Repository, release: Release) {
    this.workspace = workspace;
    this.repository = repository;
    this.release = release;
    const { cluster, object, request } = release;
    const sourceObject = request && cluster.index.find(request.sourceRef);
    const ids = new Set([object.applierId, request?.holder.applierId ?? "", sourceObject?.applierId ?? ""]);
    for (const id of ids) {
      for (const { id: each, variables, source } of lineageOf(cluster, id)) {
        const providers = [
          ...[...(variables?.values.values() ?? [])].map(({ setBy }) => setBy),
          ...(source?.chain ?? []),
        ];
        for (const needed of [each, ...providers.flatMap((provider) => provider?.applierId ?? [])]) ids.add(needed);
      }
    }
    this.applierIds = ids;
  }

  /** Undefined also if another Kustomization had the release then, since the move may have recreated it. */
  async releaseAt(commit: string): Promise<Release | undefined> {
    const { workspace, applierIds: only } = this;
    const { cluster, object } = this.release;
    const known = remember(clustersAt, cluster, () => new Map<string, Promise<Cluster>>());
    const then = await remember(known, `${commit} ${[...only]}`, async () => {
      const tree = await this.repository.treeAt(commit);
      await preloadYaml(tree);
      const side = { tree, revision: commit, otherTree: undefined };
      return buildCluster({ workspace, entry: cluster.entry, side, fetches: () => false, only });
    });
    return releasesOf(then).get(object.key);
  }

  /** The newest commit after `from` and up to `to` that created the HelmChart or changed its spec; else `from`. */
  async lastSpecChange(from: string, to: string): Promise<string> {
    const { cluster, request } = this.release;
    const inputs = [...this.applierIds].flatMap((id) => cluster.appliers.get(id)?.inputs ?? []);
    const paths = inputs.flatMap(({ files, request: { artifact } }) =>
      artifact.tree.entries(files.keys()).flatMap(([, file]) => file.repoPath ?? []),
    );
    const candidates = [
      ...(await logOf(this.repository, `${from}..${to}`, unique(paths))).map(({ commit }) => commit),
      from,
    ];
    const isAsNow = async (index: number): Promise<boolean> =>
      (await this.releaseAt(candidates[index] ?? from))?.request?.generationMark === request?.generationMark;
    let [same, different] = [0, candidates.length];
    if (candidates.length > MOST_BUILT_IN_TURN && (await isAsNow(candidates.length - 1))) return from;
    while (different - same > 1) {
      const next = candidates.length > MOST_BUILT_IN_TURN ? (same + different) >>> 1 : same + 1;
      if (await isAsNow(next)) same = next;
      else different = next;
    }
    return candidates[same] ?? from;
  }
}
