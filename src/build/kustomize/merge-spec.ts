import type { Behaviours } from "../../flux/versions/behaviours.js";
import { isObject, type Json, type JsonObject, listAt, stringAt, stringsAt, valueAt } from "../../lib/json.js";

export type MergeBehaviours = Pick<
  Behaviours,
  "mergesImageOverrides" | "readsLegacyPatches" | "refusesEmptyKustomizationFile"
>;

function pick(value: Json, keys: readonly string[]): JsonObject {
  return Object.fromEntries(
    Object.entries(isObject(value) ? value : {}).filter(([key, item]) => keys.includes(key) && item),
  );
}

function mergeImages(own: readonly Json[], overrides: readonly Json[], behaviours: MergeBehaviours): Json[] {
  const images = [...own];
  for (const written of overrides) {
    const override = pick(written, ["name", "newName", "newTag", "digest"]);
    const index = images.findIndex((image) => stringAt(image, "name") === override.name);
    const existing = images[index];
    if (existing === undefined) images.push(override);
    else if (!behaviours.mergesImageOverrides) images[index] = override;
    else {
      const replacesTag = "newTag" in override || "digest" in override;
      images[index] = {
        ...pick(existing, ["newName", "tagSuffix", ...(replacesTag ? [] : ["newTag", "digest"])]),
        ...override,
      };
    }
  }
  return images;
}

/** Whether the Flux version has a say in how this spec is merged. */
export function dependsOnFluxVersion(spec: JsonObject): boolean {
  return ["images", "patchesStrategicMerge", "patchesJson6902"].some((field) => listAt(spec, field).length > 0);
}

/** Writes a Flux Kustomization's spec into the top-level kustomization file, in place and not as an overlay. */
export function mergeSpec(file: JsonObject, spec: JsonObject, behaviours: MergeBehaviours): JsonObject {
  const merged = { ...file };
  const append = (key: string, items: readonly Json[]): void => {
    // What is no list is left for kustomize to refuse, as Flux does.
    if (items.length > 0 && Array.isArray(file[key] ?? [])) merged[key] = [...listAt(file, key), ...items];
  };
  for (const [field, key] of Object.entries({
    targetNamespace: "namespace",
    namePrefix: "namePrefix",
    nameSuffix: "nameSuffix",
  })) {
    const value = stringAt(spec, field);
    if (value) merged[key] = value;
  }
  append(
    "patches",
    listAt(spec, "patches").map((patch) => pick(patch, ["patch", "target"])),
  );
  append("components", stringsAt(spec, "components"));
  if (behaviours.readsLegacyPatches) {
    append(
      "patchesStrategicMerge",
      listAt(spec, "patchesStrategicMerge").map((patch) => JSON.stringify(patch)),
    );
    append(
      "patchesJson6902",
      listAt(spec, "patchesJson6902").map((item) => ({
        ...pick(item, ["target"]),
        patch: JSON.stringify(valueAt(item, "patch") ?? []),
      })),
    );
  }
  if (listAt(spec, "images").length > 0)
    merged.images = mergeImages(listAt(file, "images"), listAt(spec, "images"), behaviours);
  // Flux does this to keep kustomize from refusing an empty file, and it shows on what such a file generates.
  if (listAt(file, "resources").length === 0) merged.buildMetadata = ["originAnnotations"];
  if (listAt(spec, "buildMetadata").length > 0) merged.buildMetadata = listAt(spec, "buildMetadata");
  return merged;
}
