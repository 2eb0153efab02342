import { remember } from "../lib/collections.js";
import type { Tree } from "../lib/git/tree.js";
import type { ClusterSettings } from "../load/config/settings.js";
import { type DeclareRequest, declare } from "./declared/declare.js";
import { builtOwnersOf } from "./declared/deferral.js";
import { type ClusterRoot, type Declared, isBuilt, type Owner, type Revision } from "./declared/model.js";
import { isDemanded } from "./declared/walk.js";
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

/** Whether a flag leaves out clusters that the repository may have. */
export function choosesClusters({ options }: Workspace): boolean {
  return Boolean(options.clusters?.length || options.paths?.length);
}

/** A directory that `--path` names may turn out to have nothing to do with Flux. */
export function requireFluxObjects({ options, revisions }: Workspace, clusters: readonly Declared[]): void {
  const showsNoFlux = ({ clusterRoot, index, owners }: Declared): boolean =>
    !clusterRoot.declaredAt &&
    // A deferred owner is a Kustomization, and so a Flux object itself.
    !index.built.some(({ group }) => group.includes("fluxcd.")) &&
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

/** Builds a cluster, or builds it again if more of its owners have been demanded since the last call. */
type PairBuilder = () => Promise<ClusterPair>;

/**
 * Finds the clusters. Returns a function that builds each at the base and at the head, with the owners demanded so far.
 */
export async function openFleet(workspace: Workspace, request: FleetRequest): Promise<() => Promise<Fleet>> {
  const { base, head, scope } = request;
  const before = base ? await discoverRoots(workspace, base, scope.paths) : undefined;
  const { all, chosen } = await selectRoots(workspace, head, scope, before);
  const predecessors = matchRoots(before ?? [], all);
  const builders = chosen.map((root) => pairBuilder(workspace, request, root, predecessors.get(root)));
  const matched = new Set(predecessors.values());
  const removed = before?.filter((clusterRoot) => !matched.has(clusterRoot)) ?? [];
  const build = (): Promise<ClusterPair[]> => Promise.all(builders.map((each) => each()));
  return async () => {
    const pairs = await (workspace.demands?.unwatched(build) ?? build());
    return { pairs: onlyReaders(workspace, pairs, (pair) => [pair.head, pair.base]), removed };
  };
}

function pairBuilder(
  workspace: Workspace,
  { base, head, scope, baseSettingsOf, everything }: FleetRequest,
  clusterRoot: ClusterRoot,
  old: ClusterRoot | undefined,
): PairBuilder {
  const { name } = clusterRoot;
  const isWhole = everything || (base !== undefined && !old);
  // Under `--fleet`, only the builds show which clusters and releases read this repository.
  const demands = isWhole || workspace.fleet ? undefined : workspace.demands;
  const [fetched, repaired] = [new Set<string>(), new Set<string>()];
  const requestAt = (revision: Revision, settings: ClusterSettings): Omit<DeclareRequest, "clusterRoot"> => ({
    workspace,
    revision,
    settings,
    fetches: (id) => isWhole || fetched.has(id),
    deferral: demands && { demands, known: new Map() },
  });
  const atBase = base && requestAt({ tree: base, id: "base", otherTree: head }, baseSettingsOf(name));
  const atHead = requestAt({ tree: head, id: "head", otherTree: base }, scope.settingsOf(name));
  let last: { pair: ClusterPair; demanded: number | undefined } | undefined;
  // Comparing the two builds shows what else must be fetched or built, so repeat until nothing is left.
  return async () => {
    while (!last || last.demanded !== demands?.in(name).size) {
      const previous = atBase && old && (await declare({ ...atBase, clusterRoot: { ...old, name }, repaired }));
      const now = await declare({ ...atHead, clusterRoot, previous });
      const pair = { base: base ? previous : now, head: now };
      if (demands && lacksBuilds(pair)) continue;
      const toFetch = touchedButUnfetched(pair).filter((id) => !fetched.has(id));
      const toRebuild = repairedByChange(pair);
      for (const id of toRebuild) repaired.add(id);
      for (const id of toFetch) fetched.add(id);
      if (toFetch.length + toRebuild.length === 0) last = { pair, demanded: demands?.in(name).size };
    }
    return last.pair;
  };
}

/** Demands each deferred owner that differs between the revisions. Returns whether a demanded one is still unbuilt. */
function lacksBuilds({ head, base = head }: ClusterPair): boolean {
  const lacksIn = (own: Declared, other: Declared): boolean =>
    [...own.owners.values()].filter((owner) => {
      const counterpart = other.owners.get(owner.id);
      if (owner.deferred && (!counterpart?.deferred || inputsHash(owner) !== inputsHash(counterpart)))
        owner.deferred.demand();
      return isDemanded(own.request, owner);
    }).length > 0;
  return [lacksIn(base, head), lacksIn(head, base)].includes(true);
}

const inputsHashes = new WeakMap<Owner, string>();

/** A hash of the inputs of an owner's build, as far as they are known without fetching. */
export function inputsHash(owner: Owner | undefined): string {
  if (!owner) return "";
  return remember(inputsHashes, owner, () => {
    const { inputs, source, variables, manifest } = owner;
    const files = [...(inputs?.files.keys() ?? [])].map(
      (path) => `${path}:${inputs?.request.artifact.tree.files.get(path)?.id}`,
    );
    return [manifest?.hash, source?.specHash, variables?.hash, ...files].join("|");
  });
}

function touchedButUnfetched({ base, head }: ClusterPair): string[] {
  const ids = new Set([...head.owners.keys(), ...(base?.owners.keys() ?? [])]);
  return [...ids].filter((id) => {
    const [before, after] = [base?.owners.get(id), head.owners.get(id)];
    const isWanting = !after?.deferred && (before?.wantsFetch || after?.wantsFetch);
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
  return builtOwnersOf(head).flatMap((owner) =>
    isBuilt(owner) && base?.owners.get(owner.id)?.builtWithout ? owner.id : [],
  );
}
