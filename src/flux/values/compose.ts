import { lazy } from "../../lib/collections.js";
import { type FieldPath, type Json, type JsonObject, sameJson, startsWithPath, valueAt } from "../../lib/json.js";
import { applySetting } from "./apply-setting.js";
import { copyLayer, type Layer, readLayer, type ValuesEntry, withEntryIndex } from "./layer.js";
import { mergeMaps } from "./merge.js";
import { SettingError } from "./strvals.js";

export interface Assignment {
  /** An index into `valuesFrom`. The index after the last entry is `spec.values`. */
  layer: number;
  /** Where the leaf is written in that layer's document; empty for `targetPath` content. */
  pathInLayer: FieldPath;
  value: Json;
}

export interface Composed {
  values: JsonObject;
  /** What each entry, and last the inline values, would give alone. */
  layers: JsonObject[];
  /**
   * Every assignment to this leaf: the one that wins, then the others, latest first. Empty if `values` lacks the path.
   */
  assignmentsTo(path: FieldPath): Assignment[];
}

interface Options {
  targetPathSharesInlineValues: boolean;
}

/**
 * The values that helm-controller passes to Helm (fluxcd/pkg kustomize/v1.39.0, chartutil/values.go). They may share
 * nodes with `inline`. Throws `ValuesError`.
 */
export function composeValues(entries: readonly ValuesEntry[], inline: JsonObject, options: Options): Composed {
  const read: Layer[] = [...entries.map(readLayer), { document: inline }];
  const writesInPlace = read.some((layer) => "settings" in layer);
  const values = compose(writesInPlace ? read.map((layer) => copyLayer(layer)) : read, options);
  const layers = read.map(valuesAlone);
  const winners = lazy(() => compose(read.map(withLayerNumbers), options));

  function assignmentsTo(path: FieldPath): Assignment[] {
    const final = valueAt(values, ...path);
    if (final === undefined) return [];
    const all = read.flatMap((layer, index) => assignmentIn(layer, index, layers[index], path) ?? []).reverse();
    const winner = valueAt(winners(), ...path);
    const first = all.find(({ layer }) => layer === winner) ?? all.find(({ value }) => sameJson(value, final));
    return first ? [first, ...all.filter((assignment) => assignment !== first)] : all;
  }

  return { values, layers, assignmentsTo };
}

/** Modifies the layers in place. The last layer holds the inline values. */
function compose(layers: readonly Layer[], { targetPathSharesInlineValues }: Options): JsonObject {
  const last = layers.at(-1);
  const inline = last && "document" in last ? last.document : {};
  let result: JsonObject = {};
  for (const [index, layer] of layers.entries()) {
    if ("document" in layer) result = mergeMaps(result, layer.document);
    else {
      // A write outlives the final merge only if it lands in a node that this merge shares with the inline values.
      if (targetPathSharesInlineValues) result = mergeMaps(result, inline);
      for (const setting of layer.settings) withEntryIndex(index, () => applySetting(result, setting));
    }
  }
  return result;
}

/**
 * Replaces each scalar by the layer's index, to trace where leaves come from. Nulls in lists stay: paths pass through
 * them.
 */
function withLayerNumbers(layer: Layer, index: number): Layer {
  return copyLayer(layer, (value, path) => (value === null && typeof path.at(-1) === "number" ? null : index));
}

function valuesAlone(layer: Layer): JsonObject {
  if ("document" in layer) return layer.document;
  const alone: JsonObject = {};
  for (const setting of layer.settings) {
    try {
      applySetting(alone, { ...setting, value: structuredClone(setting.value) });
    } catch (error) {
      // Helm accepts an empty key only in a map that another layer has filled, and it sets nothing.
      if (!(error instanceof SettingError)) throw error;
    }
  }
  return alone;
}

function assignmentIn(layer: Layer, index: number, alone: Json | undefined, path: FieldPath): Assignment | undefined {
  if ("document" in layer) {
    const value = valueAt(alone, ...path);
    return value === undefined ? undefined : { layer: index, pathInLayer: path, value };
  }
  const holder = layer.settings.findLast((setting) => startsWithPath(path, setting.path));
  // The nulls that pad a list up to an index do not count as assignments.
  const isAbove = layer.settings.some((setting) => startsWithPath(setting.path, path));
  if (!holder && !isAbove) return undefined;
  const value = holder ? valueAt(holder.value, ...path.slice(holder.path.length)) : valueAt(alone, ...path);
  return value === undefined ? undefined : { layer: index, pathInLayer: [], value };
}
