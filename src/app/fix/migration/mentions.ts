import { pointerOf } from "../../../flux/api/serving/removed-fields.js";
import { splitApiVersion } from "../../../flux/kube-object.js";
import { isFluxGroup } from "../../../flux/tables/lifecycle.js";
import { type FieldPath, isObject, type Json, type JsonObject, objectAt, stringAt } from "../../../lib/json.js";
import { YamlDocument } from "../../../lib/yaml/document.js";
import { orYamlError } from "../../../lib/yaml/parse.js";
import { splitDocuments } from "../../../lib/yaml/text.js";
import type { Address } from "../yaml/scalars.js";

/** A patch, selector or reference that may need an update when an object changes its API version. */
export interface Mention extends Address {
  readonly type: "patch" | "selector" | "reference";
  readonly path: FieldPath;
  readonly value: JsonObject | Json[];
  /** The `target` that is written beside a patch. */
  readonly target: JsonObject | undefined;
  /** It is in a Flux Kustomization's spec, so it applies to a child of the Kustomization that reads the file. */
  readonly isInFluxSpec: boolean;
}

export type FileRole = "manifests" | "patch" | "configuration";

interface Position extends Address {
  readonly path: FieldPath;
  /** The keys that lead here, in the manifest or in the patched object. */
  readonly keys: readonly string[];
  readonly isInFluxSpec: boolean;
}

const PATCH_LISTS = ["patches", "patchesStrategicMerge", "patchesJson6902"];
export const SELECTOR_KEYS = ["target", "source", "select", "reject", "objref", "fieldSpecs", "fields"];
const REFERENCE_KEYS = [
  "healthChecks",
  "healthCheckExprs",
  "sourceRef",
  "chartRef",
  "eventSources",
  "resources",
  "dependsOn",
];
/** The values under these keys belong to a chart or an application, so they are never migrated. */
export const OPAQUE_KEYS = ["values", "postRenderers", "data", "stringData", "metadata", "status"];
const TEXT_LISTS = ["patchesStrategicMerge", "transformers", "paths"];

export function isFluxApiVersion(apiVersion: string | undefined): apiVersion is string {
  return apiVersion !== undefined && isFluxGroup(splitApiVersion(apiVersion).group);
}

function valuesIn(text: string): [number, Json][] {
  return splitDocuments(text).flatMap((document, index): [number, Json][] => {
    // Flux's own CRDs are huge, and mention every version.
    if (/^kind: CustomResourceDefinition$/m.test(document.text)) return [];
    const read = orYamlError(() => new YamlDocument(document, "go"));
    return read instanceof YamlDocument ? [[index, read.value]] : [];
  });
}

export function mentionsIn(text: string, role: FileRole): Mention[] {
  return valuesIn(text).flatMap(([document, value]) => {
    const at: Position = { hosts: [], document, path: [], keys: [], isInFluxSpec: false };
    if (role === "patch") return inPatch(value, at, undefined);
    const isNotFlux = !stringAt(value, "apiVersion")?.includes("fluxcd.") && !stringAt(value, "kind")?.endsWith("List");
    return role === "manifests" && isNotFlux ? [] : inValue(value, at);
  });
}

function mention(type: Mention["type"], value: Mention["value"], at: Position, target?: JsonObject): Mention {
  return { type, value, target, hosts: at.hosts, document: at.document, path: at.path, isInFluxSpec: at.isInFluxSpec };
}

function below(at: Position, path: FieldPath, keys: readonly string[]): Position {
  const all = [...at.keys, ...keys];
  const isInSpec = all.some((key, index) => PATCH_LISTS.includes(key) && all[index - 1] === "spec");
  return { ...at, path: [...at.path, ...path], keys: all, isInFluxSpec: at.isInFluxSpec || isInSpec };
}

function inPatch(patch: Json, host: Position, target: JsonObject | undefined): Mention[] {
  if (typeof patch === "string") {
    const hosts = [...host.hosts, { document: host.document, path: host.path }];
    return valuesIn(patch).flatMap(([document, value]) =>
      typeof value === "string" ? [] : inPatch(value, { ...host, hosts, document, path: [] }, target),
    );
  }
  if (typeof patch !== "object" || patch === null) return [];
  const at = { ...host, keys: [] };
  const inner = Array.isArray(patch)
    ? patch.flatMap((operation, index) => {
        const keys = pointerOf(operation).filter((step) => !/^(\d+|-)$/.test(step));
        return isObject(operation) ? inValue(operation.value ?? null, below(at, [index, "value"], keys)) : [];
      })
    : inValue(patch, at);
  return [mention("patch", patch, at, target), ...inner];
}

function inValue(value: Json, at: Position): Mention[] {
  const key = at.keys.at(-1) ?? "";
  if (at.keys.some((each) => OPAQUE_KEYS.includes(each))) return [];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) =>
      TEXT_LISTS.includes(key)
        ? inPatch(item, below(at, [index], []), undefined)
        : inValue(item, below(at, [index], [])),
    );
  }
  if (!isObject(value)) return [];
  if (SELECTOR_KEYS.includes(key) && stringAt(value, "version")) return [mention("selector", value, at)];
  if (REFERENCE_KEYS.includes(key) && isFluxApiVersion(stringAt(value, "apiVersion")) && !value.metadata)
    return [mention("reference", value, at)];
  return Object.entries(value).flatMap(([name, child]) =>
    name === "patch"
      ? inPatch(child, below(at, [name], [name]), objectAt(value, "target"))
      : inValue(child, below(at, [name], [name])),
  );
}
