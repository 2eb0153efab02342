// Some of kustomize's errors name neither a file nor an object. Bisecting the build's list entries finds the cause.

import { startOf } from "../../../lib/files/span.js";
import { type JsonObject, listAt, stringAt } from "../../../lib/json.js";
import { resolveInside } from "../../../lib/paths.js";
import type { LayerEntry } from "../entries.js";
import { type BuildInputs, type KustomizeLayer, spanInLayer } from "../inputs.js";
import type { ErrorLocation } from "../problem.js";

const MANIFEST_LISTS = ["resources", "bases"];
/** In the order in which kustomize runs them. */
const STEP_LISTS = [
  "configMapGenerator",
  "secretGenerator",
  "generators",
  "patchesStrategicMerge",
  "patches",
  "labels",
  "patchesJson6902",
  "replicas",
  "images",
  "replacements",
  "transformers",
  "validators",
];

function fileOf({ layer, path }: LayerEntry): string | undefined {
  const entry = stringAt(layer.content, ...path) ?? stringAt(layer.content, ...path, "path");
  return entry === undefined ? undefined : resolveInside(layer.directory, entry);
}

/** The entries in dependency order, so that dropping the last ones breaks none of the others. */
function entriesOf({ layers, files }: BuildInputs): LayerEntry[] {
  const entriesIn = (lists: readonly string[]): LayerEntry[] =>
    layers.flatMap((layer) =>
      lists.flatMap((list) => listAt(layer.content, list).map((_, index) => ({ layer, path: [list, index] }))),
    );
  return [...entriesIn(MANIFEST_LISTS).filter((entry) => files.has(fileOf(entry) ?? "")), ...entriesIn(STEP_LISTS)];
}

function without(inputs: BuildInputs, dropped: readonly LayerEntry[]): BuildInputs {
  const contentOf = (layer: KustomizeLayer): JsonObject => {
    const own = new Set(dropped.flatMap((entry) => (entry.layer === layer ? entry.path.join() : [])));
    const content = { ...layer.content };
    for (const list of [...MANIFEST_LISTS, ...STEP_LISTS].filter((each) => Array.isArray(content[each]))) {
      // A null holds a manifest's place, because remote resources are known by their indexes.
      const placeholder = MANIFEST_LISTS.includes(list) ? [null] : [];
      content[list] = listAt(content, list).flatMap((entry, index) =>
        own.has(`${list},${index}`) ? placeholder : [entry],
      );
    }
    return content;
  };
  const layers = inputs.layers.map((layer) => ({ ...layer, content: contentOf(layer) }));
  return { ...inputs, layers, variant: `${inputs.variant ?? ""} without its last ${dropped.length} entries` };
}

/** The first entry with which the build `failsAlike`. Undefined if it does so with no entries at all. */
export async function atFirstFailingEntry(
  inputs: BuildInputs,
  failsAlike: (inputs: BuildInputs) => Promise<boolean>,
): Promise<ErrorLocation | undefined> {
  const entries = entriesOf(inputs);
  let [passing, failing] = [-1, entries.length];
  while (failing - passing > 1) {
    const count = Math.floor((passing + failing) / 2);
    if (await failsAlike(without(inputs, entries.slice(count)))) failing = count;
    else passing = count;
  }
  const entry = entries[failing - 1];
  if (!entry) return undefined;
  const listed = spanInLayer(entry.layer, entry.path);
  const file = inputs.request.artifact.tree.files.get(fileOf(entry) ?? "");
  return { ...listed, spans: [...(file ? [startOf(file)] : []), ...listed.spans] };
}
