import { type JsonObject, objectAt, stringAt } from "../lib/json.js";
import { listOf } from "../lib/phrases.js";

/** A Kubernetes object with its identity read once. `body` is the whole object and is never changed in place. */
export interface KubeObject {
  readonly apiVersion: string;
  /** Empty for the core group. */
  readonly group: string;
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  readonly body: JsonObject;
}

/** What kustomize's generators add to a name. It changes with every edit to the content. */
export const HASH_SUFFIX: RegExp = /-[2456789bcdfghkmt]{10}$/;

export function withoutHashSuffix(name: string): string {
  return name.replace(HASH_SUFFIX, "");
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: slash < 0 ? "" : apiVersion.slice(0, slash), version: apiVersion.slice(slash + 1) };
}

export function toKubeObject(body: JsonObject): KubeObject {
  const apiVersion = stringAt(body, "apiVersion") ?? "";
  return {
    apiVersion,
    group: splitApiVersion(apiVersion).group,
    kind: stringAt(body, "kind") ?? "",
    namespace: stringAt(body, "metadata", "namespace") || null,
    name: stringAt(body, "metadata", "name") ?? "",
    body,
  };
}

interface NamespacedName {
  readonly namespace: string | null;
  readonly name: string;
}

/** `apps/web` */
export function qualifiedName({ namespace, name }: NamespacedName): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** `Deployment apps/web` */
export function describeObject(object: NamespacedName & { readonly kind: string }): string {
  return `${object.kind} ${qualifiedName(object)}`.trimStart();
}

/** `Deployment apps/web and Service apps/web` */
export function listObjects(objects: readonly (NamespacedName & { readonly kind: string })[]): string {
  return listOf(objects.map(describeObject));
}

/** `apps/web and apps/db` */
export function listNames(objects: readonly NamespacedName[]): string {
  return listOf(objects.map(qualifiedName));
}

export function isSecret(object: KubeObject): boolean {
  return object.kind === "Secret" && object.group === "";
}

/** Whether a text holds a value that SOPS has encrypted. */
export function hasCiphertext(text: string): boolean {
  return text.includes("ENC[AES256_GCM,");
}

export function isFluxKustomization(object: KubeObject): boolean {
  return object.kind === "Kustomization" && object.group === "kustomize.toolkit.fluxcd.io";
}

export function isHelmRelease(object: KubeObject): boolean {
  return object.kind === "HelmRelease" && object.group === "helm.toolkit.fluxcd.io";
}

export function isCrd(object: KubeObject): boolean {
  return object.kind === "CustomResourceDefinition" && object.group === "apiextensions.k8s.io";
}

/** Sets the `labels` and `annotations` of `common` on the object itself, and not on templates or selectors. */
export function withCommonMetadata(body: JsonObject, common: JsonObject | undefined): JsonObject {
  const added = ["labels", "annotations"].flatMap((field) => {
    const values = objectAt(common, field) ?? {};
    return Object.keys(values).length > 0 ? [[field, { ...objectAt(body, "metadata", field), ...values }]] : [];
  });
  if (added.length === 0) return body;
  return { ...body, metadata: { ...objectAt(body, "metadata"), ...Object.fromEntries(added) } };
}
