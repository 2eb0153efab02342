import { withoutHashSuffix } from "../../flux/kube-object.js";
import { builtInKinds } from "../../flux/tables/built-in-kinds.js";
import { groupBy, lazy, remember, unique } from "../../lib/collections.js";
import { type Json, type JsonObject, stringAt } from "../../lib/json.js";
import { WatchedMap } from "../../lib/watched-map.js";
import type { Deferred } from "./deferral.js";
import type { Owner, Resource, ResourceId } from "./model.js";
import type { Outline } from "./outline.js";

const SOURCES = "source.toolkit.fluxcd.io";

/** The group that a reference by kind alone means. Other projects have a Bucket and a HelmChart too. */
const GROUP_OF_KIND: Readonly<Record<string, string>> = {
  ArtifactGenerator: "source.extensions.fluxcd.io",
  Bucket: SOURCES,
  ExternalArtifact: SOURCES,
  FluxInstance: "fluxcd.controlplane.io",
  GitRepository: SOURCES,
  HelmChart: SOURCES,
  HelmRelease: "helm.toolkit.fluxcd.io",
  HelmRepository: SOURCES,
  Kustomization: "kustomize.toolkit.fluxcd.io",
  OCIRepository: SOURCES,
  ResourceSet: "fluxcd.controlplane.io",
  ResourceSetInputProvider: "fluxcd.controlplane.io",
  SealedSecret: "bitnami.com",
  ExternalSecret: "external-secrets.io",
};

const builtInGroups = lazy(() => groupBy(builtInKinds().values(), ({ kind }) => kind));

export function groupOf(kind: string): string {
  return GROUP_OF_KIND[kind] ?? builtInGroups().get(kind)?.[0].group ?? "";
}

export function objectKey({ target, kind, namespace, name }: ResourceId, group = groupOf(kind)): string {
  return `${target}|${group}|${kind}|${namespace ?? ""}|${name}`;
}

/** Reads a `sourceRef`, `chartRef` or the like, whose namespace defaults to that of the object that has it. */
export function refFrom(holder: Omit<ResourceId, "name">, reference: Json | undefined, kind?: string): ResourceId {
  return {
    target: holder.target,
    kind: kind ?? stringAt(reference, "kind") ?? "",
    namespace: stringAt(reference, "namespace") || holder.namespace,
    name: stringAt(reference, "name") ?? "",
  };
}

type Copies = readonly [Resource, ...Resource[]];

/**
 * A cluster's objects, for look-ups. If two owners apply the same object, the first owner's is found. Each look-up
 * demands the deferred owners that could change its answer, so the narrower it is, the less is built.
 */
export class ResourceIndex {
  /** The objects of the owners that have been built. Those include every owner that the change touches. */
  readonly built: readonly Resource[];
  readonly deferred: readonly Deferred[];
  readonly byKey: WatchedMap<Copies>;
  private readonly byKind = lazy(() =>
    groupBy(
      [...this.byKey.unwatched.values()].map(([first]) => first),
      (object) => `${object.group}/${object.kind}`,
    ),
  );
  private readonly deferredByName = lazy(() =>
    groupBy(
      this.deferred.flatMap((owner) => owner.outline.objects.map((object) => ({ owner, object }))),
      ({ object }) => `${object.kind}|${object.name}`,
    ),
  );

  constructor(objects: readonly Resource[], deferred: readonly Deferred[] = []) {
    this.built = objects;
    this.deferred = deferred;
    const groups = groupBy(objects, (object) => object.key);
    this.byKey = new WatchedMap(groups, (key) => {
      for (const owner of key === undefined ? deferred : this.deferredWith(key)) owner.demand();
    });
  }

  static of(owners: Iterable<Owner>): ResourceIndex {
    const all = [...owners];
    const objects = all.flatMap((owner) => (owner.deferred ? [] : owner.objects));
    return new ResourceIndex(
      objects,
      all.flatMap(({ deferred }) => deferred ?? []),
    );
  }

  /** The same cluster with other objects in place of `built`. */
  withBuilt(objects: readonly Resource[]): ResourceIndex {
    return new ResourceIndex(objects, this.deferred);
  }

  get all(): readonly Resource[] {
    return this.builtWhere(() => true);
  }

  /** `built`, once it includes the owners whose outline passes the test. */
  builtWhere(test: (outline: Outline) => boolean): readonly Resource[] {
    for (const owner of this.deferred) if (test(owner.outline)) owner.demand();
    return this.built;
  }

  get(key: string): Resource | undefined {
    return this.byKey.get(key)?.[0];
  }

  find(ref: ResourceId): Resource | undefined {
    return this.get(objectKey(ref));
  }

  ofKind(kind: string, group = groupOf(kind)): readonly Resource[] {
    return this.ofKindWhere(kind, () => true, group);
  }

  /** The objects of a kind in the owners that are built, and in those whose outline passes the test. */
  ofKindWhere(kind: string, test: (outline: Outline) => boolean, group = groupOf(kind)): readonly Resource[] {
    this.builtWhere((outline) => outline.has(kind) && test(outline));
    return this.byKind().get(`${group}/${kind}`) ?? [];
  }

  /** The objects, of one kind or of any, that have `text` anywhere in them and so may refer to something of that name. */
  mentioning(text: string, kind?: string): readonly Resource[] {
    return this.builtWhere((outline) => outline.mayMention(text, kind)).filter(
      (object) => object.kind === (kind ?? object.kind) && jsonOf(object).includes(text),
    );
  }

  /** Whether an object that mentions `text` passes the test. If a built one does, no other is needed. */
  someMentioning(text: string, test: (object: Resource) => boolean): boolean {
    const passes = (object: Resource): boolean => jsonOf(object).includes(text) && test(object);
    return this.built.some(passes) || this.mentioning(text).some(test);
  }

  /** The deferred owners that may apply an object. */
  deferredWith(key: string): Deferred[] {
    if (this.deferred.length === 0) return [];
    const [target, , kind, namespace, ...rest] = key.split("|");
    const name = rest.join("|");
    // A cluster-scoped object has no namespace in its key, whatever its manifest says.
    return unique([name, withoutHashSuffix(name)])
      .flatMap((each) => this.deferredByName().get(`${kind}|${each}`) ?? [])
      .filter(({ owner, object }) => owner.outline.target === target && (!namespace || object.namespace === namespace))
      .map(({ owner }) => owner);
  }
}

const jsonTexts = new WeakMap<JsonObject, string>();

export function jsonOf({ body }: Resource): string {
  return remember(jsonTexts, body, () => JSON.stringify(body));
}
