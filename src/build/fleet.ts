import { declare } from "./declared/declare.js";
import { type ClusterRoot, type Declared, isBuilt, type Owner, type Revision } from "./declared/model.js";
import { discoverRoots } from "./discovery/discover.js";
import { matchRoots, noFluxObjects, selectRoots } from "./discovery/select.js";
import type { Workspace } from "./workspace.js";

/** One cluster before and after a change. Without a change, both are the same object. */
export interface ClusterPair {
  /** Undefined for a cluster that the change adds. */
  readonly base: Declared | undefined;
  readonly head: Declared;
}

export interface Fleet {
  readonly pairs: readonly ClusterPair[];
  /** Clusters whose entry the change removes. */
  readonly removed: readonly ClusterRoot[];
}

/** A directory that `--path` names may turn out to have nothing to do with Flux. */
export function requireFluxObjects({ options, revisions }: Workspace, clusters: readonly Declared[]): void {
  const showsNoFlux = ({ clusterRoot, index, owners }: Declared): boolean =>
    !clusterRoot.declaredAt &&
    !index.all.some(({ group }) => group.includes("fluxcd.")) &&
    [...owners.values()].every(({ state }) => state === "built");
  if (clusters.every(showsNoFlux)) throw noFluxObjects(options.paths?.join(", ") || revisions.root);
}

/** Builds the chosen clusters on one side, fetching whatever they need. */
export async function declareAll(workspace: Workspace, revision: Revision, fetch = true): Promise<Declared[]> {
  const { chosen } = await selectRoots(workspace, revision);
  return Promise.all(chosen.map((clusterRoot) => declare({ workspace, clusterRoot, revision, fetches: () => fetch })));
}

/** Builds both sides. Remote sources are fetched only where the change needs them, unless `everything` is wanted. */
export async function buildFleet(
  workspace: Workspace,
  base: Revision | undefined,
  head: Revision,
  everything: boolean,
): Promise<Fleet> {
  if (!base)
    return {
      pairs: (await declareAll(workspace, head, everything)).map((each) => ({ base: each, head: each })),
      removed: [],
    };
  const before = await discoverRoots(workspace, base.tree);
  const { all, chosen } = await selectRoots(workspace, head, before);
  const predecessors = matchRoots(before, all);
  const pairs = chosen.map(async (clusterRoot): Promise<ClusterPair> => {
    const old = predecessors.get(clusterRoot);
    const [fetched, repaired] = [new Set<string>(), new Set<string>()];
    const fetches = (id: string): boolean => everything || !old || fetched.has(id);
    for (;;) {
      const previous =
        old &&
        (await declare({
          workspace,
          clusterRoot: { ...old, name: clusterRoot.name },
          revision: base,
          fetches,
          repaired,
        }));
      const pair = {
        base: previous,
        head: await declare({ workspace, clusterRoot, revision: head, fetches, previous }),
      };
      const needed = touchedButUnfetched(pair).filter((id) => !fetched.has(id));
      const salvaged = salvagedThoughRepaired(pair);
      if (needed.length + salvaged.length === 0) return pair;
      for (const id of salvaged) repaired.add(id);
      for (const id of needed) fetched.add(id);
    }
  });
  const matched = new Set(predecessors.values());
  return { pairs: await Promise.all(pairs), removed: before.filter((clusterRoot) => !matched.has(clusterRoot)) };
}

/** Everything that goes into an applier's build, as far as it is known without fetching. */
export function inputsHash(owner: Owner | undefined): string {
  const { inputs, source, variables, manifest } = owner ?? {};
  const files = [...(inputs?.files.keys() ?? [])].map(
    (path) => `${path}:${inputs?.request.artifact.tree.files.get(path)?.id}`,
  );
  return [manifest?.hash, source?.specHash, variables?.hash, ...files].join("|");
}

function touchedButUnfetched({ base, head }: ClusterPair): string[] {
  const ids = new Set([...head.owners.keys(), ...(base?.owners.keys() ?? [])]);
  return [...ids].filter((id) => {
    const [before, after] = [base?.owners.get(id), head.owners.get(id)];
    const isWanting = (before?.wantsFetch ?? false) || (after?.wantsFetch ?? false);
    return (
      isWanting && (inputsHash(before) !== inputsHash(after) || (before && after && isBuilt(before) !== isBuilt(after)))
    );
  });
}

/** If the change repairs a build, the errors that the failure hid are its to answer for. */
function salvagedThoughRepaired({ base, head }: ClusterPair): string[] {
  return [...head.owners.values()].flatMap((owner) =>
    isBuilt(owner) && base?.owners.get(owner.id)?.builtWithout ? owner.id : [],
  );
}
