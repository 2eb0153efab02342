import { type FieldPath, isObject, type Json, listAt, stringAt } from "../../../lib/json.js";
import type { YamlDocument } from "../../../lib/yaml/document.js";
import type { BuildInputs } from "../inputs.js";
import { documentsOfPatch, type Patch } from "../patches.js";
import type { ErrorLocation } from "../problem.js";
import { atEntry, atPatchEntry, atPatchField, atValue, ID, isNamed, type KnownError, NAME } from "./locate.js";

function operation(matches: (operation: Json) => boolean): (document: YamlDocument) => FieldPath | undefined {
  return ({ value }) => {
    const index = listAt(value).findIndex(matches);
    return index < 0 ? undefined : [index, "path"];
  };
}

function atPointer(inputs: BuildInputs, pointer: string): ErrorLocation | undefined {
  return atPatchField(
    inputs,
    operation((each) => stringAt(each, "path") === pointer || stringAt(each, "from") === pointer),
  );
}

function isNoPatch(patch: Patch): boolean {
  const isObjectPatch = (value: Json): boolean => Boolean(stringAt(value, "kind") && stringAt(value, ...NAME));
  const isOperations = (value: Json): boolean =>
    Array.isArray(value) && value.every(isObject) && !(patch.text.startsWith("[") && !/^\[\s*\{\s*"/.test(patch.text));
  const documents = documentsOfPatch(patch);
  return documents.length === 0 || documents.some(({ value }) => !isObjectPatch(value) && !isOperations(value));
}

export const PATCH_ERRORS: readonly KnownError[] = [
  [
    new RegExp(`(?:no resource matches strategic merge patch|no matches for Id) ${ID}`),
    ({ inputs }, kind = "", name = "") => ({
      cause: `a patch is for ${kind} ${name}, which matches no object`,
      help: "give the patch the apiVersion, kind, name and namespace of its object",
      at: atPatchField(inputs, (document, { target }) => (!target && isNamed(document, kind, name) ? NAME : undefined)),
    }),
  ],
  [
    /(?:doc is missing (?:destination |from )?(?:path|key): |error in \w+ for path: )["']?(\/[^\s"']*?)["']?(?::\s|$)/,
    ({ inputs }, pointer = "") => ({
      cause: `a patch needs ${pointer}, which its target lacks`,
      help: "correct the path, or add its parents first",
      at: atPointer(inputs, pointer),
    }),
  ],
  [
    /testing value (\/\S*) failed/,
    ({ inputs }, pointer = "") => ({
      cause: `a patch's test of ${pointer} fails`,
      help: "correct the test, or the object that it targets",
      at: atPointer(inputs, pointer),
    }),
  ],
  [
    /Unexpected kind: (\w*)/,
    ({ inputs }, op = "") => ({
      cause: `a patch has the unknown op "${op}"`,
      isMalformed: true,
      help: "use add, remove, replace, move, copy or test",
      at: atPatchField(
        inputs,
        operation((each) => (stringAt(each, "op") ?? "unknown") === op),
      ),
    }),
  ],
  [
    /must specify a target for JSON patch/,
    ({ inputs }) => ({
      cause: "a JSON patch has no target",
      isMalformed: true,
      help: "add a target with the object's kind and name",
      at: atPatchEntry(inputs, (patch) => !patch.target && Array.isArray(documentsOfPatch(patch)[0]?.value)),
    }),
  ],
  [
    /unable to parse SM or JSON patch|must specify one of patch and path/,
    ({ inputs }) => ({
      cause: "a patch is neither an object with kind and metadata.name nor a list of JSON operations",
      isMalformed: true,
      help: "correct its YAML; an object needs a kind and a name even beside a target, and text that starts with [ must be JSON",
      at: atPatchEntry(inputs, isNoPatch),
    }),
  ],
  [
    /patch and path can't be set at the same time/,
    ({ layers }) => ({
      cause: "a patch has both patch and path",
      isMalformed: true,
      help: "keep one of them",
      at: atEntry(layers, ["patches"], (entry) => Boolean(stringAt(entry, "patch") && stringAt(entry, "path"))),
    }),
  ],
  [
    /Multiple Strategic-Merge Patches/,
    ({ inputs }) => ({
      cause: "a patch with a target holds more than one document",
      isMalformed: true,
      help: "give each document an entry of its own, or drop the target",
      at: atPatchEntry(inputs, (patch) => patch.target !== undefined && documentsOfPatch(patch).length > 1),
    }),
  ],
  [
    /patch target "[^/]*\/(.*?)\.[^.]*:a=(.*?):l=(.*?)".*?(error parsing regexp|unable to parse requirement)/,
    ({ layers }, name, annotations, labels, why = "") => {
      const wrong = why.includes("regexp") ? name : labels || annotations;
      return {
        cause: `a patch's target is not valid: ${why.includes("regexp") ? "a regular expression" : "a selector"} does not parse`,
        help: "kind, name and namespace are regular expressions (.* and not *), and selectors are written a=b",
        at: atValue(layers, (path, value) => path.includes("target") && value === wrong),
      };
    },
  ],
];
