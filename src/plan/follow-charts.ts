// A chart may render Flux objects, which then apply and install things of their own.

import { declare } from "../build/declared/declare.js";
import type { Resource } from "../build/declared/model.js";
import { isOwnerManifest } from "../build/declared/wanted-owners.js";
import type { ClusterPair } from "../build/fleet.js";
import { isTemplate } from "../build/helm/charts/chart.js";
import type { Release } from "../build/helm/release.js";
import { builtReleasesOf, isChartInSource } from "../build/helm/release.js";
import { chartSourceOf } from "../build/helm/resolving/resolve-chart.js";
import { isSecret } from "../flux/kube-object.js";
import { remember } from "../lib/collections.js";
import { textOf } from "../lib/files/span.js";
import { clampPath } from "../lib/paths.js";
import type { Artifact } from "../load/sources/artifact.js";
import type { Cluster } from "./cluster.js";
import type { ClusterPlan } from "./cluster-plan.js";

const FLUX_GROUPS = /^(helm|kustomize|source)\.toolkit\.fluxcd\.io$/;
const FLUX_API = /(helm|kustomize|source)\.toolkit\.fluxcd\.io\/v/;

const mentions = new WeakMap<Artifact, Map<string, boolean>>();

/** Searches the templates of a chart in Git for Flux's APIs, which is cheaper than rendering every chart. */
export function mentionsFluxApis(artifact: Artifact, chart: string): boolean {
  const { tree } = artifact;
  const known = remember(mentions, artifact, () => new Map<string, boolean>());
  return remember(known, chart, () => {
    const paths = tree.pathsUnder(clampPath(chart)).filter(isTemplate);
    return tree.entries(paths).some(([, file]) => FLUX_API.test(textOf(file)));
  });
}

async function mayRenderFluxObjects(release: Release): Promise<boolean> {
  const { request } = release;
  const artifact = request && isChartInSource(request) && (await chartSourceOf(release, false))?.artifact;
  return artifact ? mentionsFluxApis(artifact, request.chart) : false;
}

/** The Flux objects that a release renders, with the ConfigMaps and Secrets that they may read. */
async function fluxObjectsOf(cluster: Cluster | undefined, key: string): Promise<Resource[]> {
  const rendered = await cluster?.renderedBy(key);
  const objects = rendered && "found" in rendered ? rendered.found.filter(({ role }) => role === "resource") : [];
  const isFlux = (object: Resource): boolean => FLUX_GROUPS.test(object.group) || isOwnerManifest(object);
  return objects.some(isFlux)
    ? objects.filter((object) => isFlux(object) || isSecret(object) || object.kind === "ConfigMap")
    : [];
}

/**
 * Both revisions of the cluster, built again with the Flux objects that its charts render before and after the merge.
 * Undefined if no further chart renders any. A remote chart is looked at only if the change touches it.
 */
export async function withFluxObjectsOfCharts(plan: ClusterPlan): Promise<ClusterPair | undefined> {
  const { base, head, before, after, releases } = plan;
  const keys = new Set(releases.flatMap(({ object, deploys }) => (deploys ? object.key : [])));
  for (const [key, release] of builtReleasesOf(head)) if (await mayRenderFluxObjects(release)) keys.add(key);

  const [atBase, atHead] = [new Map(base?.request.fromCharts), new Map(head.request.fromCharts)];
  const followed = atHead.size;
  for (const key of keys) {
    if (atHead.has(key)) continue;
    const { deploys } = releases.find(({ object }) => object.key === key) ?? {};
    const rendered = deploys && [deploys.before, deploys.after].flatMap((render) => render?.objects ?? []);
    if (rendered?.every(({ group }) => !group.includes("fluxcd."))) continue;
    const [old, now] = await Promise.all([fluxObjectsOf(before, key), fluxObjectsOf(after, key)]);
    if (old.length + now.length === 0) continue;
    atBase.set(key, old);
    atHead.set(key, now);
  }
  if (atHead.size === followed) return undefined;
  const previous = base && (await declare({ ...base.request, fromCharts: atBase }));
  if (previous && base === head) return { base: previous, head: previous };
  return { base: previous, head: await declare({ ...head.request, fromCharts: atHead, previous }) };
}
