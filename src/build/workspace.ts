import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { remember } from "../lib/collections.js";
import { directoryTree } from "../lib/git/disk.js";
import type { Tree } from "../lib/git/tree.js";
import { Cache, cacheDirectory } from "../lib/host/cache.js";
import type { Host } from "../lib/host/host.js";
import { resolveInside } from "../lib/paths.js";
import { Toolbox } from "../lib/tools/toolbox.js";
import { committedSnapshots, type SnapshotRevision } from "../load/cluster-facts/committed.js";
import { Facts, type Observation } from "../load/cluster-facts/facts.js";
import { type ConfigSource, configIfValid, readConfigSource } from "../load/config/config-source.js";
import type { CheckOptions } from "../load/config/options.js";
import { makeSettings, type Settings } from "../load/config/settings.js";
import { Remote } from "../load/remote/remote.js";
import { type Revisions, readRevisions } from "../load/revisions/revisions.js";
import type { Demands } from "./declared/deferral.js";
import { syncedRemotes } from "./discovery/synced-remotes.js";
import { type FleetCheckout, openFleet } from "./fleet-checkout.js";
import { impliedTargetBranch } from "./implied-target.js";
import { Builder } from "./kustomize/builder.js";

/** What every step of one run shares, whichever revisions or clusters it looks at. */
export interface Run {
  readonly options: CheckOptions;
  readonly host: Host;
  readonly tools: Toolbox;
  readonly builder: Builder;
  readonly remote: Remote;
  /** If set, a review defers the owners that the change does not touch. It must then run inside `demands.settle`. */
  readonly demands?: Demands;
  /** The repository, and the revisions that the options name. To compare others, pass a `Comparison`. */
  readonly revisions: Revisions;
  /** Set under `--fleet`: the clusters are those of this other repository. */
  readonly fleet?: FleetCheckout;
  /** What `--context` has read, by the name of the cluster. */
  readonly live?: ReadonlyMap<string, Observation>;
}

/** The options together with the `.prefluxrc` of one revision. */
interface Configuration {
  readonly settings: Settings;
  readonly factsOf: (cluster: string) => Facts;
  /** The directories outside the repository that `sources` names, by their path as written there. */
  readonly outsideSources: ReadonlyMap<string, Tree>;
}

export interface Workspace extends Run, Configuration {}

export function hostFor(options: CheckOptions): Host {
  return {
    cache: new Cache(cacheDirectory()),
    offline: options.offline ?? false,
    log: options.onLog ?? ((): void => {}),
    progress: options.onProgress ?? ((): void => {}),
  };
}

/** Opens the repository, runs `work`, and trims the cache. With `headOnly`, `work` gets no base. */
export async function withWorkspace<Result>(
  options: CheckOptions,
  work: (workspace: Workspace) => Promise<Result>,
  { headOnly = false } = {},
): Promise<Result> {
  const host = hostFor(options);
  const tools = new Toolbox(host);
  const shared = { options, host, tools, builder: new Builder(host, tools), remote: new Remote(host) };
  try {
    const first = await readRevisions(options);
    const fleet = await openFleet(options, first, (own, revisions) =>
      configured({ ...shared, options: own, revisions }),
    );
    let workspace = await configured({ ...shared, fleet, revisions: first });
    const found = await onSyncedRemote(workspace);
    if (found.base !== first.base) workspace = await configured({ ...workspace, revisions: found });
    workspace = { ...workspace, revisions: headOnly ? { ...found, base: undefined, notes: [] } : found };
    const targetBranch = await impliedTargetBranch(workspace);
    if (targetBranch) workspace = await configured({ ...workspace, options: { ...options, targetBranch } }, found);
    if (options.contexts?.length) {
      const { readContexts } = await import("./contexts.js");
      workspace = await configured({ ...workspace, live: await readContexts(workspace) }, found);
    }
    return await work(workspace);
  } finally {
    host.cache.trim();
  }
}

/** The same run with the `.prefluxrc` of another head, such as the result of a merge. */
export function withConfigOf(run: Run, { base, head }: Pick<Revisions, "base" | "head">): Promise<Workspace> {
  return configured(run, { ...run.revisions, base, head });
}

async function configured(run: Run, revisions = run.revisions): Promise<Workspace> {
  const { options, fleet } = run;
  const source = { ...(await readConfigSource(options, revisions)), inherited: fleet?.config };
  const outsideSources = new Map([...(fleet?.outsideSources ?? []), ...(await readOutsideSources(source, revisions))]);
  const settings = await makeSettings(options, source);
  const snapshotOf = await committedSnapshots(snapshotRevision(run, revisions));
  const known = new Map<string, Facts>();
  const factsOf = (name: string): Facts =>
    remember(known, name, () => new Facts(settings.config, name, run.live?.get(name) ?? snapshotOf(name)));
  return { ...run, settings, factsOf, outsideSources };
}

/** Snapshots are read from where the config is, so that `--config-from base` keeps a change from editing them too. */
function snapshotRevision({ options, fleet }: Run, { repository, base, head }: Revisions): SnapshotRevision {
  return fleet ?? { repository, ...((options.configFrom === "base" && base) || head) };
}

/** In a fork, origin may be stale, so the base is taken from the remote that Flux syncs. */
async function onSyncedRemote(workspace: Workspace): Promise<Revisions> {
  const { options, revisions } = workspace;
  const synced = await syncedRemotes(workspace);
  const isDefaultOn = ({ defaultRef }: Revisions): boolean =>
    synced.some((remote) => defaultRef?.ref.startsWith(`refs/remotes/${remote}/`));
  if (synced.length === 0 || isDefaultOn(revisions)) return revisions;
  const fromSynced = await readRevisions(options, synced[0]);
  if (isDefaultOn(fromSynced)) return fromSynced;
  if (options.base || options.baseCommit !== undefined) return revisions;
  const note = `Flux syncs the remote ${synced[0]}, whose default branch is not here, so the base may be stale; run \`git fetch ${synced[0]}\`.`;
  return { ...revisions, notes: [...revisions.notes, note] };
}

async function readOutsideSources({ config, path }: ConfigSource, revisions: Revisions): Promise<Map<string, Tree>> {
  const trees = new Map<string, Tree>();
  for (const [source, directory] of Object.entries(config.sources ?? {})) {
    if (resolveInside("", directory) !== undefined && !/^[a-z]:|\\/i.test(directory)) continue;
    // In CI the change may come from anyone, who must not be able to print the runner's files.
    if (process.env.CI && path !== undefined) {
      if (revisions.lacksBase) continue;
      const merged = revisions.base ? await configIfValid(revisions.base.tree.files.get(path)) : config;
      if (merged?.sources?.[source] !== directory) continue;
    }
    const absolute = resolve(revisions.root, directory);
    if (existsSync(absolute)) trees.set(directory, await directoryTree(absolute, false));
  }
  return trees;
}
