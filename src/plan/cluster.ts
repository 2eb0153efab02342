import { mayDefineGroup } from "../build/crds/likely-providers.js";
import { installedCrds } from "../build/crds/policy.js";
import type { Declared, Resource, ResourceId } from "../build/declared/model.js";
import type { Outline } from "../build/declared/outline.js";
import { objectKey, type ResourceIndex } from "../build/declared/resource-index.js";
import type { Release } from "../build/helm/release.js";
import { releasesOf } from "../build/helm/release.js";
import type { RenderedRelease } from "../build/helm/rendered-release.js";
import { renderAfresh } from "../build/helm/rendered-release.js";
import type { Render } from "../build/helm/rendering/render.js";
import type { RenderedResource } from "../build/helm/rendering/rendered.js";
import { appliedObjects } from "../build/helm/rendering/resources.js";
import { resolveChart } from "../build/helm/resolving/resolve-chart.js";
import { isChart } from "../build/helm/resolving/resolved-chart.js";
import type { Workspace } from "../build/workspace.js";
import { describeObject } from "../flux/kube-object.js";
import { sortedBy } from "../lib/collections.js";
import { type Unknown, unknown } from "../lib/unknown.js";
import type { WatchedMap } from "../lib/watched-map.js";
import { appliesBefore } from "./apply-order.js";
import { type GroupKind, type KindSchema, type SchemaHints, Schemas } from "./schemas.js";

/** The answer to a question about a cluster. It is unknown when something that preflux cannot read may provide it. */
export type Lookup<Found> = { readonly found: Found } | { readonly missing: true } | { readonly unknown: Unknown };

/** One look-up renders at most this many charts. */
const MOST_RENDERS = 8;

interface Contents {
  /** What Kustomizations and ResourceSets have applied. */
  readonly applied: () => ResourceIndex;
  readonly releases: () => WatchedMap<Release>;
  /** What Helm has deployed for a release. */
  readonly deployed: (release: Release) => Promise<RenderedRelease>;
  /** Whether the change makes Helm run for a release. */
  readonly isDeploying?: (key: string) => boolean;
  /** The CRDs that a release leaves in the cluster, if those are not simply the ones in `render`. */
  readonly crds?: (render: Render) => Lookup<readonly Resource[]> | undefined;
}

/** What runs in a cluster, charts included. A chart is rendered only when a look-up needs it. */
export class Cluster {
  /** The revision that the cluster syncs. Some of it may not be running. */
  readonly declared: Declared;
  readonly schemas: Schemas;
  private readonly contents: Contents;

  constructor(declared: Declared, contents: Contents) {
    this.declared = declared;
    this.contents = contents;
    this.schemas = new Schemas(declared, (key, group) => this.crdsOf(key, group));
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

  /** How the cluster defines a kind of Flux's or a custom kind. */
  schema(kind: GroupKind, hints: SchemaHints = {}): Promise<Lookup<KindSchema>> {
    return this.schemas.of(kind, hints);
  }

  /** Whether one Kustomization, ResourceSet or HelmRelease waits for another. Both are given by their keys. */
  appliesBefore(first: string, second: string): boolean {
    return appliesBefore(this.declared, first, second);
  }

  release(key: string): Release | undefined {
    return this.contents.releases().get(key);
  }

  /** What Helm has deployed for a HelmRelease, by the key of its object. */
  async deployed(key: string): Promise<RenderedRelease | undefined> {
    const release = this.release(key);
    return release && this.contents.deployed(release);
  }

  /** The CRDs that a release has installed. Its chart is not rendered if it never names the group. */
  private async crdsOf(key: string, group: string): Promise<Lookup<readonly Resource[]>> {
    const release = this.release(key);
    if (release?.destination !== "") return { missing: true };
    const { built } = await resolveChart(this.declared.request.workspace, release);
    if (isChart(built) && !mayDefineGroup(built.files, group) && !this.contents.isDeploying?.(key))
      return { missing: true };
    const { render } = await this.contents.deployed(release);
    if (!render?.objects) return this.renderedBy(key);
    return this.contents.crds?.(render) ?? { found: installedCrds(render) };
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
    const mayBeNearby = (outline: Outline): boolean =>
      namespace === null ||
      // A release without a namespace counts as one in `default`.
      outline.namespacesOf("HelmRelease").some((each) => (each ?? "default") === namespace) ||
      outline.stringsAt("HelmRelease", "spec", "targetNamespace").includes(namespace);
    this.declared.index.ofKindWhere("HelmRelease", mayBeNearby);
    const nearby = [...this.contents.releases().unwatched.values()].filter(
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
