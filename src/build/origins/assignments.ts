// Which lines assign a value to a field of a built object, and which of them wins.

import { toKubeObject } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { type FieldPath, type Json, listAt, sameJson, stepsOfPointer, stringAt, valueAt } from "../../lib/json.js";
import { resolvePlainScalar } from "../../lib/yaml/scalars.js";
import type { FieldRef } from "../declared/locations.js";
import type { Resource } from "../declared/model.js";
import type { LayerEntry } from "../kustomize/entries.js";
import type { BuildInputs, KustomizeLayer } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { manifestsInReach, type PatchDocument, patchesOn } from "../kustomize/patches.js";
import { generatedKeysOf, generatedOrigin } from "./generators.js";
import { type ImageEntry, imageEntriesOf, imageName, nameAfter } from "./images.js";
import { counterpartOf, manifestOf, type Origin, originInLayer, within } from "./origin.js";
import { transformersOf } from "./transformers.js";

export interface Assignment {
  /** A `transformer` is any other step of kustomize: `images`, `namespace`, `replacements` and so on. */
  readonly by: "manifest" | "generator" | "patch" | "transformer";
  /** Where the value is written. For a transformer, the setting that most likely did it, if there is one. */
  readonly origin: Origin | undefined;
  /** Before substitution. Undefined if a patch removes the field, and for a generator that is overridden. */
  readonly value: Json | undefined;
  /** The `path` of a JSON patch operation that sets exactly this field. */
  readonly pointer?: Origin;
}

/**
 * Every assignment to a field, last applied first: the first one wins, and it overrides the others. For a map or a
 * list, earlier assignments may be merged in rather than overridden.
 *
 * This reads the build's files and runs nothing. kustomize's output decides the winner, so a patch that seemed to
 * select the object but had no effect is left out. For an object of a ResourceSet, these are the assignments to its
 * template. For one that a chart renders, there are none.
 */
export function assignments({ object, path }: FieldRef): Assignment[] {
  const { provenance } = object;
  if ("release" in provenance) return [];
  if ("template" in provenance)
    return assignments({ object: provenance.template, path: [...provenance.path, ...path] });
  const { inputs, built, kustomization } = provenance;
  const final = valueAt(built.body, ...path);
  const patches = patchesFor(object)
    .flatMap((patch) => inPatch(patch, kustomization, built, path))
    .reverse();
  const manifest = inManifest(object, built, path);
  const generator = manifest ? undefined : generatedOrigin(inputs, built, path);
  const all = [...patches, ...(manifest?.value === undefined ? [] : [manifest])];
  const winner = all.findIndex(({ value }) => gives(value, final));
  const generated = (value: Json | undefined): Assignment[] =>
    generator ? [{ by: "generator", origin: generator, value }] : [];
  if (winner >= 0) return [...all.slice(winner), ...generated(undefined)];
  if (final === undefined)
    return all.length > 0 ? [{ by: "transformer", origin: undefined, value: final }, ...all] : [];
  if (generator) return generated(final);
  return [{ by: "transformer", origin: transformerOrigin(inputs, built, kustomization, path), value: final }, ...all];
}

/**
 * The one line to show for a field: the patch that changes it, or else its manifest or generator.
 * For a field that is not set, the nearest parent that is.
 */
export function originOf(object: Resource, path: FieldPath): Origin | undefined {
  const { provenance } = object;
  if ("release" in provenance) return undefined;
  if ("template" in provenance) return originOf(provenance.template, [...provenance.path, ...path]);
  const { inputs, built } = provenance;
  const [manifest, final] = [inManifest(object, built, path), valueAt(built.body, ...path)];
  const isAsWritten =
    manifest?.value !== undefined &&
    (typeof final === "object" || sameJson(manifest.value, final) || path.join() === "metadata,name");
  const [winner] = isAsWritten || final === undefined ? [] : assignments({ object, path });
  const patched = winner?.by === "patch" ? (winner.pointer ?? winner.origin) : undefined;
  const top = inputs.layers.at(-1)?.file;
  return (
    patched ?? manifest?.origin ?? generatedOrigin(inputs, built, path) ?? (top && { file: top, field: undefined })
  );
}

/** A field of a list entry in its kustomization file, or in the Flux Kustomization that adds the entry. */
export function originOfEntry(
  { layer, path }: LayerEntry,
  kustomization: Resource | undefined,
  ...rest: FieldPath
): Origin | undefined {
  const [list = "", index = 0] = path;
  const own = listAt(layer.written, list).length;
  if (Number(index) >= own)
    return kustomization && originOf(kustomization, ["spec", list, Number(index) - own, ...rest]);
  return originInLayer(layer, [...path, ...rest]);
}

/** Whether assigning `value` explains the value that kustomize printed. */
function gives(value: Json | undefined, final: Json | undefined): boolean {
  if (final === undefined) return value === undefined || value === null;
  if (value === undefined || typeof final === "object") return value !== undefined;
  // kustomize trims a patch, so a string at its end loses its line feed. In a JSON patch, `yes` is true.
  return (
    String(value).trimEnd() === String(final).trimEnd() ||
    (typeof value === "string" && resolvePlainScalar(value, "go") === final)
  );
}

function inManifest(object: Resource, built: BuiltDocument, path: FieldPath): Assignment | undefined {
  const manifest = manifestOf(object);
  if (!manifest) return undefined;
  const { file, document, prefix, written } = manifest;
  const at = counterpartOf(path, built.body, written.body);
  return {
    by: "manifest",
    origin: { file, field: document.field([...prefix, ...at]) },
    value: valueAt(written.body, ...at),
  };
}

const knownPatches = new WeakMap<Resource, PatchDocument[]>();

function patchesFor(object: Resource): PatchDocument[] {
  const { provenance } = object;
  if (!("built" in provenance)) return [];
  return remember(knownPatches, object, () =>
    patchesOn(provenance.inputs, provenance.built, manifestOf(object)?.written),
  );
}

/** A field of a patch, which may be in a file of its own, in a kustomization file or in a Flux spec. */
export function originInPatch(
  { patch, document }: PatchDocument,
  kustomization: Resource | undefined,
  at: FieldPath,
): Origin | undefined {
  const host = patch.file ? { file: patch.file, field: undefined } : originOfEntry(patch, kustomization, "patch");
  return host && within(host, document.field(at));
}

export function originOfImage(
  { layer, index }: ImageEntry,
  kustomization: Resource | undefined,
  field: string,
): Origin | undefined {
  const path = ["images", index, field];
  return layer ? originInLayer(layer, path) : kustomization && originOf(kustomization, ["spec", ...path]);
}

/** The assignments that one patch document makes to a field, in the order in which they apply. */
function inPatch(
  each: PatchDocument,
  kustomization: Resource | undefined,
  built: BuiltDocument,
  path: FieldPath,
): Assignment[] {
  const { document } = each;
  const originAt = (at: FieldPath): Origin | undefined => originInPatch(each, kustomization, at);
  if (!Array.isArray(document.value)) {
    const at = counterpartOf(path, built.body, document.value);
    const value = valueAt(document.value, ...at);
    const removesParent = at.some((_, depth) => {
      const parent = valueAt(document.value, ...at.slice(0, depth));
      return parent === null || stringAt(parent, "$patch") === "delete";
    });
    return value !== undefined || removesParent || replacesList(built, document.value, at)
      ? [{ by: "patch", origin: originAt(at), value }]
      : [];
  }
  return document.value.flatMap((operation, index): Assignment[] => {
    const op = stringAt(operation, "op") ?? "";
    const steps = stepsOfPointer(stringAt(operation, "path") ?? "");
    const leadsThere =
      steps.length <= path.length &&
      steps.every((step, at) => step === String(path[at]) || (step === "-" && typeof path[at] === "number"));
    if (!leadsThere || !["add", "replace", "remove"].includes(op)) return [];
    const rest = path.slice(steps.length);
    const value = valueAt(operation, "value", ...rest);
    // Adding an item to a list removes nothing, and where an appended item lands shows only in the output.
    if (value === undefined && op === "add" && typeof path[steps.length - 1] === "number") return [];
    if (steps.includes("-") && !gives(value, valueAt(built.body, ...path))) return [];
    const pointer = rest.length === 0 ? originAt([index, "path"]) : undefined;
    return [
      {
        by: "patch",
        origin: originAt(value === undefined ? [index, "path"] : [index, "value", ...rest]),
        value,
        pointer,
      },
    ];
  });
}

/** Whether a patch has replaced the whole list that a field was in, as it does in a custom resource. */
function replacesList(built: BuiltDocument, patch: Json, path: FieldPath): boolean {
  const depth = path.findIndex((step) => typeof step === "number");
  const list = path.slice(0, depth);
  const written = depth > 0 ? valueAt(patch, ...list) : undefined;
  return Array.isArray(written) && sameJson(written, valueAt(built.body, ...list));
}

/** The last entry of `images`, `replicas` or a generator whose value the output has. */
function entryThatSets(
  inputs: BuildInputs,
  built: BuiltDocument,
  kustomization: Resource | undefined,
  path: FieldPath,
): Origin | undefined {
  const final = valueAt(built.body, ...path);
  const { kind, name } = toKubeObject(built.body);
  const reaches = (layer: KustomizeLayer | undefined): boolean =>
    !layer || manifestsInReach(inputs, layer).has(built.origin ?? "");
  if (path.at(-1) === "image" && typeof final === "string") {
    const images = imageEntriesOf(inputs).filter(({ layer }) => reaches(layer));
    for (const field of ["digest", "newTag", "newName"]) {
      const image = images.findLast(
        ({ entry }) => nameAfter(entry) === imageName(final) && final.includes(stringAt(entry, field) || "\0"),
      );
      if (image) return originOfImage(image, kustomization, field);
    }
  }
  if (kind === "ConfigMap" && path[0] === "data")
    return generatedKeysOf(inputs)
      .findLast((each) => name.includes(each.name) && each.key === path[1] && each.text === final)
      ?.origin();
  if (path.join() !== "spec,replicas") return undefined;
  return inputs.layers
    .flatMap((layer) =>
      listAt(layer.written, "replicas").flatMap((entry, index) => {
        const isIt = name.includes(stringAt(entry, "name") ?? "\0") && valueAt(entry, "count") === final;
        return (isIt && reaches(layer) && originInLayer(layer, ["replicas", index, "count"])) || [];
      }),
    )
    .at(-1);
}

function transformerOrigin(
  inputs: BuildInputs,
  built: BuiltDocument,
  kustomization: Resource | undefined,
  path: FieldPath,
): Origin | undefined {
  const entry = entryThatSets(inputs, built, kustomization, path);
  if (entry) return entry;
  for (const { inSpec, inFiles } of transformersOf(inputs, built, path)) {
    const key = inSpec.find((each) => valueAt(kustomization?.body, "spec", each) !== undefined);
    const origin = kustomization && key ? originOf(kustomization, ["spec", key]) : inFiles[0];
    if (origin) return origin;
  }
  const replacing = inputs.layers.findLast(({ written }) => written.replacements);
  return replacing && originInLayer(replacing, ["replacements"]);
}
