// Reads the clusters that `--context` names, and pairs each with the cluster of this repository that it runs.

import { describeObject } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import { PrefluxError } from "../lib/errors.js";
import { stringAt } from "../lib/json.js";
import { childPath, clampPath, isWithin } from "../lib/paths.js";
import { listOf } from "../lib/phrases.js";
import { Facts, type Observation } from "../load/cluster-facts/facts.js";
import { Kubectl } from "../load/cluster-facts/kubectl.js";
import { LiveCluster } from "../load/cluster-facts/live-cluster.js";
import { commitIn, type FluxStatus } from "../load/cluster-facts/status.js";
import { repositoryIdentity } from "../load/sources/git-url.js";
import { declare } from "./declared/declare.js";
import type { ClusterRoot } from "./declared/model.js";
import { discoverRoots } from "./discovery/discover.js";
import { matchRoots, selectRoots } from "./discovery/select.js";
import type { Workspace } from "./workspace.js";

/** A cluster at the head, and at the base, whose path and URL its Flux syncs until the merge. */
interface Candidate {
  readonly root: ClusterRoot;
  readonly former: ClusterRoot | undefined;
}

async function rootUrlsOf(workspace: Workspace, { root, former }: Candidate): Promise<string[]> {
  const { base, head } = workspace.revisions;
  // The snapshot may be the very file that is about to be written again.
  const bare = { ...workspace, factsOf: (name: string) => new Facts(workspace.settings.config, name) };
  const revisions = [
    { clusterRoot: root, tree: head.tree },
    ...(former && base ? [{ clusterRoot: former, tree: base.tree }] : []),
  ];
  const urls = revisions.map(async ({ clusterRoot, tree }) => {
    const settings = workspace.settings.forCluster(root.name);
    const { owners } = await declare({
      workspace: bare,
      clusterRoot,
      revision: { tree, id: "head" },
      settings,
      fetches: () => false,
    });
    const [first] = owners.values();
    return stringAt(first?.source?.object?.body, "spec", "url") ?? stringAt(clusterRoot.rootSource?.spec, "url") ?? [];
  });
  return (await Promise.all(urls)).flat();
}

/** An inferred cluster has no known root, so any path above or inside it will do. */
function hasPathOf(kustomization: FluxStatus, root: ClusterRoot | undefined): boolean {
  if (!root) return false;
  const path = clampPath(childPath(root.sourceRoot, kustomization.path));
  return path === root.path || (root.parts !== undefined && (isWithin(path, root.path) || isWithin(root.path, path)));
}

async function syncs(workspace: Workspace, live: LiveCluster, candidate: Candidate): Promise<boolean> {
  const { repository, remotes } = workspace.fleet ?? workspace.revisions;
  for (const kustomization of ownKustomizations(live)) {
    if (!hasPathOf(kustomization, candidate.root) && !hasPathOf(kustomization, candidate.former)) continue;
    const source = live.statusOf(kustomization.source);
    // An account that may not read sources leaves only the path to go by.
    if (!source?.url) return true;
    const identity = repositoryIdentity(source.url);
    if (remotes.some(({ url }) => repositoryIdentity(url) === identity)) return true;
    const urls = await rootUrlsOf(workspace, candidate);
    // The URL of an OCI artifact says nothing about the Git remote that it was pushed from.
    const comparable = urls.length + (source.kind === "GitRepository" ? remotes.length : 0);
    if (comparable === 0 || urls.some((url) => repositoryIdentity(url) === identity)) return true;
    // A mirror has another URL, and the same commits.
    const commit = source.kind === "GitRepository" ? commitIn(source.artifact?.revision) : undefined;
    if (commit && (await repository?.commitOf(commit))) return true;
  }
  return false;
}

function ownKustomizations(live: LiveCluster): FluxStatus[] {
  return [...live.statuses.values()].filter(
    ({ kind, isForOtherCluster }) => kind === "Kustomization" && !isForOtherCluster,
  );
}

function otherSync(live: LiveCluster, candidates: readonly Candidate[]): PrefluxError {
  const all = ownKustomizations(live);
  const shown = all.find(({ name }) => name === "flux-system") ?? all[0];
  const url = shown && (live.statusOf(shown.source)?.url ?? describeObject(shown.source));
  const paths = listOf(unique(candidates.map(({ root }) => root.path || ".")));
  return new PrefluxError(
    `in the context ${live.context}, Flux syncs ${shown?.path || "."} of ${url?.replace(/\/\/[^/@]*@/, "//")}, and not ${paths} of this repository`,
    "Give --context the context of this cluster; `kubectl config get-contexts` lists them.",
  );
}

async function clusterOf(workspace: Workspace, live: LiveCluster, candidates: readonly Candidate[]): Promise<string> {
  const synced: Candidate[] = [];
  for (const candidate of candidates) if (await syncs(workspace, live, candidate)) synced.push(candidate);
  const mayBeAny = synced.length === 0 && (ownKustomizations(live).length === 0 || !live.seesRoot());
  const matching = (mayBeAny ? candidates : synced).map(({ root }) => root.name);
  const [only, other] = matching;
  if (only === undefined) throw otherSync(live, candidates);
  if (other === undefined) return only;
  if (matching.includes(live.context)) return live.context;
  throw new PrefluxError(
    `the context ${live.context} could be any of the clusters ${listOf(matching)}`,
    `Say which, as in --context ${only}=${live.context}.`,
  );
}

/** By the name of the cluster. Throws `PrefluxError` if one cannot be read, or is not a cluster of this repository. */
export async function readContexts(workspace: Workspace): Promise<Map<string, Observation>> {
  const { options, revisions, host } = workspace;
  if (host.offline)
    throw new PrefluxError("--context reads a cluster, which --offline forbids", "Leave out one of the two flags.");
  const before = revisions.base ? await discoverRoots(workspace, revisions.base.tree, options.paths) : [];
  const { all, chosen } = await selectRoots(workspace, revisions.head.tree, options, before);
  const formers = matchRoots(before, all);
  const observed = new Map<string, Observation>();
  for (const given of options.contexts ?? []) {
    const [, name, context] = /^(?:([^=]+)=)?(.+)$/s.exec(given) ?? [];
    const roots = name === undefined ? chosen : all.filter((root) => root.name === name);
    if (!context || context.endsWith("=") || roots.length === 0) {
      const names = listOf(
        all.map((root) => root.name),
        20,
      );
      throw new PrefluxError(`--context "${given}" is not NAME or CLUSTER=NAME`, `The clusters here are ${names}.`);
    }
    host.progress(`reading the context ${context}`);
    const live = new LiveCluster(new Kubectl(context, revisions));
    const snapshot = await live.read();
    const cluster = await clusterOf(
      workspace,
      live,
      roots.map((root) => ({ root, former: formers.get(root) })),
    );
    if (observed.has(cluster))
      throw new PrefluxError(
        `--context is given twice for the cluster ${cluster}`,
        "Give one context for each cluster.",
      );
    const source = `the cluster of the context ${context}`;
    observed.set(cluster, { snapshot, live, source, dated: () => Promise.resolve(source) });
  }
  return observed;
}
