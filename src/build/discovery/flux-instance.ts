import { toKubeObject } from "../../flux/kube-object.js";
import { type Span, textOf } from "../../lib/files/span.js";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { childPath, clampPath, parentOf } from "../../lib/paths.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import type { ClusterRoot } from "../declared/model.js";
import type { Builder } from "../kustomize/builder.js";
import type { FoundRoot } from "./found-root.js";
import type { Written, YamlFiles } from "./yaml-files.js";

const MENTIONS_INSTANCE = /FluxInstance|(^|[ \n{"])instance"?:/;

interface Instance {
  readonly spec: JsonObject;
  readonly namespace: string;
  readonly written: Written;
  readonly span: Span;
}

/** A FluxInstance, or the same settings as values of the flux-instance chart: inline, in a ConfigMap or in a file. */
function instancesIn(written: Written): Instance[] {
  const { body } = written;
  const namespace = stringAt(body, "metadata", "namespace") ?? "flux-system";
  const at = (spec: Json | undefined, ...field: string[]): Instance[] =>
    objectAt(spec, "sync")
      ? [{ spec: objectAt(spec) ?? {}, namespace, written, span: written.spanOf(...field, "sync", "path") }]
      : [];
  if (body.kind === "FluxInstance") return at(body.spec, "spec");
  if (body.kind === "HelmRelease")
    return at(objectAt(body, "spec", "values", "instance"), "spec", "values", "instance");
  if (body.kind !== "ConfigMap") return at(body.instance, "instance");
  return Object.entries(objectAt(body, "data") ?? {}).flatMap(([key, text]) =>
    readableDocuments(String(text), "go").flatMap(({ value }) => at(objectAt(value, "instance"), "data", key)),
  );
}

/** The operator makes the root source and Kustomization itself, and applies the instance's patches to them. */
export async function impliedByInstance(
  { spec, namespace }: Pick<Instance, "spec" | "namespace">,
  builder: Builder,
): Promise<Pick<ClusterRoot, "root" | "rootSource">> {
  const kind = stringAt(spec, "sync", "kind") ?? "GitRepository";
  const name = stringAt(spec, "sync", "name") ?? namespace;
  const ref = stringAt(spec, "sync", "ref") ?? "refs/heads/main";
  const metadata = { name, namespace };
  const [secret, provider] = ["pullSecret", "provider"].map((field) => stringAt(spec, "sync", field));
  let source: JsonObject = {
    url: stringAt(spec, "sync", "url") ?? "",
    ref: kind === "GitRepository" ? { name: ref } : { tag: ref },
    ...(secret && { secretRef: { name: secret } }),
    ...(provider && { provider }),
  };
  let root: JsonObject = { path: stringAt(spec, "sync", "path") ?? "", prune: true, sourceRef: { kind, name } };
  const patches = listAt(spec, "kustomize", "patches").filter((patch) =>
    /Kustomization|Repository|Bucket/.test(stringAt(patch, "target", "kind") ?? ""),
  );
  if (patches.length > 0) {
    const objects = [
      { apiVersion: "source.toolkit.fluxcd.io/v1", kind, metadata, spec: source },
      { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization", metadata, spec: root },
    ];
    const result = await builder.transform(objects, { patches });
    const [patchedSource, patchedRoot] = result.status === "built" ? result.objects : [];
    source = objectAt(patchedSource?.body, "spec") ?? source;
    root = objectAt(patchedRoot?.body, "spec") ?? root;
  }
  return { root: { namespace, name, spec: root }, rootSource: { target: "", kind, namespace, name, spec: source } };
}

/** The directory in which `syncPath` exists: the root, or else a parent of the file that declares it. */
function sourceRootOf(yaml: YamlFiles, declaredIn: string, syncPath: string): string | undefined {
  const parents = [parentOf(declaredIn)];
  while (parents[0]) parents.unshift(parentOf(parents[0]));
  return parents.find((root) => yaml.tree.isDirectory(childPath(root, syncPath)));
}

/** Clusters run by Flux Operator. */
export async function instanceRoots(yaml: YamlFiles, builder: Builder): Promise<FoundRoot[]> {
  const files = yaml.filesMatching(MENTIONS_INSTANCE).filter(([, file]) => textOf(file).includes("sync"));
  const roots: FoundRoot[] = [];
  for (const instance of yaml.documentsIn(files).flatMap(instancesIn)) {
    const syncPath = stringAt(instance.spec, "sync", "path");
    if (syncPath === undefined) continue;
    const sourceRoot = sourceRootOf(yaml, instance.written.path, clampPath(syncPath));
    if (sourceRoot === undefined) continue;
    const metadata = { name: "flux", namespace: instance.namespace };
    const body = { apiVersion: "fluxcd.controlplane.io/v1", kind: "FluxInstance", metadata, spec: instance.spec };
    roots.push({
      ...(await impliedByInstance(instance, builder)),
      path: childPath(sourceRoot, clampPath(syncPath)),
      foundBy: instance.written.path,
      sourceRoot,
      declaredAt: instance.span,
      instance: toKubeObject(body),
      isUnseen: false,
    });
  }
  return roots;
}
