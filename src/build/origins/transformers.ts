// Which settings of kustomize's transformers can rewrite a field.

import type { FieldPath } from "../../lib/json.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { manifestsInReach } from "../kustomize/patches.js";
import { type Origin, originInLayer } from "./origin.js";

/** The fields that kustomize's transformers write, and their settings in a kustomization file and in a Flux spec. */
const TRANSFORMERS: readonly (readonly [writes: RegExp, inFile: readonly string[], inSpec: readonly string[]])[] = [
  [
    /^metadata\.name(space)?$/,
    ["namespace", "namePrefix", "nameSuffix"],
    ["targetNamespace", "namePrefix", "nameSuffix"],
  ],
  [/\b(labels|selector)\b/, ["commonLabels", "labels"], ["commonMetadata"]],
  [/\bannotations\b/, ["commonAnnotations"], ["commonMetadata"]],
  [/\.image$/, ["images"], ["images"]],
  [/^spec\.replicas$/, ["replicas"], []],
  // A generated name ends in a hash of the content.
  [/\.(name|secretName)$/, ["configMapGenerator", "secretGenerator"], []],
];

/** The settings that can rewrite a field, outermost first: keys of the Flux spec, and lines of kustomization files. */
export function transformersOf(
  inputs: BuildInputs,
  built: BuiltDocument,
  path: FieldPath,
): { inSpec: readonly string[]; inFiles: Origin[] }[] {
  const layers = inputs.layers.filter((layer) => manifestsInReach(inputs, layer).has(built.origin ?? "")).reverse();
  const transformers = layers.length > 0 ? TRANSFORMERS.filter(([writes]) => writes.test(path.join("."))) : [];
  return transformers.map(([, keys, inSpec]) => ({
    inSpec,
    inFiles: layers.flatMap((layer) =>
      keys.flatMap((key) => (layer.written[key] && originInLayer(layer, [key])) || []),
    ),
  }));
}
