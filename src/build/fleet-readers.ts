// Under `--fleet`, only the clusters and releases that read the checked repository matter.
import { unique } from "../lib/collections.js";
import { PrefluxError } from "../lib/errors.js";
import { stringAt } from "../lib/json.js";
import { listOf } from "../lib/phrases.js";
import { repositoryIdentity } from "../load/sources/git-url.js";
import type { Declared, Owner } from "./declared/model.js";
import { type Release, releasesOf } from "./helm/release.js";
import type { Workspace } from "./workspace.js";

export function ownerReadsHere({ sources }: Declared, { source, spec }: Owner): boolean {
  return source !== undefined && sources.readsThisRepository(source.ref, stringAt(spec, "path") ?? "");
}

/** Whether the release's chart or its manifest is in this repository. */
export function releaseReadsHere({ declared, request, object }: Release): boolean {
  const owner = declared.owners.get(object.ownerId);
  if (owner && ownerReadsHere(declared, owner)) return true;
  return request !== undefined && declared.sources.readsThisRepository(request.sourceRef, request.chart);
}

function readsHere(declared: Declared): boolean {
  return (
    [...declared.owners.values()].some((owner) => ownerReadsHere(declared, owner)) ||
    [...releasesOf(declared).values()].some(releaseReadsHere)
  );
}

function noReader({ options, revisions }: Workspace, clusters: readonly Declared[]): PrefluxError {
  const identities = (urls: string[]): string[] => unique(urls.map(repositoryIdentity)).sort();
  const own = identities(revisions.remotes.map(({ url }) => url));
  const sources = clusters.flatMap((each) => each.index.ofKind("GitRepository"));
  const read = identities(sources.flatMap(({ body }) => stringAt(body, "spec", "url") ?? []));
  const unbuilt = unique(
    clusters.flatMap(({ owners }) =>
      [...owners.values()].flatMap(({ state, name }) => (state === "failed" ? name : [])),
    ),
  );
  const which = options.clusters?.length ? `none of the chosen clusters (${listOf(options.clusters)})` : "no cluster";
  const here = own.length > 0 ? listOf(own) : "which has no Git remote";
  const sentences = [
    read.length > 0 ? `The fleet's GitRepositories are ${listOf(read, 20)}.` : "The fleet has no GitRepository.",
    ...(unbuilt.length > 0 ? [`Its Kustomizations ${listOf(unbuilt)} do not build, and may hold more.`] : []),
    own.some((each) => read.includes(each))
      ? "One of them is this repository, but no Kustomization or HelmRelease uses it."
      : "Add this repository's URL with `git remote add`, or map a registry to a directory under sources in .prefluxrc.",
  ];
  return new PrefluxError(
    `${which} of the fleet in ${options.fleet} reads this repository, ${here}`,
    sentences.join(" "),
  );
}

/** Keeps the clusters that read this repository. Throws if there are none, since an empty report would look like a pass. */
export function onlyReaders<Cluster>(
  workspace: Workspace,
  clusters: Cluster[],
  revisionsOf: (cluster: Cluster) => (Declared | undefined)[],
): Cluster[] {
  if (!workspace.fleet) return clusters;
  const readers = clusters.filter((cluster) => revisionsOf(cluster).some((each) => each && readsHere(each)));
  if (readers.length > 0) return readers;
  throw noReader(
    workspace,
    clusters.flatMap(revisionsOf).filter((each) => each !== undefined),
  );
}
