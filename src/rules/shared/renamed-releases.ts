import { originFileOf } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { sameJson, stringAt } from "../../lib/json.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";

/** An OCIRepository is often renamed along with its release, so its URL identifies the chart better than its name. */
function chartOf({ request, declared }: Release): string | undefined {
  if (!request) return undefined;
  return (
    request.chart || stringAt(declared.index.find(request.sourceRef)?.body, "spec", "url") || request.sourceRef.name
  );
}

/** Helm finds a release by its name in the storage namespace, whichever HelmRelease asks for it. */
export function isSameHelmRelease(old: Release, now: Release): boolean {
  return (
    old.destination === now.destination &&
    old.identity.name === now.identity.name &&
    old.identity.storageNamespace === now.identity.storageNamespace
  );
}

/** Helm records an object's owner as a release name and namespace, whatever the storage namespace is. */
function clashes(old: Release, now: Release): boolean {
  const [a, b] = [old.identity, now.identity];
  const ownsAlike = old.destination === now.destination && a.name === b.name && a.namespace === b.namespace;
  return ownsAlike || isSameHelmRelease(old, now);
}

/** The HelmRelease that takes over the release name of `old` in this change. */
export function successorOf(old: Release, { releases }: ClusterPlan): Release | undefined {
  return releases.find(({ base, head }) => head && clashes(old, head) && !(base && clashes(old, base)))?.head;
}

/** Git does not record renames. Two releases count as one if they share the chart and one more thing. */
function looksRenamed(old: Release, now: Release): boolean {
  if (chartOf(old) !== chartOf(now)) return false;
  const file = originFileOf(old.object)?.repoPath;
  return (
    old.object.name === now.object.name ||
    (file !== undefined && file === originFileOf(now.object)?.repoPath) ||
    (old.spec.values !== undefined && sameJson(old.spec.values, now.spec.values)) ||
    sameJson(old.spec, now.spec)
  );
}

/** Releases that are uninstalled, each with the new one that takes its place. */
export function renamedReleases({ releases }: ClusterPlan): Map<ReleasePlan, Release> {
  const added = new Set(releases.flatMap(({ base, head }) => (head && !base ? [head] : [])));
  const renamed = new Map<ReleasePlan, Release>();
  for (const isSuccessor of [isSameHelmRelease, looksRenamed]) {
    for (const plan of releases) {
      const old = plan.verdict === "uninstall" && !renamed.has(plan) ? plan.base : undefined;
      const successor = old && [...added].find((now) => old.destination === now.destination && isSuccessor(old, now));
      if (successor && added.delete(successor)) renamed.set(plan, successor);
    }
  }
  return renamed;
}
