import { boundedMemo, remember } from "../../lib/collections.js";
import { contentOf, type Tree, type TreeFile } from "../../lib/git/tree.js";
import { type FieldPath, isObject, type Json, type JsonObject, listAt, setKey, valueAt } from "../../lib/json.js";
import { childPath } from "../../lib/paths.js";
import { orYamlError, parseYaml } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";

export const KUSTOMIZATION_FILE_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"] as const;

export function kustomizationFilesIn(tree: Tree, directory: string): string[] {
  return KUSTOMIZATION_FILE_NAMES.map((name) => childPath(directory, name)).filter((path) => tree.isFile(path));
}

/** `text` is a string field, `any` is passed on as it is, and `*` stands for every key of a map. */
type Shape = "text" | "any" | readonly [Shape] | { readonly [key: string]: Shape };

const texts = (...keys: string[]): Record<string, Shape> => Object.fromEntries(keys.map((key) => [key, "text"]));
const TEXT_MAP: Shape = { "*": "text" };
const PATCH: Shape = {
  ...texts("path", "patch"),
  target: texts("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"),
  options: "any",
};
const GENERATOR_OPTIONS: Shape = {
  labels: TEXT_MAP,
  annotations: TEXT_MAP,
  disableNameSuffixHash: "any",
  immutable: "any",
};
const GENERATOR = {
  ...texts("name", "namespace", "behavior", "env"),
  literals: ["text"],
  files: ["text"],
  envs: ["text"],
  options: GENERATOR_OPTIONS,
} as const;
const IMAGE: Shape = texts("name", "newName", "newTag", "digest", "tagSuffix");
const PLUGIN_LISTS = ["generators", "transformers", "validators"];
const PATH_LISTS = ["resources", "bases", "components", "crds", "configurations", ...PLUGIN_LISTS];

const KUSTOMIZATION: Shape = {
  ...texts("apiVersion", "kind", "namespace", "namePrefix", "nameSuffix"),
  ...Object.fromEntries(
    [...PATH_LISTS, "patchesStrategicMerge", "buildMetadata"].map((key) => [key, ["text"] as const]),
  ),
  metadata: { ...texts("name", "namespace"), labels: TEXT_MAP, annotations: TEXT_MAP },
  openapi: TEXT_MAP,
  commonLabels: TEXT_MAP,
  commonAnnotations: TEXT_MAP,
  labels: [{ pairs: TEXT_MAP, includeSelectors: "any", includeTemplates: "any", fields: "any" }],
  patches: [PATCH],
  patchesJson6902: [PATCH],
  images: [IMAGE],
  imageTags: [IMAGE],
  replicas: [{ name: "text", count: "any" }],
  replacements: [{ path: "text", source: "any", sourceValue: "text", targets: "any" }],
  configMapGenerator: [GENERATOR],
  secretGenerator: [{ ...GENERATOR, type: "text" }],
  generatorOptions: GENERATOR_OPTIONS,
  vars: "any",
  sortOptions: "any",
  helmGlobals: "any",
  helmCharts: "any",
  helmChartInflationGenerator: "any",
};

const folded = boundedMemo<string, string>(1000);

/** Go matches the keys of a struct regardless of case. */
function foldKey(key: string): string {
  return remember(folded, key, () => key.normalize("NFKC").toLowerCase());
}

/** Spells known keys the usual way. A lenient reading also drops unknown keys and turns scalars into text. */
function conform(value: Json, shape: Shape, lenient: boolean): Json {
  if (shape === "any" || value === null) return value;
  if (shape === "text") return lenient && typeof value !== "object" ? String(value) : value;
  if (isListShape(shape)) return Array.isArray(value) ? value.map((item) => conform(item, shape[0], lenient)) : value;
  if (!isObject(value)) return value;
  const conformed: JsonObject = {};
  for (const written of Object.keys(value)) {
    const item = value[written] ?? null;
    const key =
      shape["*"] || Object.hasOwn(shape, written)
        ? written
        : Object.keys(shape).find((known) => foldKey(known) === foldKey(written));
    const itemShape = shape["*"] ?? (key === undefined ? undefined : shape[key]);
    if (key !== undefined && itemShape) setKey(conformed, key, conform(item, itemShape, lenient));
    else if (!lenient) setKey(conformed, written, item);
  }
  return conformed;
}

function isListShape(shape: Shape): shape is readonly [Shape] {
  return Array.isArray(shape);
}

const read = boundedMemo<string, JsonObject | YamlError>(5000);

/** A kustomization file as kustomize reads it. Throws `OversizedFile`. */
export function readKustomizationFile(file: TreeFile): JsonObject | YamlError {
  return remember(read, file.id, () => {
    const value = orYamlError(() => parseYaml(contentOf(file), "go"));
    if (value instanceof YamlError) return value;
    const content = conform(value ?? {}, KUSTOMIZATION, false);
    return isObject(content) ? content : new YamlError("a kustomization file must be a map");
  });
}

/** Flux decodes the top-level file leniently and writes it out again, so it accepts what kustomize would not. */
export function decodeLeniently(content: JsonObject): JsonObject {
  return conform(content, KUSTOMIZATION, true) as JsonObject;
}

/** The keys that a kustomization file may have in the map at `path`. */
export function knownKeysAt(path: FieldPath): string[] {
  const shape = path.reduce<Shape | undefined>((parent, step) => {
    if (typeof parent !== "object") return undefined;
    return isListShape(parent) ? parent[0] : parent[step];
  }, KUSTOMIZATION);
  return typeof shape === "object" ? Object.keys(shape) : [];
}

type ReferenceRole = "resource" | "component" | "plugin" | "patch" | "data";

/** A path or URL that a kustomization file names. */
export interface FileReference {
  readonly role: ReferenceRole;
  readonly path: FieldPath;
  readonly entry: string;
}

const GENERATOR_FILES = ["configMapGenerator", "secretGenerator"].flatMap((generator) =>
  ["files.*", "envs.*", "env"].map((field) => `${generator}.*.${field}`),
);
const FIELDS_BY_ROLE: readonly (readonly [ReferenceRole, readonly string[]])[] = [
  ["resource", ["resources.*", "bases.*"]],
  ["component", ["components.*"]],
  ["plugin", ["generators.*", "transformers.*", "validators.*"]],
  ["patch", ["patchesStrategicMerge.*", "patches.*.path", "patchesJson6902.*.path"]],
  ["data", ["crds.*", "configurations.*", "openapi.path", "replacements.*.path", ...GENERATOR_FILES]],
];
const PLUGIN_REFERENCE_FIELDS = [
  "path",
  "paths.*",
  "files.*",
  "envs.*",
  "env",
  "targetFilePath",
  "replacements.*.path",
];

/** Every spelling of a key counts: a plugin's file reaches kustomize as it is, and any of them may win there. */
function textsAt(value: Json, steps: readonly string[], path: FieldPath): [FieldPath, string][] {
  const [step, ...rest] = steps;
  if (step === undefined) return typeof value === "string" && value !== "" ? [[path, value]] : [];
  if (step !== "*") {
    const wanted = foldKey(step);
    const spellings = isObject(value) ? Object.keys(value).filter((key) => foldKey(key) === wanted) : [];
    return spellings.flatMap((key) => textsAt(valueAt(value, key) ?? null, rest, [...path, step]));
  }
  return Array.isArray(value) ? value.flatMap((item, index) => textsAt(item, rest, [...path, index])) : [];
}

function referencesAt(content: Json, role: ReferenceRole, field: string): FileReference[] {
  return textsAt(content, field.split("."), []).map(([path, text]) => ({
    role,
    path,
    // A generator's file may be written as `key=path`.
    entry: field.endsWith("files.*") ? text.slice(text.indexOf("=") + 1) : text,
  }));
}

const FIELDS_BY_KEY = FIELDS_BY_ROLE.flatMap(([role, fields]) =>
  fields.map((field) => ({ role, field, key: field.split(".")[0] ?? "" })),
);
const listed = new WeakMap<JsonObject, FileReference[]>();

export function fileReferencesOf(content: JsonObject): FileReference[] {
  return remember(listed, content, () =>
    FIELDS_BY_KEY.filter(({ key }) => content[key]).flatMap(({ role, field }) => referencesAt(content, role, field)),
  );
}

/** The files that the configuration of a built-in plugin, or a list of them, names. */
export function pluginReferencesOf(config: Json): FileReference[] {
  if (Array.isArray(config)) return config.flatMap(pluginReferencesOf);
  const own = PLUGIN_REFERENCE_FIELDS.flatMap((field) => referencesAt(config, "data", field));
  return [...own, ...listAt(config, "items").flatMap(pluginReferencesOf)];
}

/** Some lists take YAML in place of a path. */
export function isInlineYaml({ entry, path }: FileReference): boolean {
  const takesInline = ["patchesStrategicMerge", "paths", ...PLUGIN_LISTS].includes(String(path[0]));
  return takesInline && /\n|: |^\s*\{/.test(entry);
}
