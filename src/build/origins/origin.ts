import { type KubeObject, toKubeObject } from "../../flux/kube-object.js";
import { groupBy, remember } from "../../lib/collections.js";
import { documentsOf, linesOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, isObject, type Json, listAt, sameJson, stringAt, stringsAt, valueAt } from "../../lib/json.js";
import { baseName, resolveInside } from "../../lib/paths.js";
import type { Field, YamlDocument } from "../../lib/yaml/document.js";
import { originFileOf, type Resource } from "../declared/model.js";
import type { LayerEntry } from "../kustomize/entries.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { type AimedPatch, type PatchSetting, patchesOn, settingsIn } from "./patch-settings.js";

/** Where the user wrote a field. With no `field`, the whole file is the value, as for a generator's input. */
export interface Origin {
  readonly file: TreeFile;
  readonly field: Field | undefined;
}

/** An object as its manifest has it. */
export interface Manifest {
  readonly file: TreeFile;
  readonly document: YamlDocument;
  /** Where the object is in the document, which may be a List. */
  readonly prefix: FieldPath;
  readonly written: KubeObject;
}

function manifestsIn(file: TreeFile): Manifest[] {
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

/** The manifests of a file that an object most likely comes from, found without going through them all. */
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
  // A patch that replaces all annotations takes kustomize's note of the origin with it.
  const listed = inputs.request.artifact.tree.entries(inputs.layers.flatMap(({ manifests }) => manifests));
  const found = bestIn(listed.flatMap(([, file]) => (textOf(file).includes(kind) ? [file] : [])));
  const mayBeGenerated = kind === "ConfigMap" || kind === "Secret";
  return mayBeGenerated && found?.written.name !== name ? undefined : found;
}

/** A field of YAML that is itself the text of `host`. Lines can be told only inside a block scalar. */
export function within(host: Origin, inner: Field): Origin {
  if (!host.field) return { file: host.file, field: inner };
  if (host.field.style !== "block") return host;
  const above = host.field.value.line;
  const indent = Math.max(
    0,
    linesOf(host.file)
      .slice(above, host.field.lastLine)
      .find((line) => line.trim() !== "")
      ?.search(/\S/) ?? 0,
  );
  const shift = ({ line, column }: Field["key"]): Field["key"] => ({ line: line + above, column: column + indent });
  return {
    file: host.file,
    field: { ...inner, key: shift(inner.key), value: shift(inner.value), lastLine: inner.lastLine + above },
  };
}

/** A field of an entry in its kustomization file, or in the Flux Kustomization that adds it. */
export function originOfEntry(
  { layer, path }: LayerEntry,
  kustomization: Resource | undefined,
  ...rest: FieldPath
): Origin | undefined {
  const [list = "", index = 0] = path;
  const own = listAt(layer.written, list).length;
  if (Number(index) >= own)
    return kustomization && originOf(kustomization, ["spec", list, Number(index) - own, ...rest]);
  const document = layer.file && documentsOf(layer.file, "go")[0];
  return layer.file && document && { file: layer.file, field: document.field([...path, ...rest]) };
}

/** Where the user wrote the field `at` of a patch's document. */
export function originInPatch(
  { patch, document }: AimedPatch,
  kustomization: Resource | undefined,
  at: FieldPath,
): Origin | undefined {
  const host = patch.file ? { file: patch.file, field: undefined } : originOfEntry(patch, kustomization, "patch");
  return host && within(host, document.field(at));
}

/** The same field in a document that `built` was made from. Patches reorder lists, so items are found by name. */
function counterpartOf(path: FieldPath, built: Json, source: Json | undefined): FieldPath {
  const steps: (string | number)[] = [];
  for (const [depth, step] of path.entries()) {
    const name = typeof step === "number" ? stringAt(built, ...path.slice(0, depth + 1), "name") : undefined;
    const names = name === undefined ? [] : listAt(source, ...steps).map((item) => stringAt(item, "name"));
    steps.push(names.includes(name) && names[Number(step)] !== name ? names.indexOf(name) : step);
  }
  return steps;
}

function patchedOrigin(object: Resource, manifest: Manifest | undefined, path: FieldPath): Origin | undefined {
  if (!("built" in object.provenance)) return undefined;
  const { inputs, built, kustomization } = object.provenance;
  const final = valueAt(built.body, ...path);
  // Kustomize trims a patch, so a text at its very end loses its line feed.
  const givesFinal = ({ value }: PatchSetting): boolean =>
    typeof final === "object" || String(value).trimEnd() === String(final).trimEnd();
  const inPatch = ({ value }: YamlDocument): FieldPath =>
    isObject(value) ? counterpartOf(path, built.body, value) : path;
  for (const aimed of patchesOn(inputs, built, manifest?.written).reverse()) {
    const at = settingsIn(aimed.document, inPatch(aimed.document)).findLast(givesFinal)?.at;
    if (!at) continue;
    // An operation that sets just this field names it in its path.
    const isWholeValue = Array.isArray(aimed.document.value) && at.length === 2;
    return originInPatch(aimed, kustomization, isWholeValue ? at.with(1, "path") : at);
  }
  return undefined;
}

/** A key of a generated ConfigMap or Secret comes from a file, a line of an env file, or a literal. */
function generatedOrigin(inputs: BuildInputs, built: BuiltDocument, path: FieldPath): Origin | undefined {
  const { tree } = inputs.request.artifact;
  const { kind, name } = toKubeObject(built.body);
  const list = kind === "Secret" ? "secretGenerator" : "configMapGenerator";
  const key = path[0] === "data" ? String(path[1]) : undefined;
  let fallback: Origin | undefined;
  for (const layer of inputs.layers.toReversed()) {
    for (const [index, generator] of listAt(layer.written, list).entries()) {
      const document = layer.file && documentsOf(layer.file, "go")[0];
      if (!layer.file || !document || !name.includes(stringAt(generator, "name") ?? "\0")) continue;
      const fileAt = (entry: string | undefined): TreeFile | undefined =>
        tree.files.get(resolveInside(layer.directory, entry?.slice(entry.indexOf("=") + 1) ?? "\0") ?? "");
      const file = fileAt(
        stringsAt(generator, "files").find(
          (entry) => entry.startsWith(`${key}=`) || (!entry.includes("=") && baseName(entry) === key),
        ),
      );
      const env = stringsAt(generator, "envs")
        .map(fileAt)
        .find((each) => `\n${textOf(each)}`.includes(`\n${key}=`));
      const literal = stringsAt(generator, "literals").findIndex((entry) => entry.startsWith(`${key}=`));
      if (file ?? env) return { file: (file ?? env) as TreeFile, field: undefined };
      if (literal >= 0) return { file: layer.file, field: document.field([list, index, "literals", literal]) };
      fallback = { file: layer.file, field: document.field([list, index, "name"]) };
    }
  }
  return fallback;
}

/** Where a field of a built object was written: in the last patch that set it, or else in its manifest. */
export function originOf(object: Resource, path: FieldPath): Origin | undefined {
  const { provenance } = object;
  if ("release" in provenance) return undefined;
  if ("template" in provenance) return originOf(provenance.template, [...provenance.path, ...path]);
  const manifest = manifestOf(object);
  const inManifest = counterpartOf(path, provenance.built.body, manifest?.written.body);
  const [written, final] = [valueAt(manifest?.written.body, ...inManifest), valueAt(provenance.built.body, ...path)];
  const isAsWritten =
    written !== undefined && (typeof final === "object" || sameJson(written, final) || path.join() === "metadata,name");
  const patched = isAsWritten ? undefined : patchedOrigin(object, manifest, path);
  if (patched) return patched;
  if (manifest) return { file: manifest.file, field: manifest.document.field([...manifest.prefix, ...inManifest]) };
  const top = provenance.inputs.layers.at(-1)?.file;
  return generatedOrigin(provenance.inputs, provenance.built, path) ?? (top && { file: top, field: undefined });
}
