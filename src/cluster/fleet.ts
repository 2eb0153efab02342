import { CONFIG_FILE } from "../config/prefluxrc.js";
import { PrefluxError } from "../core/errors.js";
import { nearest } from "../core/nearest.js";
import { clampPath, isWithin } from "../core/paths.js";
import { listOf } from "../core/phrases.js";
import { buildCluster } from "./build-cluster.js";
import { discoverEntries } from "./discovery/discover.js";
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

function missingName(subject: string, name: string, entries: readonly Entry[]): PrefluxError {
  const names = entries.map((entry) => entry.name);
  const meant = nearest(name, names);
  return new PrefluxError(
    `${subject} "${name}" is not a cluster of this repository`,
    meant ? `Did you mean ${meant}?` : `Its clusters are ${listOf(names, 20)}.`,
  );
}

/** The clusters to check at the head. Refuses to find nothing, which would look like a pass. */
export async function selectEntries(workspace: Workspace, side: Side): Promise<{ all: Entry[]; chosen: Entry[] }> {
  const { options, settings, revisions } = workspace;
  const all = await discoverEntries(workspace, side.tree);
  for (const [name, { path }] of Object.entries(settings.config.clusters ?? {})) {
    if (path !== undefined && !side.tree.isDirectory(clampPath(path))) {
      throw new PrefluxError(
        `${CONFIG_FILE}: the path ${path} of cluster ${name} does not exist`,
        "Correct the path, or remove the cluster.",
      );
    }
    const isUnmatched =
      path === undefined && !options.paths?.length && all.length > 0 && !all.some((entry) => entry.name === name);
    if (isUnmatched) throw missingName(`${CONFIG_FILE}:`, name, all);
  }
  if (all.length === 0) throw noFluxObjects(revisions.root);
  for (const name of options.clusters ?? [])
    if (!all.some((entry) => entry.name === name)) throw missingName("--cluster", name, all);
  return { all, chosen: all.filter(({ name }) => !options.clusters?.length || options.clusters.includes(name)) };
}

export function noFluxObjects(place: string): PrefluxError {
  return new PrefluxError(
    `no Flux objects found in ${place}`,
    "Run preflux in a Flux repository, or name a cluster's entry directory with --path.",
  );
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
  const [{ all, chosen }, before] = await Promise.all([
    selectEntries(workspace, head),
    discoverEntries(workspace, base.tree),
  ]);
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

/** Which cluster of the base each one of the head is. Entries keep their path, but for moves and inferred ones. */
function matchEntries(before: readonly Entry[], after: readonly Entry[]): Map<Entry, Entry> {
  const matches = new Map<Entry, Entry>();
  const free = new Set(before);
  const tests: ((old: Entry, entry: Entry) => boolean)[] = [
    (old, entry) => old.path === entry.path,
    (old, entry) => old.name === entry.name,
    (old, entry) =>
      Boolean(old.parts ?? entry.parts) && (isWithin(old.path, entry.path) || isWithin(entry.path, old.path)),
    () => free.size === 1 && after.length - matches.size === 1,
  ];
  for (const isSame of tests) {
    for (const entry of after) {
      const old = matches.has(entry) ? undefined : [...free].find((each) => isSame(each, entry));
      if (old && free.delete(old)) matches.set(entry, old);
    }
  }
  return matches;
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
