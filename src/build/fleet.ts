import type { Tree } from "../lib/git/tree.js";
import type { ClusterSettings } from "../load/config/settings.js";
import { declare } from "./declared/declare.js";
import { type ClusterRoot, type Declared, isBuilt, type Owner } from "./declared/model.js";
import { discoverRoots } from "./discovery/discover.js";
import { type ClusterSelection, matchRoots, NoFluxObjects, selectRoots } from "./discovery/select.js";
import { onlyReaders } from "./fleet-readers.js";
import type { Workspace } from "./workspace.js";

/** One cluster before and after a change. Without a change, both are the same object. */
export interface ClusterPair {
  /** Undefined for a cluster that the change adds. */
  readonly base: Declared | undefined;
  readonly head: Declared;
}

export interface Fleet {
  readonly pairs: readonly ClusterPair[];
  /** Clusters whose root the change removes. */
  readonly removed: readonly ClusterRoot[];
}

/** Which clusters to build, and the settings of each. */
export interface ClusterScope extends ClusterSelection {
  readonly settingsOf: (cluster: string) => ClusterSettings;
}

/** The scope that the flags and `.prefluxrc` give. */
export function requestedScope({ options: { paths, clusters }, settings }: Workspace): ClusterScope {
  return { paths, clusters, settingsOf: (name) => settings.forCluster(name) };
}

/** A directory that `--path` names may turn out to have nothing to do with Flux. */
export function requireFluxObjects({ options, revisions }: Workspace, clusters: readonly Declared[]): void {
  const showsNoFlux = ({ clusterRoot, index, owners }: Declared): boolean =>
    !clusterRoot.declaredAt &&
    !index.all.some(({ group }) => group.includes("fluxcd.")) &&
    [...owners.values()].every(({ state }) => state === "built");
  if (clusters.every(showsNoFlux)) throw new NoFluxObjects(options.paths?.join(", ") || revisions.root);
}

/** Builds the clusters of one tree. By default those are the requested clusters at the head, with remote sources fetched. */
export async function declareAll(
  workspace: Workspace,
  { tree = workspace.revisions.head.tree, scope = requestedScope(workspace), fetch = true } = {},
): Promise<Declared[]> {
  const { chosen } = await selectRoots(workspace, tree, scope);
  const request = { workspace, revision: { tree, id: "head" }, fetches: () => fetch };
  const clusters = await Promise.all(
    chosen.map((clusterRoot) => declare({ ...request, clusterRoot, settings: scope.settingsOf(clusterRoot.name) })),
  );
  return onlyReaders(workspace, clusters, (each) => [each]);
}

interface FleetRequest {
  /** Undefined if there is no change. */
  readonly base: Tree | undefined;
  readonly head: Tree;
  readonly scope: ClusterScope;
  /** The settings at the base, which differ if the change edits a version in `.prefluxrc`. */
  readonly baseSettingsOf: ClusterScope["settingsOf"];
  /** Fetch every remote source, and not only those that the change needs. */
  readonly everything: boolean;
}

/** Builds each cluster at the base and at the head. */
export async function buildFleet(workspace: Workspace, request: FleetRequest): Promise<Fleet> {
  const { base, head, scope, baseSettingsOf, everything } = request;
  if (!base) {
    const clusters = await declareAll(workspace, { tree: head, scope, fetch: everything });
    return { pairs: clusters.map((each) => ({ base: each, head: each })), removed: [] };
  }
  const before = await discoverRoots(workspace, base, scope.paths);
  const { all, chosen } = await selectRoots(workspace, head, scope, before);
  const predecessors = matchRoots(before, all);
  const pairs = chosen.map(async (clusterRoot): Promise<ClusterPair> => {
    const { name } = clusterRoot;
    const old = predecessors.get(clusterRoot);
    const [fetched, repaired] = [new Set<string>(), new Set<string>()];
    const common = { workspace, fetches: (id: string) => everything || !old || fetched.has(id) };
    const atBase = { ...common, revision: { tree: base, id: "base", otherTree: head }, settings: baseSettingsOf(name) };
    const atHead = {
      ...common,
      revision: { tree: head, id: "head", otherTree: base },
      settings: scope.settingsOf(name),
    };
    // Comparing the two builds shows what else must be fetched or built differently, so repeat until nothing is left.
    for (;;) {
      const previous = old && (await declare({ ...atBase, clusterRoot: { ...old, name }, repaired }));
      const pair = { base: previous, head: await declare({ ...atHead, clusterRoot, previous }) };
      const toFetch = touchedButUnfetched(pair).filter((id) => !fetched.has(id));
      const toRebuild = repairedByChange(pair);
      if (toFetch.length + toRebuild.length === 0) return pair;
      for (const id of toRebuild) repaired.add(id);
      for (const id of toFetch) fetched.add(id);
    }
  });
  const matched = new Set(predecessors.values());
  const readers = onlyReaders(workspace, await Promise.all(pairs), (pair) => [pair.head, pair.base]);
  return { pairs: readers, removed: before.filter((clusterRoot) => !matched.has(clusterRoot)) };
}

/** A hash of the inputs of an owner's build, as far as they are known without fetching. */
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

/**
 * Owners that the change repairs. Their base must not be built in part, so that the errors which the failure hid count
 * as new.
 */
function repairedByChange({ base, head }: ClusterPair): string[] {
  return [...head.owners.values()].flatMap((owner) =>
    isBuilt(owner) && base?.owners.get(owner.id)?.builtWithout ? owner.id : [],
  );
}
