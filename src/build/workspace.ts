import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { PrefluxError } from "../lib/errors.js";
import { directoryTree } from "../lib/git/disk.js";
import { OversizedFile, type Tree } from "../lib/git/tree.js";
import { Cache, cacheDirectory } from "../lib/host/cache.js";
import type { Host } from "../lib/host/host.js";
import { resolveInside } from "../lib/paths.js";
import { Toolbox } from "../lib/tools/toolbox.js";
import type { CheckOptions } from "../load/config/options.js";
import { CONFIG_FILE, type Config, parseConfig } from "../load/config/prefluxrc.js";
import { makeSettings, type Settings } from "../load/config/settings.js";
import { Remote } from "../load/remote/remote.js";
import { type Revisions, readRevisions } from "../load/revisions/revisions.js";
import { syncedRemotes } from "./discovery/synced-remotes.js";
import { Builder } from "./kustomize/builder.js";

/** What every step of one run shares. */
export interface Workspace {
  readonly options: CheckOptions;
  readonly host: Host;
  readonly revisions: Revisions;
  readonly settings: Settings;
  readonly tools: Toolbox;
  readonly builder: Builder;
  readonly remote: Remote;
  /** Directories outside the repository that stand in for sources, by their path as the config has it. */
  readonly outsideSources: ReadonlyMap<string, Tree>;
}

export function hostFor(options: CheckOptions): Host {
  return {
    cache: new Cache(cacheDirectory()),
    offline: options.offline ?? false,
    log: options.onLog ?? ((): void => {}),
    progress: options.onProgress ?? ((): void => {}),
  };
}

/** Opens the repository, lends it to `work`, and tidies the cache afterwards. */
export async function withWorkspace<Result>(
  options: CheckOptions,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  const host = hostFor(options);
  const tools = new Toolbox(host);
  const run = { options, host, tools, builder: new Builder(host, tools), remote: new Remote(host) };
  try {
    return await work(await onSyncedRemote(await withRevisions(run, await readRevisions(options))));
  } finally {
    host.cache.trim();
  }
}

/** A workspace for these revisions, with the config that their head has. */
export async function withRevisions(
  run: Omit<Workspace, "revisions" | "settings" | "outsideSources">,
  revisions: Revisions,
): Promise<Workspace> {
  const config = await configIn(revisions.head.tree);
  const settings = await makeSettings(run.options, config);
  return { ...run, revisions, settings, outsideSources: await readOutsideSources(config, revisions) };
}

/** In a fork, origin may be stale. The default branch that counts is on the remote that Flux syncs. */
async function onSyncedRemote(workspace: Workspace): Promise<Workspace> {
  const synced = await syncedRemotes(workspace);
  const isDefaultOn = ({ defaultRef }: Revisions): boolean =>
    synced.some((remote) => defaultRef?.ref.startsWith(`refs/remotes/${remote}/`));
  if (synced.length === 0 || isDefaultOn(workspace.revisions)) return workspace;
  const revisions = await readRevisions(workspace.options, synced[0]);
  if (isDefaultOn(revisions)) return withRevisions(workspace, revisions);
  const { options, revisions: first } = workspace;
  if (options.base || options.baseCommit !== undefined) return workspace;
  const note = `Flux syncs the remote ${synced[0]}, whose default branch is not here, so the base may be stale; run \`git fetch ${synced[0]}\`.`;
  return { ...workspace, revisions: { ...first, notes: [...first.notes, note] } };
}

async function configIn(tree: Tree): Promise<Config> {
  if (tree.files.get(CONFIG_FILE)?.type === "symlink") {
    throw new PrefluxError(
      `${CONFIG_FILE} is a symlink, which preflux does not follow`,
      "Replace it with a real file.",
    );
  }
  try {
    return await parseConfig(tree.read(CONFIG_FILE));
  } catch (error) {
    if (error instanceof OversizedFile) throw new PrefluxError(`${CONFIG_FILE}: ${error.message}`, "Shorten it.");
    throw error;
  }
}

async function readOutsideSources(config: Config, revisions: Revisions): Promise<Map<string, Tree>> {
  const trees = new Map<string, Tree>();
  for (const [source, directory] of Object.entries(config.sources ?? {})) {
    if (resolveInside("", directory) !== undefined && !/^[a-z]:|\\/i.test(directory)) continue;
    // In CI the change may be a stranger's, who must not be able to have the runner's files printed.
    if (process.env.CI && revisions.lacksBase) continue;
    if (process.env.CI && revisions.base) {
      const merged = await configIn(revisions.base.tree).catch((): Config => ({}));
      if (merged.sources?.[source] !== directory) continue;
    }
    const absolute = resolve(revisions.root, directory);
    if (existsSync(absolute)) trees.set(directory, await directoryTree(absolute, false));
  }
  return trees;
}
