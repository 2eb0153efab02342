import { buildCluster } from "../../cluster/build-cluster.js";
import { type Cluster, lineageOf } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import { remember, unique } from "../../core/collections.js";
import { commitsTouching, type LoggedCommit } from "../../git/history.js";
import type { Repository } from "../../git/repository.js";
import { preloadYaml } from "../../git/revisions.js";
import { withCore } from "../../host/process.js";
import { type Release, releasesOf } from "../release.js";

/** Up to this many commits are each built, to see whether they changed the HelmChart. More are bisected. */
const MOST_BUILT_IN_TURN = 12;

const logs = new WeakMap<Repository, Map<string, Promise<LoggedCommit[]>>>();

export function logOf(repository: Repository, range: string, paths: readonly string[]): Promise<LoggedCommit[]> {
  const known = remember(logs, repository, () => new Map<string, Promise<LoggedCommit[]>>());
  return remember(known, JSON.stringify([range, paths]), () =>
    withCore(() => commitsTouching(repository, range, paths)),
  );
}

const clustersAt = new WeakMap<Cluster, Map<string, Promise<Cluster>>>();

/** One release as it was at earlier commits. */
export class Past {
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
  releaseAt(commit: string): Promise<Release | undefined> {
    return this.builtAt(commit, this.applierIds);
  }

  /** For a release that is suspended at `commit`: how it was when it last was not, as part of its whole cluster. */
  async beforeSuspension(commit: string): Promise<{ release: Release; commit: string } | undefined> {
    const candidates = await withCore(() => commitsTouching(this.repository, commit, this.manifestPaths(), "suspend"));
    for (const { firstParent } of candidates.slice(0, MOST_BUILT_IN_TURN)) {
      const then = firstParent && (await this.releaseAt(firstParent));
      if (!then) return undefined;
      if (then.spec.suspend === true) continue;
      const release = await this.builtAt(firstParent, undefined);
      return release && { release, commit: firstParent };
    }
    return undefined;
  }

  /** The newest commit after `from` and up to `to` that created the HelmChart or changed its spec; else `from`. */
  async lastSpecChange(from: string, to: string): Promise<string> {
    const { request } = this.release;
    const candidates = [
      ...(await logOf(this.repository, `${from}..${to}`, this.manifestPaths())).map(({ commit }) => commit),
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

  private manifestPaths(): string[] {
    const inputs = [...this.applierIds].flatMap((id) => this.release.cluster.appliers.get(id)?.inputs ?? []);
    return unique(
      inputs.flatMap(({ files, request: { artifact } }) =>
        artifact.tree.entries(files.keys()).flatMap(([, file]) => file.repoPath ?? []),
      ),
    );
  }

  private async builtAt(commit: string, only: ReadonlySet<string> | undefined): Promise<Release | undefined> {
    const { workspace } = this;
    const { cluster, object } = this.release;
    const known = remember(clustersAt, cluster, () => new Map<string, Promise<Cluster>>());
    const then = await remember(known, `${commit} ${[...(only ?? [])]}`, async () => {
      const tree = await this.repository.treeAt(commit);
      await preloadYaml(tree);
      const side = { tree, revision: commit, otherTree: undefined };
      return buildCluster({ workspace, entry: cluster.entry, side, fetches: () => false, only });
    });
    return releasesOf(then).get(object.key);
  }
}
