import { mayDefineGroup } from "../build/crds/likely-providers.js";
import { installedCrds } from "../build/crds/policy.js";
import { knownObject } from "../build/declared/known-objects.js";
import type { Declared, Resource, ResourceId } from "../build/declared/model.js";
import type { Outline } from "../build/declared/outline.js";
import { groupOf, objectKey, type ResourceIndex, refFrom } from "../build/declared/resource-index.js";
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
import { groupBy, sortedBy, unique, uniqueBy } from "../lib/collections.js";
import { textOf } from "../lib/files/span.js";
import { listAt } from "../lib/json.js";
import { childPath, clampPath } from "../lib/paths.js";
import { type Unknown, unknown } from "../lib/unknown.js";
import type { WatchedMap } from "../lib/watched-map.js";
import type { KnownObject } from "../load/cluster-facts/facts.js";
import { appliesBefore } from "./apply-order.js";
import { demandReleasesUsing } from "./reach.js";
import { type GroupKind, type KindSchema, type SchemaHints, Schemas } from "./schemas.js";

/** The answer to a question about a cluster. It is unknown when something that preflux cannot read may provide it. */
export type Lookup<Found> = { readonly found: Found } | { readonly missing: true } | { readonly unknown: Unknown };

/** The objects that were found. `unknown` is set if a chart that was not rendered may add more. */
export interface Listing {
  readonly found: readonly Resource[];
  readonly unknown: Unknown | undefined;
}

export type Place = Pick<ResourceId, "target" | "namespace">;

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
  private byNamespace: ReadonlyMap<string, readonly Release[]> | undefined;

  constructor(declared: Declared, contents: Contents) {
    this.declared = declared;
    this.contents = contents;
    this.schemas = new Schemas(
      declared,
      (key, group) => this.crdsOf(key, group),
      (key) => contents.isDeploying?.(key) ?? false,
    );
  }

  /**
   * `group` is needed for a kind that is neither Kubernetes' nor Flux's. `missing` means only that Git does not
   * declare the object. `presenceOf` decides whether the cluster lacks it.
   */
  async get(ref: ResourceId, group?: string): Promise<Lookup<Resource>> {
    const key = objectKey(ref, group);
    const applied = this.contents.applied().get(key);
    if (applied) return { found: applied };
    const candidates = this.likelyOwnersOf(ref);
    let why = overBudget(candidates);
    for (const release of candidates.slice(0, MOST_RENDERS)) {
      const rendered = await this.renderedBy(release.object.key);
      const found = "found" in rendered && rendered.found.find((object) => object.key === key);
      if (found) return { found };
      if ("unknown" in rendered) why ??= rendered.unknown;
    }
    if (typeof this.known({ ...ref, group: group ?? groupOf(ref.kind) }) === "object")
      return { unknown: unknown("not-in-git", "it is in the cluster, but its manifest is not in Git") };
    return why ? { unknown: why } : { missing: true };
  }

  /** What the config, a snapshot or the live cluster says about an object that Git does not declare. */
  known(ref: ResourceId & { readonly group: string }): KnownObject | "absent" | undefined {
    return knownObject(this.declared, ref);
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

  /** What Kustomizations and ResourceSets have applied. Asking it renders no chart. */
  get applied(): ResourceIndex {
    return this.contents.applied();
  }

  /** The objects of some kinds in a namespace, or in all namespaces if that is null. */
  async list(kinds: readonly GroupKind[], place: Place): Promise<Listing> {
    const rendered = await this.renderedByAll(this.releasesIn(place));
    const isWanted = (object: Resource): boolean =>
      object.target === place.target &&
      (place.namespace ?? object.namespace) === object.namespace &&
      kinds.some(({ group, kind }) => group === object.group && kind === object.kind);
    const applied = kinds.flatMap(({ group, kind }) => this.applied.ofKind(kind, group));
    return { ...rendered, found: uniqueBy([...applied, ...rendered.found].filter(isWanted), ({ key }) => key) };
  }

  /** The objects that have a name anywhere in them. Only the charts that are likely to use the name are rendered. */
  async mentioning(ref: Place & { readonly name: string }): Promise<Resource[]> {
    const applied = this.applied.mentioning(ref.name);
    const keys = new Set(applied.map(({ key }) => key));
    demandReleasesUsing(this.declared, applied);
    const inChart = (outline: Outline, field: string): string[] =>
      outline.stringsAt("HelmRelease", "spec", "chart", "spec", field);
    const mayHaveIt = (outline: Outline): boolean =>
      inChart(outline, "chart").some((chart) => this.chartMentions(chart, inChart(outline, "valuesFiles"), ref.name));
    const hasIt = (release: Release): boolean =>
      (release.request !== undefined &&
        this.chartMentions(release.request.chart, release.request.valuesFiles, ref.name)) ||
      keys.has(release.object.key) ||
      listAt(release.spec, "valuesFrom").some((entry) => keys.has(objectKey(refFrom(release.object, entry))));
    const named = this.releasesNamed(ref, (name) => ref.name.includes(name));
    const { found } = await this.renderedByAll(
      unique([...named, ...this.builtReleasesIn(ref, mayHaveIt).filter(hasIt)]),
    );
    return [...applied, ...found.filter(({ body }) => JSON.stringify(body).includes(ref.name))];
  }

  /** What these releases own, as far as the budget allows. */
  async renderedByAll(releases: readonly Release[]): Promise<Listing> {
    const renders = await Promise.all(releases.slice(0, MOST_RENDERS).map(({ object }) => this.renderedBy(object.key)));
    return {
      found: renders.flatMap((each) => ("found" in each ? each.found : [])),
      unknown: renders.flatMap((each) => ("unknown" in each ? each.unknown : []))[0] ?? overBudget(releases),
    };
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

  /** The releases that install into a namespace, or into any if that is null. */
  releasesIn(place: Place): readonly Release[] {
    return this.builtReleasesIn(place, () => true);
  }

  /** Those of them whose own name or release name passes the test. */
  releasesNamed(place: Place, test: (name: string) => boolean): Release[] {
    const releases = this.builtReleasesIn(place, (outline) => releaseNamesIn(outline).some(test));
    return releases.filter(({ object, identity }) => test(object.name) || test(identity.name));
  }

  /** The releases there that are built, once they include those whose outline passes the test. */
  private builtReleasesIn({ target, namespace }: Place, test: (outline: Outline) => boolean): Release[] {
    const mayBeNearby = (outline: Outline): boolean =>
      namespace === null ||
      // A release without a namespace counts as one in `default`.
      outline.namespacesOf("HelmRelease").some((each) => (each ?? "default") === namespace) ||
      outline.stringsAt("HelmRelease", "spec", "targetNamespace").includes(namespace);
    this.declared.index.ofKindWhere("HelmRelease", (outline) => mayBeNearby(outline) && test(outline));
    const built = this.contents.releases().unwatched;
    this.byNamespace ??= groupBy(built.values(), ({ identity }) => identity.namespace);
    const releases = namespace === null ? [...built.values()] : this.byNamespace.get(namespace);
    const there = releases?.filter(({ destination }) => destination === target) ?? [];
    return sortedBy(there, ({ object }) => object.key);
  }

  /** The releases in the object's namespace. Charts name most objects after their release, so those come first. */
  private likelyOwnersOf(ref: Place & { readonly name: string }): Release[] {
    return sortedBy(this.releasesIn(ref), (each) => `${Number(!isNamedAfter(each, ref.name))} ${each.object.key}`);
  }

  /** Whether the files of a chart in this repository, or its `valuesFiles`, have the text. */
  private chartMentions(chart: string, valuesFiles: readonly string[], text: string): boolean {
    const { tree } = this.declared.revision;
    if (!tree.isFile(childPath(clampPath(chart), "Chart.yaml"))) return false;
    const paths = [...tree.pathsUnder(clampPath(chart)), ...valuesFiles.map(clampPath)];
    const files = tree.entries(paths.filter((path) => /\.(ya?ml|tpl)$/.test(path) && tree.isFile(path)));
    return files.some(([, file]) => textOf(file).includes(text));
  }
}

function releaseNamesIn(outline: Outline): string[] {
  const names = outline.objects.flatMap(({ kind, name }) => (kind === "HelmRelease" ? name : []));
  const targets = outline.stringsAt("HelmRelease", "spec", "targetNamespace");
  const prefixed = targets.flatMap((target) => names.map((name) => `${target}-${name}`));
  return [...names, ...prefixed, ...outline.stringsAt("HelmRelease", "spec", "releaseName")];
}

export function isNamedAfter({ object, identity }: Release, name: string): boolean {
  return name.includes(object.name) || name.includes(identity.name);
}

function overBudget(releases: readonly Release[]): Unknown | undefined {
  const reason = `more than ${MOST_RENDERS} charts may render it`;
  return releases.length > MOST_RENDERS ? unknown("over-budget", reason) : undefined;
}

/** The cluster once all that a revision declares has been deployed. */
export function running(workspace: Workspace, declared: Declared): Cluster {
  return new Cluster(declared, {
    applied: () => declared.index,
    releases: () => releasesOf(declared),
    deployed: (release) => renderAfresh(workspace, release),
  });
}
