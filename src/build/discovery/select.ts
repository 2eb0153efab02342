import { sortedBy } from "../../lib/collections.js";
import { PrefluxError } from "../../lib/errors.js";
import type { Tree } from "../../lib/git/tree.js";
import { nearest } from "../../lib/nearest.js";
import { clampPath, isWithin } from "../../lib/paths.js";
import { listOf } from "../../lib/phrases.js";
import type { CheckOptions } from "../../load/config/options.js";
import type { ClusterRoot } from "../declared/model.js";
import type { Workspace } from "../workspace.js";
import { discoverRoots } from "./discover.js";

export type ClusterSelection = Pick<CheckOptions, "paths" | "clusters">;

/** The clusters to check at the head. Throws if there are none, since an empty report would look like a pass. */
export async function selectRoots(
  workspace: Workspace,
  tree: Tree,
  { paths, clusters }: ClusterSelection,
  before: readonly ClusterRoot[] = [],
): Promise<{ all: ClusterRoot[]; chosen: ClusterRoot[] }> {
  const { settings, revisions } = workspace;
  const all = withStillSynced(await discoverRoots(workspace, tree, paths), before, tree);
  const has = (name: string): boolean => all.some((root) => root.name === name);
  const { name: file, config, atHead } = settings.source;
  for (const [name, { path }] of Object.entries(config.clusters ?? {})) {
    // The base's config may name a cluster that the change removes or moves, along with its entry.
    if (!atHead.clusters?.[name] || atHead.clusters[name].path !== path) continue;
    if (path !== undefined && workspace.fleet)
      throw new PrefluxError(
        `${file}: the cluster ${name} has a path, but under --fleet the clusters are the fleet's`,
        "Move it to the fleet's .prefluxrc.",
      );
    if (path !== undefined && !tree.isDirectory(clampPath(path))) {
      throw new PrefluxError(
        `${file}: the path ${path} of cluster ${name} does not exist`,
        "Correct the path, or remove the cluster.",
      );
    }
    const isUnmatched = path === undefined && !paths?.length && all.length > 0 && !has(name);
    if (isUnmatched) throw missingName(`${file}:`, name, all);
  }
  if (all.length === 0) throw new NoFluxObjects(revisions.root);
  for (const name of clusters ?? []) if (!has(name)) throw missingName("--cluster", name, all);
  return { all, chosen: all.filter(({ name }) => !clusters?.length || clusters.includes(name)) };
}

export class NoFluxObjects extends PrefluxError {
  constructor(directory: string) {
    super(
      `no Flux objects found in ${directory}`,
      "Run preflux in a Flux repository, or give --path the directory that Flux syncs. If another repository's clusters read the charts or manifests here, give --fleet a checkout of it.",
    );
  }
}

export function missingName(subject: string, name: string, roots: readonly ClusterRoot[]): PrefluxError {
  const names = roots.map((root) => root.name);
  const meant = nearest(name, names);
  return new PrefluxError(
    `${subject} "${name}" is not a cluster of this repository`,
    meant ? `Did you mean ${meant}?` : `Its clusters are ${listOf(names, 20)}.`,
  );
}

/**
 * If the change deletes a cluster's bootstrap files, Flux still syncs the directory and prunes itself, so it is
 * checked.
 */
function withStillSynced(found: ClusterRoot[], before: readonly ClusterRoot[], tree: Tree): ClusterRoot[] {
  const declared = found.filter(({ parts }) => !parts);
  const continued = new Set(matchRoots(before, declared).values());
  const abandoned = before.filter((old) => old.declaredAt && !continued.has(old) && tree.isDirectory(old.path));
  return abandoned.length > 0 ? sortedBy([...declared, ...abandoned], ({ name }) => name) : found;
}

/** Maps each cluster at the head to the same one at the base: by path, then name, then nesting, then elimination. */
export function matchRoots(
  before: readonly ClusterRoot[],
  after: readonly ClusterRoot[],
): Map<ClusterRoot, ClusterRoot> {
  const matches = new Map<ClusterRoot, ClusterRoot>();
  const free = new Set(before);
  const tests: ((old: ClusterRoot, root: ClusterRoot) => boolean)[] = [
    (old, root) => old.path === root.path,
    (old, root) => old.name === root.name,
    (old, root) => Boolean(old.parts ?? root.parts) && (isWithin(old.path, root.path) || isWithin(root.path, old.path)),
    () => free.size === 1 && after.length - matches.size === 1,
  ];
  for (const isSame of tests) {
    for (const root of after) {
      const old = matches.has(root) ? undefined : [...free].find((each) => isSame(each, root));
      if (old && free.delete(old)) matches.set(root, old);
    }
  }
  return matches;
}
