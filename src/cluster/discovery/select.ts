import { CONFIG_FILE } from "../../config/prefluxrc.js";
import { sortedBy } from "../../core/collections.js";
import { PrefluxError } from "../../core/errors.js";
import { nearest } from "../../core/nearest.js";
import { clampPath, isWithin } from "../../core/paths.js";
import { listOf } from "../../core/phrases.js";
import type { Entry, Side } from "../model.js";
import type { Workspace } from "../workspace.js";
import { discoverEntries } from "./discover.js";

/** The clusters to check at the head. Refuses to find nothing, which would look like a pass. */
export async function selectEntries(
  workspace: Workspace,
  side: Side,
  before: readonly Entry[] = [],
): Promise<{ all: Entry[]; chosen: Entry[] }> {
  const { options, settings, revisions } = workspace;
  const all = withStillSynced(await discoverEntries(workspace, side.tree), before, side);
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

function missingName(subject: string, name: string, entries: readonly Entry[]): PrefluxError {
  const names = entries.map((entry) => entry.name);
  const meant = nearest(name, names);
  return new PrefluxError(
    `${subject} "${name}" is not a cluster of this repository`,
    meant ? `Did you mean ${meant}?` : `Its clusters are ${listOf(names, 20)}.`,
  );
}

/** Flux goes on syncing a directory whose bootstrap leaves Git, and so prunes itself. That cluster is still judged. */
function withStillSynced(found: Entry[], before: readonly Entry[], { tree }: Side): Entry[] {
  const declared = found.filter(({ parts }) => !parts);
  const continued = new Set(matchEntries(before, declared).values());
  const abandoned = before.filter((old) => old.declaredAt && !continued.has(old) && tree.isDirectory(old.path));
  return abandoned.length > 0 ? sortedBy([...declared, ...abandoned], ({ name }) => name) : found;
}

/** Which cluster of the base each one of the head is. Entries keep their path, but for moves and inferred ones. */
export function matchEntries(before: readonly Entry[], after: readonly Entry[]): Map<Entry, Entry> {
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
