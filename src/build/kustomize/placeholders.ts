// Separates mistakes in a Kustomization's patches from failures that only an unknown variable causes.
import { isObject, type Json, type JsonObject, listAt, stringAt } from "../../lib/json.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";

const PLACEHOLDER = /\$\{[^{}]*\}/g;
/** A placeholder that stands where a key or a list item should be may bring any structure. */
const STRUCTURAL_PLACEHOLDER = /^[ \t-]*\$\{[^{}]*\}\s*$/m;
const WORD = "prefluxvariable";

const isUnknown = (value: Json | undefined): boolean => JSON.stringify(value ?? null).includes(WORD);

/** A value that is nothing but a variable may be of any type. */
function withoutUnknownValues(value: Json): Json {
  if (Array.isArray(value)) return value.filter((item) => item !== WORD).map(withoutUnknownValues);
  if (!isObject(value)) return value;
  const known = Object.entries(value).filter(([, item]) => item !== WORD);
  return Object.fromEntries(known.map(([key, item]) => [key, withoutUnknownValues(item)]));
}

function knownPartOfDocument(document: Json, hasTarget: boolean): Json[] {
  if (Array.isArray(document)) {
    const isKnown = (operation: Json): boolean =>
      !isUnknown(isObject(operation) && operation.op !== "test" ? { ...operation, value: null } : operation);
    return document.some(isKnown) ? [document.filter(isKnown)] : [];
  }
  const identity = [["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]];
  if (!identity.some((path) => isUnknown(stringAt(document, ...path)))) return [withoutUnknownValues(document)];
  return hasTarget ? [document] : [];
}

function knownPartOfPatch(entry: Json): Json[] {
  const written = stringAt(entry, "patch") ?? "";
  if (!isObject(entry) || !JSON.stringify(entry).includes("${")) return [entry];
  if (STRUCTURAL_PLACEHOLDER.test(written)) return [];
  const text = written.replace(PLACEHOLDER, WORD);
  const hasUnknownTarget = JSON.stringify(entry.target ?? null).includes("${");
  const target = hasUnknownTarget ? { name: WORD } : (entry.target ?? null);
  const documents = orYamlError(() => parseDocuments(text, "kustomize"));
  if (documents instanceof YamlError || !isUnknown(text)) return [{ target, patch: text }];
  const known = documents.flatMap(({ value }) => (value === null ? [] : knownPartOfDocument(value, target !== null)));
  return known.length > 0 ? [{ target, patch: known.map((value) => JSON.stringify(value)).join("\n---\n") }] : [];
}

/** The spec without the parts that hold a placeholder. If it still fails to build, no variable is the cause. */
export function withoutPlaceholders(spec: JsonObject): JsonObject {
  return {
    ...spec,
    patches: listAt(spec, "patches").flatMap(knownPartOfPatch),
    images: listAt(spec, "images").filter((image) => !JSON.stringify(image).includes("${")),
    targetNamespace: stringAt(spec, "targetNamespace")?.includes("${") ? null : (spec.targetNamespace ?? null),
  };
}
