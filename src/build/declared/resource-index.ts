import { builtInKinds } from "../../flux/tables/built-in-kinds.js";
import { groupBy, lazy } from "../../lib/collections.js";
import { type Json, stringAt } from "../../lib/json.js";
import type { Resource, ResourceId } from "./model.js";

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

function groupOf(kind: string): string {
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

/** A cluster's objects, for look-ups. If two owners apply the same object, the first owner's is found. */
export class ResourceIndex {
  readonly all: readonly Resource[];
  readonly byKey: ReadonlyMap<string, readonly [Resource, ...Resource[]]>;
  private readonly byKind: ReadonlyMap<string, readonly Resource[]>;
  private texts: readonly string[] | undefined;

  constructor(objects: readonly Resource[]) {
    this.all = objects;
    this.byKey = groupBy(objects, (object) => object.key);
    this.byKind = groupBy(
      [...this.byKey.values()].map(([first]) => first),
      (object) => `${object.group}/${object.kind}`,
    );
  }

  get(key: string): Resource | undefined {
    return this.byKey.get(key)?.[0];
  }

  find(ref: ResourceId): Resource | undefined {
    return this.get(objectKey(ref));
  }

  ofKind(kind: string, group = groupOf(kind)): readonly Resource[] {
    return this.byKind.get(`${group}/${kind}`) ?? [];
  }

  /** The objects that have `text` anywhere in them, and so may refer to something of that name. */
  mentioning(text: string): readonly Resource[] {
    this.texts ??= this.all.map(({ body }) => JSON.stringify(body));
    return this.all.filter((_, position) => this.texts?.[position]?.includes(text));
  }
}
