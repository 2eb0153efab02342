import { type FieldPath, type Json, listAt, stringAt, valueAt } from "../../../lib/json.js";
import { compareApiVersions } from "../../tables/lifecycle.js";
import { fieldsMatching } from "./dropped.js";

const POST_RENDERER = "spec.postRenderers.*.kustomize";

/**
 * By kind: the API version that removed some fields, and those fields. `*` is any list item. Follows the CRDs under
 * config/crd in the controllers of Flux 2.0 (Kustomization, GitRepository), 2.3 (HelmRelease, HelmChart), 2.4 (Bucket).
 */
const REMOVED: Readonly<Record<string, { readonly since: string; readonly fields: readonly string[] }>> = {
  HelmRelease: {
    since: "v2",
    fields: [
      "spec.chart.spec.valuesFile",
      `${POST_RENDERER}.patchesStrategicMerge`,
      `${POST_RENDERER}.patchesJson6902`,
    ],
  },
  Kustomization: { since: "v1", fields: ["spec.validation", "spec.patchesStrategicMerge", "spec.patchesJson6902"] },
  GitRepository: { since: "v1", fields: ["spec.gitImplementation", "spec.accessFrom"] },
  HelmChart: { since: "v1", fields: ["spec.valuesFile", "spec.accessFrom"] },
  Bucket: { since: "v1", fields: ["spec.accessFrom"] },
};

/** The replacement for a removed field. The other removed fields had no effect and can be deleted. */
export const SUCCESSORS: ReadonlyMap<unknown, string> = new Map([
  ["valuesFile", "valuesFiles"],
  ["patchesStrategicMerge", "patches"],
  ["patchesJson6902", "patches"],
]);

export function hasRemovedFields(kind: string, version: string): boolean {
  const since = REMOVED[kind]?.since;
  return since !== undefined && compareApiVersions(version, since) >= 0;
}

/** The steps of a JSON patch operation's path. */
export function pointerOf(operation: Json): string[] {
  return (stringAt(operation, "path") ?? "").split("/").slice(1);
}

/** The paths of removed fields in an object, a merge patch or the values of a JSON patch. */
export function removedFieldsIn(kind: string, written: Json | undefined): FieldPath[] {
  return (REMOVED[kind]?.fields ?? []).flatMap((field) => {
    const pattern = field.split(".");
    if (!Array.isArray(written)) return fieldsMatching(written, pattern);
    return listAt(written).flatMap((operation, index) => {
      const pointer = pointerOf(operation);
      const leadsThere =
        pointer.length < pattern.length && pointer.every((step, at) => [step, "*"].includes(pattern[at] ?? ""));
      return leadsThere
        ? fieldsMatching(valueAt(operation, "value"), pattern.slice(pointer.length), [index, "value"])
        : [];
    });
  });
}
