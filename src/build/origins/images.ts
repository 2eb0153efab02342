// The entries of `images`, in kustomization files and in a Flux spec, and the fields that they rewrite.

import { type FieldPath, isObject, type Json, type JsonObject, leavesOf, listAt, stringAt } from "../../lib/json.js";
import type { BuildInputs, KustomizeLayer } from "../kustomize/inputs.js";

export interface ImageEntry {
  readonly name: string;
  readonly entry: JsonObject;
  /** Undefined for an entry in the Flux spec. */
  readonly layer: KustomizeLayer | undefined;
  readonly index: number;
}

/** A build's entries as they are written, in the order in which they apply. */
export function imageEntriesOf({ layers, request }: BuildInputs): ImageEntry[] {
  const entriesIn = (holder: JsonObject, layer: KustomizeLayer | undefined): ImageEntry[] =>
    listAt(holder, "images").flatMap((entry, index) => {
      const name = stringAt(entry, "name");
      return name && isObject(entry) ? { name, entry, layer, index } : [];
    });
  return [...layers.flatMap((layer) => entriesIn(layer.written, layer)), ...entriesIn(request.spec, undefined)];
}

/** An image reference without its tag and digest. */
export function imageName(image: string): string {
  return image.replace(/(:[^/@]*)?(@.*)?$/, "");
}

/** The name of the images that an entry has rewritten. */
export function nameAfter(entry: Json): string {
  return imageName(stringAt(entry, "newName") || (stringAt(entry, "name") ?? ""));
}

/** kustomize rewrites the `image` of each item of a `containers` or `initContainers` list, at any depth. */
export function containerImagesIn(body: Json): [FieldPath, string][] {
  return [...leavesOf(body)].flatMap(([path, value]): [FieldPath, string][] => {
    const isImage = path.at(-1) === "image" && (path.at(-3) === "containers" || path.at(-3) === "initContainers");
    return isImage && typeof value === "string" ? [[path, value]] : [];
  });
}
