import { groupBy } from "../core/collections.js";
import { type Json, stringAt } from "../core/json.js";
import type { AppliedObject, ObjectRef } from "./model.js";

const SOURCES = "source.toolkit.fluxcd.io";

/** The group that a reference by kind alone means. Other projects have a Bucket and a HelmChart too. */
const GROUP_OF_KIND: Readonly<Record<string, string>> = {
  ArtifactGenerator: "source.extensions.fluxcd.io",
  Bucket: SOURCES,
  CustomResourceDefinition: "apiextensions.k8s.io",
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

export function objectKey({ target, kind, namespace, name }: ObjectRef, group = GROUP_OF_KIND[kind] ?? ""): string {
  return `${target}|${group}|${kind}|${namespace ?? ""}|${name}`;
}

/** Reads a `sourceRef`, `chartRef` or the like, whose namespace defaults to that of the object that has it. */
export function refFrom(holder: Omit<ObjectRef, "name">, reference: Json | undefined, kind?: string): ObjectRef {
  return {
    target: holder.target,
    kind: kind ?? stringAt(reference, "kind") ?? "",
    namespace: stringAt(reference, "namespace") || holder.namespace,
    name: stringAt(reference, "name") ?? "",
  };
}

/** A cluster's objects, for look-ups. Where two appliers have the same object, the first one's is found. */
export class ObjectIndex {
  readonly all: readonly AppliedObject[];
  readonly byKey: ReadonlyMap<string, readonly [AppliedObject, ...AppliedObject[]]>;
  private readonly byKind: ReadonlyMap<string, readonly AppliedObject[]>;

  constructor(objects: readonly AppliedObject[]) {
    this.all = objects;
    this.byKey = groupBy(objects, (object) => object.key);
    this.byKind = groupBy(
      [...this.byKey.values()].map(([first]) => first),
      (object) => `${object.group}/${object.kind}`,
    );
  }

  get(key: string): AppliedObject | undefined {
    return this.byKey.get(key)?.[0];
  }

  find(ref: ObjectRef): AppliedObject | undefined {
    return this.get(objectKey(ref));
  }

  ofKind(kind: string): readonly AppliedObject[] {
    return this.byKind.get(`${GROUP_OF_KIND[kind] ?? ""}/${kind}`) ?? [];
  }
}
