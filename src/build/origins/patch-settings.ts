import { type KubeObject, toKubeObject } from "../../flux/kube-object.js";
import { type FieldPath, type Json, stringAt, valueAt } from "../../lib/json.js";
import type { YamlDocument } from "../../lib/yaml/document.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { targetSelects } from "../kustomize/patch-target.js";
import { documentsOfPatch, manifestsInReach, type Patch, patchesOf } from "../kustomize/patches.js";

export interface AimedPatch {
  readonly patch: Patch;
  readonly document: YamlDocument;
}

/** The patch documents that reach an object, as built or as `written`, in the order in which they apply. */
export function patchesOn(inputs: BuildInputs, built: BuiltDocument, written: KubeObject | undefined): AimedPatch[] {
  const forms = [toKubeObject(built.body), ...(written ? [written] : [])];
  return patchesOf(inputs).flatMap((patch) => {
    if (built.origin && !manifestsInReach(inputs, patch.layer).has(built.origin)) return [];
    const selects = ({ value }: YamlDocument, form: KubeObject): boolean =>
      patch.target
        ? targetSelects(patch.target, form)
        : form.kind === stringAt(value, "kind") && form.name === stringAt(value, "metadata", "name");
    return documentsOfPatch(patch)
      .filter((document) => forms.some((form) => selects(document, form)))
      .map((document) => ({ patch, document }));
  });
}

export interface PatchSetting {
  /** In the patch. */
  readonly at: FieldPath;
  readonly value: Json;
  /** It adds an item to a list, so it overwrites nothing and its position is not known. */
  readonly inserts: boolean;
}

/** Where a patch gives a value to the field at `path`, in order. */
export function settingsIn({ value: patch }: YamlDocument, path: FieldPath): PatchSetting[] {
  if (!Array.isArray(patch)) {
    const value = valueAt(patch, ...path);
    return value === undefined ? [] : [{ at: path, value, inserts: false }];
  }
  return patch.flatMap((operation, index): PatchSetting[] => {
    const steps = (stringAt(operation, "path") ?? "")
      .split("/")
      .slice(1)
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const leadsThere =
      steps.length <= path.length &&
      steps.every((step, at) => step === String(path[at]) || (step === "-" && typeof path[at] === "number"));
    const rest = path.slice(steps.length);
    const value = valueAt(operation, "value", ...rest);
    if (!leadsThere || value === undefined || stringAt(operation, "op") === "test") return [];
    return [{ at: [index, "value", ...rest], value, inserts: steps.includes("-") }];
  });
}
