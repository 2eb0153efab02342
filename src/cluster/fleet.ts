import { buildCluster } from "./build-cluster.js";
import { discoverEntries } from "./discovery/discover.js";
import { matchEntries, noFluxObjects, selectEntries } from "./discovery/select.js";
import { type Applier, type Cluster, type Entry, isBuilt, type Side } from "./model.js";
import type { Workspace } from "./workspace.js";

/** One cluster before and after a change. Without a change, both are the same object. */
export interface ClusterPair {
  /** Undefined for a cluster that the change adds. */
  readonly base: Cluster | undefined;
  readonly head: Cluster;
}

export interface Fleet {
  readonly pairs: readonly ClusterPair[];
  /** Clusters whose entry the change removes. */
  readonly removed: readonly Entry[];
}

/** A directory that `--path` names may turn out to have nothing to do with Flux. */
export function requireFluxObjects({ options, revisions }: Workspace, clusters: readonly Cluster[]): void {
  const showsNoFlux = ({ entry, index, appliers }: Cluster): boolean =>
    !entry.declaredAt &&
    !index.all.some(({ group }) => group.includes("fluxcd.")) &&
    [...appliers.values()].every(({ state }) => state === "built");
  if (clusters.every(showsNoFlux)) throw noFluxObjects(options.paths?.join(", ") || revisions.root);
}

/** Builds the chosen clusters on one side, fetching whatever they need. */
export async function buildSide(workspace: Workspace, side: Side, fetch = true): Promise<Cluster[]> {
  const { chosen } = await selectEntries(workspace, side);
  return Promise.all(chosen.map((entry) => buildCluster({ workspace, entry, side, fetches: () => fetch })));
}

/** Builds both sides. Remote sources are fetched only where the change needs them, unless `everything` is wanted. */
export async function buildFleet(
  workspace: Workspace,
  base: Side | undefined,
  head: Side,
  everything: boolean,
): Promise<Fleet> {
  if (!base)
    return {
      pairs: (await buildSide(workspace, head, everything)).map((each) => ({ base: each, head: each })),
      removed: [],
    };
  const before = await discoverEntries(workspace, base.tree);
  const { all, chosen } = await selectEntries(workspace, head, before);
  const predecessors = matchEntries(before, all);
  const pairs = chosen.map(async (entry): Promise<ClusterPair> => {
    const old = predecessors.get(entry);
    const fetched = new Set<string>();
    const fetches = (id: string): boolean => everything || !old || fetched.has(id);
    for (;;) {
      const previous =
        old && (await buildCluster({ workspace, entry: { ...old, name: entry.name }, side: base, fetches }));
      const pair = { base: previous, head: await buildCluster({ workspace, entry, side: head, fetches, previous }) };
      const needed = touchedButUnfetched(pair).filter((id) => !fetched.has(id));
      if (needed.length === 0) return pair;
      for (const id of needed) fetched.add(id);
    }
  });
  const matched = new Set(predecessors.values());
  return { pairs: await Promise.all(pairs), removed: before.filter((entry) => !matched.has(entry)) };
}

/** Everything that goes into an applier's build, as far as it is known without fetching. */
export function inputsMark(applier: Applier | undefined): string {
  const { inputs, source, variables, manifest } = applier ?? {};
  const files = [...(inputs?.files.keys() ?? [])].map(
    (path) => `${path}:${inputs?.request.artifact.tree.files.get(path)?.id}`,
  );
  return [manifest?.digest, source?.signature, variables?.signature, ...files].join("|");
}

function touchedButUnfetched({ base, head }: ClusterPair): string[] {
  const ids = new Set([...head.appliers.keys(), ...(base?.appliers.keys() ?? [])]);
  return [...ids].filter((id) => {
    const [before, after] = [base?.appliers.get(id), head.appliers.get(id)];
    const isWanting = (before?.wantsFetch ?? false) || (after?.wantsFetch ?? false);
    return (
      isWanting && (inputsMark(before) !== inputsMark(after) || (before && after && isBuilt(before) !== isBuilt(after)))
    );
  });
}
