import { remember, unique } from "../../../lib/collections.js";
import { commitsTouching, type LoggedCommit } from "../../../lib/git/history.js";
import type { Repository } from "../../../lib/git/repository.js";
import { preloadYaml } from "../../../lib/git/tree.js";
import { withCore } from "../../../lib/host/process.js";
import { declare } from "../../declared/declare.js";
import { type Declared, lineageOf } from "../../declared/model.js";
import type { Workspace } from "../../workspace.js";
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

const clustersAt = new WeakMap<Declared, Map<string, Promise<Declared>>>();

/** One release as it was at earlier commits. */
export class Past {
  private readonly workspace: Workspace;
  private readonly repository: Repository;
  private readonly release: Release;
  /** The owners that apply the release, its HelmChart, its source, and their variables. */
  private readonly ownerIds: ReadonlySet<string>;

  constructor(workspace: Workspace, repository: Repository, release: Release) {
    this.workspace = workspace;
    this.repository = repository;
    this.release = release;
    const { declared, object, request } = release;
    const sourceObject = request && declared.index.find(request.sourceRef);
    const ids = new Set([object.ownerId, request?.holder.ownerId ?? "", sourceObject?.ownerId ?? ""]);
    for (const id of ids) {
      for (const { id: each, variables, source } of lineageOf(declared, id)) {
        const providers = [
          ...[...(variables?.values.values() ?? [])].map(({ setBy }) => setBy),
          ...(source?.chain ?? []),
        ];
        for (const needed of [each, ...providers.flatMap((provider) => provider?.ownerId ?? [])]) ids.add(needed);
      }
    }
    this.ownerIds = ids;
  }

  /** Undefined also if another Kustomization had the release then, since the move may have recreated it. */
  releaseAt(commit: string): Promise<Release | undefined> {
    return this.builtAt(commit, this.ownerIds);
  }

  /** For a release that is suspended at `commit`: its state at the last commit before the suspension. */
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
    const paths = this.manifestPaths();
    // The manifests are all in the fleet, whose history is not read.
    if (paths.length === 0) return from;
    const candidates = [...(await logOf(this.repository, `${from}..${to}`, paths)).map(({ commit }) => commit), from];
    const isAsNow = async (index: number): Promise<boolean> =>
      (await this.releaseAt(candidates[index] ?? from))?.request?.generationHash === request?.generationHash;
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
    const inputs = [...this.ownerIds].flatMap((id) => this.release.declared.owners.get(id)?.inputs ?? []);
    return unique(
      inputs.flatMap(({ files, request: { artifact } }) =>
        artifact.tree.entries(files.keys()).flatMap(([, file]) => file.repoPath ?? []),
      ),
    );
  }

  private async builtAt(commit: string, only: ReadonlySet<string> | undefined): Promise<Release | undefined> {
    const { workspace } = this;
    const { declared, object } = this.release;
    const known = remember(clustersAt, declared, () => new Map<string, Promise<Declared>>());
    const then = await remember(known, `${commit} ${[...(only ?? [])]}`, async () => {
      const tree = await this.repository.treeAt(commit);
      await preloadYaml(tree);
      const { clusterRoot, settings } = declared;
      return declare({ workspace, clusterRoot, revision: { tree, id: commit }, settings, fetches: () => false, only });
    });
    return releasesOf(then).get(object.key);
  }
}
