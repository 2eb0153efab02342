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

/** Whether the Flux version affects how this spec is merged. */
export function dependsOnFluxVersion(spec: JsonObject): boolean {
  return ["images", "patchesStrategicMerge", "patchesJson6902"].some((field) => listAt(spec, field).length > 0);
}

/** Writes a Flux Kustomization's spec into the top-level kustomization file, in place and not as an overlay. */
export function mergeSpec(file: JsonObject, spec: JsonObject, behaviours: MergeBehaviours): JsonObject {
  const merged = { ...file };
  const append = (key: string, convert?: (item: Json) => Json): void => {
    const items = convert ? listAt(spec, key).map(convert) : stringsAt(spec, key);
    // A field that is not a list is left for kustomize to reject, as Flux leaves it.
    if (items.length > 0 && Array.isArray(file[key] ?? [])) merged[key] = [...listAt(file, key), ...items];
  };
  for (const field of ["targetNamespace", "namePrefix", "nameSuffix"]) {
    const value = stringAt(spec, field);
    if (value) merged[field === "targetNamespace" ? "namespace" : field] = value;
  }
  append("patches", (patch) => pick(patch, ["patch", "target"]));
  append("components");
  if (behaviours.readsLegacyPatches) {
    append("patchesStrategicMerge", (patch) => JSON.stringify(patch));
    append("patchesJson6902", (item) => ({
      ...pick(item, ["target"]),
      patch: JSON.stringify(valueAt(item, "patch") ?? []),
    }));
  }
  if (listAt(spec, "images").length > 0)
    merged.images = mergeImages(listAt(file, "images"), listAt(spec, "images"), behaviours);
  // Flux adds this so that kustomize accepts an empty file. It annotates the objects that such a file generates.
  if (listAt(file, "resources").length === 0) merged.buildMetadata = ["originAnnotations"];
  if (listAt(spec, "buildMetadata").length > 0) merged.buildMetadata = listAt(spec, "buildMetadata");
  return merged;
}
