import type { FieldPath } from "../../lib/json.js";
import { resolveInside } from "../../lib/paths.js";
import type { BuildInputs, KustomizeLayer } from "./inputs.js";
import { fileReferencesOf } from "./kustomization-file.js";

/** One item of a list in a kustomization file. */
export interface LayerEntry {
  readonly layer: KustomizeLayer;
  /** In the layer's content. */
  readonly path: FieldPath;
}

/** The list entries that lead from a build's top directory to one of its files, outermost first. */
export function entriesLeadingTo({ layers }: BuildInputs, file: string): LayerEntry[] {
  const onTheWay = new Set<string | undefined>([file]);
  const entries = layers.flatMap((layer) => {
    const own = fileReferencesOf(layer.content).filter(({ entry }) =>
      onTheWay.has(resolveInside(layer.directory, entry)),
    );
    if (own.length > 0 || layer.path === file) onTheWay.add(layer.directory);
    return own.map(({ path }) => ({ layer, path }));
  });
  return entries.reverse();
}
