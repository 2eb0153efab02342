import type { Declared, Resource, ResourceId } from "../build/declared/model.js";
import { objectKey, type ResourceIndex } from "../build/declared/resource-index.js";
import type { Release } from "../build/helm/release.js";
import { releasesOf } from "../build/helm/release.js";
import type { RenderedRelease } from "../build/helm/rendered-release.js";
import { renderAfresh } from "../build/helm/rendered-release.js";
import type { RenderedResource } from "../build/helm/rendering/rendered.js";
import { appliedObjects } from "../build/helm/rendering/resources.js";
import type { Workspace } from "../build/workspace.js";
import { describeObject } from "../flux/kube-object.js";
import { sortedBy } from "../lib/collections.js";
import { type Unknown, unknown } from "../lib/unknown.js";

/** The answer to a question about a cluster. It is unknown when something that preflux cannot read may provide it. */
export type Lookup<Found> = { readonly found: Found } | { readonly missing: true } | { readonly unknown: Unknown };

/** One look-up renders at most this many charts. */
const MOST_RENDERS = 8;

interface Contents {
  /** What Kustomizations and ResourceSets have applied. */
  readonly applied: () => ResourceIndex;
  readonly releases: () => ReadonlyMap<string, Release>;
  /** What Helm has deployed for a release. */
  readonly deployed: (release: Release) => Promise<RenderedRelease>;
}

/** What runs in a cluster, charts included. A chart is rendered only when a look-up needs it. */
export class Cluster {
  /** The revision that the cluster syncs. Some of it may not be running. */
  readonly declared: Declared;
  private readonly contents: Contents;

  constructor(declared: Declared, contents: Contents) {
    this.declared = declared;
    this.contents = contents;
  }

  /** `group` is needed for a kind that is neither Kubernetes' nor Flux's. */
  async get(ref: ResourceId, group?: string): Promise<Lookup<Resource>> {
    const key = objectKey(ref, group);
    const applied = this.contents.applied().get(key);
    if (applied) return { found: applied };
    const candidates = this.likelyOwnersOf(ref);
    let why =
      candidates.length > MOST_RENDERS
        ? unknown("over-budget", `more than ${MOST_RENDERS} charts may render it`)
        : undefined;
    for (const release of candidates.slice(0, MOST_RENDERS)) {
      const rendered = await this.renderedBy(release.object.key);
      const found = "found" in rendered && rendered.found.find((object) => object.key === key);
      if (found) return { found };
      if ("unknown" in rendered) why ??= rendered.unknown;
    }
    return why ? { unknown: why } : { missing: true };
  }

  /** The resources that a HelmRelease owns, by the key of its object. */
  async renderedBy(key: string): Promise<Lookup<RenderedResource[]>> {
    const release = this.contents.releases().get(key);
    if (!release) return { missing: true };
    const { render, skips } = await this.contents.deployed(release);
    if (render?.objects) return { found: appliedObjects(render) };
    return {
      unknown: skips[0] ?? unknown("build-failed", `the chart of ${describeObject(release.object)} fails to render`),
    };
  }

  /** The releases in the object's namespace. Charts name most objects after their release, so those come first. */
  private likelyOwnersOf({ target, namespace, name }: ResourceId): Release[] {
    const nearby = [...this.contents.releases().values()].filter(
      ({ destination, identity }) => destination === target && (namespace ?? identity.namespace) === identity.namespace,
    );
    return sortedBy(nearby, ({ object }) => `${Number(!name.includes(object.name))} ${object.key}`);
  }
}

/** The cluster once all that a revision declares has been deployed. */
export function running(workspace: Workspace, declared: Declared): Cluster {
  return new Cluster(declared, {
    applied: () => declared.index,
    releases: () => releasesOf(declared),
    deployed: (release) => renderAfresh(workspace, release),
  });
}
