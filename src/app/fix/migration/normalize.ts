import { splitApiVersion } from "../../../flux/kube-object.js";
import { isObject, type Json, listAt } from "../../../lib/json.js";
import { readableDocuments } from "../../../lib/yaml/parse.js";
import { isFluxApiVersion, OPAQUE_KEYS, SELECTOR_KEYS } from "./mentions.js";

const WITHOUT_EFFECT = ["validation", "gitImplementation", "accessFrom"];
const COMBINED = ["valuesFile", "valuesFiles", "patchesStrategicMerge", "patches", "patchesJson6902"];

/** Kustomize reads a merge patch as it reads manifests, and a JSON patch with Go's YAML 1.1 parser. */
function documentsOfPatch(patch: Json): Json[] {
  if (typeof patch !== "string") return [patch];
  const read = (dialect: "kustomize" | "go"): Json[] => readableDocuments(patch, dialect).map(({ value }) => value);
  const documents = read("kustomize");
  return documents.length === 0 ? [patch] : Array.isArray(documents[0]) ? read("go") : documents;
}

/** A Flux object in a form that is equal in every API version. It checks the edits, so it shares no code with them. */
export function normalize(value: Json, key = ""): Json {
  if (key !== "postRenderers" && OPAQUE_KEYS.includes(key)) return value;
  if (key === "patch") return documentsOfPatch(value).map((document) => normalize(document));
  if (key === "apiVersion" && typeof value === "string" && isFluxApiVersion(value)) return splitApiVersion(value).group;
  if (Array.isArray(value)) return value.map((item) => normalize(item, key));
  if (!isObject(value)) return value;
  const valuesFiles = [...(value.valuesFile ? [value.valuesFile] : []), ...listAt(value, "valuesFiles")];
  const patches = [
    ...listAt(value, "patchesStrategicMerge").map((patch) => ({ patch })),
    ...listAt(value, "patches"),
    ...listAt(value, "patchesJson6902"),
  ];
  const isKept = (name: string): boolean =>
    !WITHOUT_EFFECT.includes(name) && !COMBINED.includes(name) && !(name === "version" && SELECTOR_KEYS.includes(key));
  const entries = [
    ...Object.entries(value).filter(([name]) => isKept(name)),
    ...Object.entries({ valuesFiles, patches }),
  ];
  return Object.fromEntries(entries.map(([name, child]) => [name, normalize(child, name)]));
}
