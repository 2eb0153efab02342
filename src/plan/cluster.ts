import type { AppliedObject, Cluster, ObjectRef } from "../cluster/model.js";
import { type ObjectIndex, objectKey } from "../cluster/object-index.js";
import type { Workspace } from "../cluster/workspace.js";
import { sortedBy } from "../core/collections.js";
import { describeObject } from "../core/kube-object.js";
import type { Release } from "../helm/release.js";
import { releasesOf } from "../helm/release.js";
import type { RenderedObject } from "../helm/rendering/rendered.js";
import { appliedObjects } from "../helm/rendering/resources.js";
import type { Inspection } from "./releases/inspect.js";
import { inspectFresh } from "./releases/inspect.js";

/** The answer to a question about a cluster. It is unknown when something that preflux cannot read may provide it. */
export type Lookup<Found> = { readonly found: Found } | { readonly missing: true } | { readonly unknown: string };

/** One look-up renders at most this many charts. */
const MOST_RENDERS = 8;

interface Contents {
  /** What Kustomizations and ResourceSets have applied. */
  readonly applied: () => ObjectIndex;
  readonly releases: () => ReadonlyMap<string, Release>;
  /** What Helm has deployed for a release. */
  readonly deployed: (release: Release) => Promise<Inspection>;
}

/** What runs in a cluster, charts included. A chart is rendered only when a look-up needs it. */
export class RunningCluster {
  /** The revision that the cluster syncs. Not all of it need be running. */
  readonly declared: Cluster;
  private readonly contents: Contents;

  constructor(declared: Cluster, contents: Contents) {
    this.declared = declared;
    this.contents = contents;
  }

  /** `group` is needed for a kind that is neither Kubernetes' nor Flux's. */
  async get(ref: ObjectRef, group?: string): Promise<Lookup<AppliedObject>> {
    const key = objectKey(ref, group);
    const applied = this.contents.applied().get(key);
    if (applied) return { found: applied };
    const candidates = this.likelyOwnersOf(ref);
    let unknown = candidates.length > MOST_RENDERS ? `more than ${MOST_RENDERS} charts may render it` : undefined;
    for (const release of candidates.slice(0, MOST_RENDERS)) {
      const rendered = await this.renderedBy(release.object.key);
      const found = "found" in rendered && rendered.found.find((object) => object.key === key);
      if (found) return { found };
      if ("unknown" in rendered) unknown ??= rendered.unknown;
    }
    return unknown ? { unknown } : { missing: true };
  }

  /** The resources that a HelmRelease owns, by the key of its object. */
  async renderedBy(key: string): Promise<Lookup<RenderedObject[]>> {
    const release = this.contents.releases().get(key);
    if (!release) return { missing: true };
    const { render, skips } = await this.contents.deployed(release);
    if (render?.objects) return { found: appliedObjects(render) };
    return { unknown: skips[0] ?? `the chart of ${describeObject(release.object)} fails to render` };
  }

  /** The releases in the object's namespace. Charts name most objects after their release, so those come first. */
  private likelyOwnersOf({ target, namespace, name }: ObjectRef): Release[] {
    const nearby = [...this.contents.releases().values()].filter(
      ({ destination, identity }) => destination === target && (namespace ?? identity.namespace) === identity.namespace,
    );
    return sortedBy(nearby, ({ object }) => `${Number(!name.includes(object.name))} ${object.key}`);
  }
}

/** The cluster once all that a revision declares has been deployed. */
export function running(workspace: Workspace, declared: Cluster): RunningCluster {
  return new RunningCluster(declared, {
    applied: () => declared.index,
    releases: () => releasesOf(declared),
    deployed: (release) => inspectFresh(workspace, release),
  });
}
