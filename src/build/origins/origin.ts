import { type KubeObject, toKubeObject } from "../../flux/kube-object.js";
import { groupBy, remember } from "../../lib/collections.js";
import { documentsOf, linesOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, isObject, type Json, listAt, stringAt, valueAt } from "../../lib/json.js";
import type { Field, YamlDocument } from "../../lib/yaml/document.js";
import { originFileOf, type Resource } from "../declared/model.js";
import type { KustomizeLayer } from "../kustomize/inputs.js";

/** A field in a YAML file. With no `field`, the whole file is the value, as for a generator's input. */
export interface Origin {
  readonly file: TreeFile;
  readonly field: Field | undefined;
}

/** An object as it is written in its file, before kustomize changes it. */
export interface Manifest {
  readonly file: TreeFile;
  readonly document: YamlDocument;
  /** Where the object is in the document, which may be a List. */
  readonly prefix: FieldPath;
  readonly written: KubeObject;
}

export function manifestsIn(file: TreeFile): Manifest[] {
  return documentsOf(file, "kustomize").flatMap((document) => {
    const isList = stringAt(document.value, "kind")?.endsWith("List") && listAt(document.value, "items").length > 0;
    const prefixes: FieldPath[] = isList ? listAt(document.value, "items").map((_, index) => ["items", index]) : [[]];
    return prefixes.flatMap((prefix) => {
      const body = valueAt(document.value, ...prefix);
      return isObject(body) ? { file, document, prefix, written: toKubeObject(body) } : [];
    });
  });
}

interface ManifestIndex {
  readonly all: readonly Manifest[];
  readonly byName: ReadonlyMap<string, Manifest[]>;
  readonly byNamespacedName: ReadonlyMap<string, Manifest[]>;
}

const indexes = new WeakMap<TreeFile, Map<string, ManifestIndex>>();

function indexOf(file: TreeFile, kind: string): ManifestIndex {
  const byKind = remember(indexes, file, () => new Map<string, ManifestIndex>());
  return remember(byKind, kind, () => {
    const all = manifestsIn(file).filter(({ written }) => written.kind === kind);
    const byNamespacedName = groupBy(all, ({ written }) => `${written.namespace}/${written.name}`);
    return { all, byName: groupBy(all, ({ written }) => written.name), byNamespacedName };
  });
}

/** The manifests in a file whose name is the longest part of the object's name. The index keeps large files fast. */
function candidatesIn(file: TreeFile, { kind, name, namespace }: KubeObject): readonly Manifest[] {
  const { all, byName, byNamespacedName } = indexOf(file, kind);
  for (let length = name.length; length > 0 && all.length > 1; length--) {
    const parts = Array.from({ length: name.length - length + 1 }, (_, start) => name.slice(start, start + length));
    const named = parts.flatMap((part) => byNamespacedName.get(`${namespace}/${part}`) ?? byName.get(part) ?? []);
    if (named.length > 0) return named;
  }
  return all;
}

/** The manifest that an object was built from. Its name may have gained a prefix or suffix, or been replaced. */
export function manifestOf(object: Resource): Manifest | undefined {
  if (!("built" in object.provenance)) return undefined;
  const { inputs, built } = object.provenance;
  const wanted = toKubeObject(built.body);
  const { kind, name, namespace } = wanted;
  const origin = originFileOf(object);
  const score = ({ written }: Manifest): number => {
    const likeness = written.name === name ? 1000 : 2 * (name.includes(written.name) ? written.name.length : 0);
    return likeness + Number(written.namespace === namespace);
  };
  const bestIn = (files: readonly TreeFile[]): Manifest | undefined =>
    files.flatMap((file) => candidatesIn(file, wanted)).sort((a, b) => score(b) - score(a))[0];
  const noted = origin && bestIn([origin]);
  if (noted) return noted;
  // A patch that replaces all annotations also removes kustomize's origin annotation, so search the listed files.
  const listed = inputs.request.artifact.tree.entries(inputs.layers.flatMap(({ manifests }) => manifests));
  const found = bestIn(listed.flatMap(([, file]) => (textOf(file).includes(kind) ? [file] : [])));
  const mayBeGenerated = kind === "ConfigMap" || kind === "Secret";
  return mayBeGenerated && found?.written.name !== name ? undefined : found;
}

/** A field of the YAML that is the string value of `host`. Only a block scalar keeps its lines; otherwise this is `host`. */
export function within(host: Origin, inner: Field): Origin {
  if (!host.field) return { file: host.file, field: inner };
  if (host.field.style !== "block") return host;
  const above = host.field.value.line;
  const lines = linesOf(host.file).slice(above, host.field.lastLine);
  const indent = lines.find((line) => line.trim() !== "")?.search(/\S/) ?? 0;
  const shift = ({ line, column }: Field["key"]): Field["key"] => ({ line: line + above, column: column + indent });
  return {
    file: host.file,
    field: { ...inner, key: shift(inner.key), value: shift(inner.value), lastLine: inner.lastLine + above },
  };
}

export function originInLayer({ file }: KustomizeLayer, path: FieldPath): Origin | undefined {
  return file && { file, field: documentsOf(file, "go")[0]?.field(path) };
}

/** The same field in a document that `built` was made from. Patches reorder lists, so items are found by name. */
export function counterpartOf(path: FieldPath, built: Json, source: Json | undefined): FieldPath {
  const steps: (string | number)[] = [];
  for (const [depth, step] of path.entries()) {
    const name = typeof step === "number" ? stringAt(built, ...path.slice(0, depth + 1), "name") : undefined;
    const names = name === undefined ? [] : listAt(source, ...steps).map((item) => stringAt(item, "name"));
    steps.push(names.includes(name) && names[Number(step)] !== name ? names.indexOf(name) : step);
  }
  return steps;
}
