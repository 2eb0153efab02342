// Which objects a build yields, read from its input files without running kustomize.

import { splitApiVersion } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import {
  isObject,
  type Json,
  type JsonObject,
  listAt,
  stepsOfPointer,
  stringAt,
  stringsAt,
  valueAt,
} from "../../lib/json.js";
import { baseName, resolveInside } from "../../lib/paths.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import type { BuildInputs, KustomizeLayer } from "./inputs.js";
import { documentsOfPatch, type Patch, patchesOf } from "./patches.js";

/** An object with the name and namespace that kustomize gives it, apart from a generator's hash suffix. */
export interface WrittenObject {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  /** Its manifest, before any patch. */
  readonly body: () => JsonObject;
}

/** What a patch writes, in the shape of the object. */
export interface WrittenPatch {
  /** Undefined if it may apply to any kind. */
  readonly kind: string | undefined;
  /** The name of the object that a patch without a target needs. */
  readonly requires?: string;
  readonly body: Json;
}

export interface WrittenObjects {
  /** A patch may delete some of them. */
  readonly objects: readonly WrittenObject[];
  readonly patches: readonly WrittenPatch[];
}

/** Fields of a kustomization file that can make any object, or write to any field. */
const UNPREDICTABLE = [
  ...["generators", "transformers", "validators", "replacements", "vars", "openapi", "crds"],
  ...["helmCharts", "helmChartInflationGenerator"],
];
const RENAMERS = ["namespace", "namePrefix", "nameSuffix"];
const KEEPS_ITS_NAME = ["Namespace", "CustomResourceDefinition", "APIService"];
const IDENTITY_POINTER = /^(\/(kind|apiVersion|metadata(\/name|\/namespace)?)?)?$/;
const GENERATORS = { configMapGenerator: "ConfigMap", secretGenerator: "Secret" };
/** kustomize leaves out an object with this annotation. */
const LOCAL_CONFIG = "config.kubernetes.io/local-config";

function all<Item>(parts: readonly (readonly Item[] | undefined)[]): Item[] | undefined {
  return parts.includes(undefined) ? undefined : parts.flatMap((part) => part ?? []);
}

const manifests = new WeakMap<TreeFile, WrittenObject[] | undefined>();

function objectsIn(file: TreeFile): WrittenObject[] | undefined {
  return remember(manifests, file, () => {
    const text = textOf(file);
    const documents = orYamlError(() => parseDocuments(text, "kustomize"));
    if (documents instanceof YamlError || text === "" || text.includes(LOCAL_CONFIG)) return undefined;
    const objectOf = (body: Json): WrittenObject[] | undefined => {
      if (body === null) return [];
      const [apiVersion, kind] = [stringAt(body, "apiVersion"), stringAt(body, "kind")];
      const [name, namespace] = [stringAt(body, "metadata", "name"), valueAt(body, "metadata", "namespace") ?? ""];
      if (!isObject(body) || !apiVersion || !kind || !name || typeof namespace !== "string") return undefined;
      if (kind.endsWith("List") && body.items !== undefined) return undefined;
      return [{ group: splitApiVersion(apiVersion).group, kind, namespace: namespace || null, name, body: () => body }];
    };
    return all(documents.map(({ value }) => objectOf(value)));
  });
}

function generatedBy({ request }: BuildInputs, { content, directory }: KustomizeLayer): WrittenObject[] {
  const read = (path: string): string => textOf(request.artifact.tree.files.get(resolveInside(directory, path) ?? ""));
  const dataOf = (generator: Json): JsonObject => {
    const envs = [...stringsAt(generator, "envs"), stringAt(generator, "env") ?? []].flat();
    const lines = envs.flatMap((path) => read(path).split(/\r?\n/)).filter((line) => /^\s*[^#\s]/.test(line));
    // kustomize removes the quotes around a literal's value, but not those in an env file.
    const literals = stringsAt(generator, "literals").map((pair) => pair.replace(/^([^=]*=)(["'])(.*)\2$/s, "$1$3"));
    const pairs = [...literals, ...lines].map((pair) => pair.split(/=(.*)/s));
    const files = stringsAt(generator, "files").map((entry) => entry.split("="));
    return Object.fromEntries([
      ...pairs.map(([key, value = ""]) => [key, value]),
      ...files.map(([key = "", path = key]) => [baseName(key), read(path)]),
    ]);
  };
  return Object.entries(GENERATORS).flatMap(([field, kind]) =>
    listAt(content, field).map((generator) => ({
      group: "",
      kind,
      namespace: stringAt(generator, "namespace") || null,
      name: stringAt(generator, "name") ?? "",
      body: () => ({
        apiVersion: "v1",
        kind,
        // Most questions are about other fields, and reading a file may start Git.
        get [kind === "Secret" ? "stringData" : "data"]() {
          return dataOf(generator);
        },
      }),
    })),
  );
}

function objectsOfLayer(inputs: BuildInputs, layer: KustomizeLayer): WrittenObject[] | undefined {
  const listed = inputs.request.artifact.tree.entries(layer.manifests).map(([, file]) => objectsIn(file));
  const inner = layer.children.map((child) => objectsOfLayer(inputs, child));
  const objects = all([...listed, ...inner, generatedBy(inputs, layer)]);
  const [namespace = "", prefix = "", suffix = ""] = RENAMERS.map((field) => stringAt(layer.content, field));
  if (!objects || namespace + prefix + suffix === "") return objects;
  // A component also renames the objects of the layer that lists it.
  if (layer.isComponent) return undefined;
  return objects.map((object) => {
    const name = KEEPS_ITS_NAME.includes(object.kind) ? object.name : prefix + object.name + suffix;
    const isRenamed = object.kind === "Namespace" && object.group === "" && namespace;
    return { ...object, namespace: namespace || object.namespace, name: isRenamed ? namespace : name };
  });
}

function writtenByOperation(operation: Json): Json[] | undefined {
  const [op, pointer = ""] = [stringAt(operation, "op"), stringAt(operation, "path")];
  if (op === "test") return [];
  if (IDENTITY_POINTER.test(pointer) || !["add", "replace", "remove"].includes(op ?? "")) return undefined;
  const nest = (value: Json, step: string): Json => (/^(\d+|-)$/.test(step) ? [value] : { [step]: value });
  return [stepsOfPointer(pointer).reduceRight(nest, valueAt(operation, "value") ?? null)];
}

function writtenByPatch(patch: Patch): WrittenPatch[] | undefined {
  const { target, layer, path, text } = patch;
  const documents = documentsOfPatch(patch);
  const mayRename = valueAt(layer.content, ...path, "options") !== undefined;
  if (documents.length === 0 || mayRename || text.includes("local-config")) return undefined;
  const targeted = /^\w+$/.exec(stringAt(target, "kind") ?? "")?.[0];
  const writtenBy = (value: Json): WrittenPatch[] | undefined => {
    if (Array.isArray(value)) return all(value.map(writtenByOperation))?.map((body) => ({ kind: targeted, body }));
    const directive = valueAt(value, "$patch") ?? valueAt(value, "metadata", "$patch");
    if (!isObject(value) || (directive !== undefined && directive !== "delete")) return undefined;
    if (target) return [{ kind: targeted, body: value }];
    return [{ kind: stringAt(value, "kind"), requires: stringAt(value, "metadata", "name") ?? "", body: value }];
  };
  return all(documents.map(({ value }) => writtenBy(value)));
}

function isPredictable({ request }: BuildInputs, { content, directory }: KustomizeLayer): boolean {
  // Other configurations make a namespace, a prefix or a label go into further fields.
  const onlyFollowsNames = (path: string): boolean => {
    const text = textOf(request.artifact.tree.files.get(resolveInside(directory, path) ?? ""));
    return !/^(?!nameReference:|---)[^\s#-]/m.test(text);
  };
  return (
    !UNPREDICTABLE.some((field) => content[field]) &&
    RENAMERS.every((field) => typeof (content[field] ?? "") === "string") &&
    !listAt(content, "images").some((image) => valueAt(image, "tagSuffix")) &&
    !listAt(content, "labels").some((labels) => valueAt(labels, "fields")) &&
    stringsAt(content, "configurations").every(onlyFollowsNames)
  );
}

/** Whether every object of the build has the kind that its manifest or generator gives it. */
export function keepsKinds(inputs: BuildInputs): boolean {
  return inputs.layers.every((layer) => isPredictable(inputs, layer)) && patchesOf(inputs).every(writtenByPatch);
}

/** With `configurations`, a prefix or a suffix also goes into fields such as the `sourceRef` of a HelmRelease. */
function renamesReferences({ layers }: BuildInputs): boolean {
  return (
    layers.some(({ content }) => listAt(content, "configurations").length > 0) &&
    layers.some(({ content }) => content.namePrefix || content.nameSuffix)
  );
}

/** A layer that two others list counts twice, so a few layers can stand for very many objects. */
function hasFewRepeats({ layers }: BuildInputs): boolean {
  const visits = new Map<KustomizeLayer, number>();
  for (const layer of layers) {
    const below = layer.children.reduce((sum, child) => sum + (visits.get(child) ?? 0), 0);
    visits.set(layer, below + 1);
  }
  return Math.max(...visits.values()) <= 10 * layers.length;
}

/** The base and the head share the layers of a build whose files are the same. */
const known = new WeakMap<readonly KustomizeLayer[], WrittenObjects | undefined>();

/** Undefined if only kustomize can tell, or if the files show that the build will fail. */
export function writtenObjectsOf(inputs: BuildInputs): WrittenObjects | undefined {
  return remember(known, inputs.layers, () => {
    const { layers, problems, unsupported, remotes, request } = inputs;
    const top = layers.at(-1);
    if (!top || problems.length + unsupported.length > 0 || request.vendored?.size || !hasFewRepeats(inputs))
      return undefined;
    if (!layers.every((layer) => isPredictable(inputs, layer)) || renamesReferences(inputs)) return undefined;
    const objects = objectsOfLayer(inputs, top);
    const patches = objects && all(patchesOf(inputs).map(writtenByPatch));
    if (!objects || !patches) return undefined;
    const findsObject = ({ kind, requires }: WrittenPatch): boolean =>
      requires === undefined || objects.some((object) => object.kind === kind && object.name.includes(requires));
    return remotes.length > 0 || patches.every(findsObject) ? { objects, patches } : undefined;
  });
}
