// The keys of one release that no template of its chart reads, by the layer that sets them.

import type { ProblemLocation } from "../../build/declared/locations.js";
import { isHidden, type ValuesReference } from "../../build/declared/release-values.js";
import type { Chart } from "../../build/helm/charts/chart.js";
import type { Release } from "../../build/helm/release.js";
import { type Overrides, renderRelease } from "../../build/helm/rendered-release.js";
import type { HelmCommand, Render } from "../../build/helm/rendering/render.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { mapsIn } from "../../build/helm/unused-values/chart-tree.js";
import { confirmUnused, withoutKeys } from "../../build/helm/unused-values/confirm.js";
import { type ChartReads, chartReads } from "../../build/helm/unused-values/reads.js";
import { findUnusedKeys, type UnusedKey } from "../../build/helm/unused-values/unused-keys.js";
import type { Workspace } from "../../build/workspace.js";
import { composeValues } from "../../flux/values/compose.js";
import { ValuesError } from "../../flux/values/layer.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { memoryFile, Tree } from "../../lib/git/tree.js";
import { type FieldPath, type Json, type JsonObject, leavesOf, valueAt } from "../../lib/json.js";
import { rendersDiffer } from "../../plan/releases/comparison.js";
import { layersOf } from "./value-layers.js";

export type Leaf = readonly [FieldPath, Json];

/** Values that someone wrote in one place. */
export interface WrittenValues {
  readonly values: JsonObject;
  /** `hidden` is a `targetPath` whose content preflux cannot read. */
  readonly from: "values.yaml" | "valuesFiles" | "release" | "hidden";
  /** Whether this layer's value is the one that reaches the chart. */
  wins(leaf: FieldPath): boolean;
  locate(path: FieldPath, label: string): ProblemLocation;
}

export interface UnreadKey extends UnusedKey {
  readonly layer: WrittenValues;
  /** What this layer sets under the key, without what a later layer overrides. */
  readonly leaves: readonly Leaf[];
}

/**
 * An entry with a `targetPath` stands for that path alone. Helm takes what follows a comma in the content for another
 * key, so any other key would be a piece of the content, which may be secret.
 */
function targetOf({ object, declared }: Release, reference: ValuesReference): WrittenValues[] {
  const { targetPath, position } = reference;
  if (!targetPath) return [];
  try {
    const { values } = composeValues([{ content: "value", targetPath }], {}, declared.behaviours);
    const path = ["spec", "valuesFrom", position, "targetPath"];
    const from = isHidden(reference) ? "hidden" : "release";
    return [{ values, from, wins: () => true, locate: (_, label) => ({ object, path, label }) }];
  } catch (error) {
    if (error instanceof ValuesError) return [];
    throw error;
  }
}

/** Weakest first, except for the entries with a `targetPath`. The defaults of subcharts are left out. */
export function writtenValuesOf(release: Release, chart: ResolvedChart | undefined): WrittenValues[] {
  const { layers, winnerOf } = layersOf(release, chart);
  const documents = layers
    .filter(({ depth, hasTargetPath }) => depth === 0 && !hasTargetPath)
    .map(
      (layer): WrittenValues => ({
        values: layer.values,
        from: layer.isValuesYaml ? "values.yaml" : layer.isChartDefault ? "valuesFiles" : "release",
        wins: (leaf) => winnerOf(leaf) === layer,
        locate: (path, label) => layer.locationOf(path, label),
      }),
    );
  const references = release.values().references.filter(({ state }) => state !== "key-missing");
  return [...documents, ...references.flatMap((reference) => targetOf(release, reference))];
}

export function readsOf({ host }: Workspace, release: Release, chart: Chart): ChartReads {
  return chartReads(chart, release.values().composed.values, { cache: host.cache });
}

/** These are candidates until `confirmedKeys` has seen them. */
export function unreadKeys(reads: ChartReads, layers: readonly WrittenValues[]): UnreadKey[] {
  if (reads.status !== "known") return [];
  return layers.flatMap((layer) =>
    findUnusedKeys(reads.reads, layer.values).flatMap((key) => {
      const all = [...leavesOf(valueAt(layer.values, ...key.path) ?? null, key.path)];
      const leaves = all.filter(([path]) => layer.wins(path));
      return leaves.length > 0 ? [{ ...key, layer, leaves }] : [];
    }),
  );
}

function withoutDefaults(chart: Chart, keys: readonly UnreadKey[]): Chart {
  const inDefaults = keys.filter(({ layer }) => layer.from === "values.yaml" || layer.from === "valuesFiles");
  if (inDefaults.length === 0) return chart;
  const values = withoutKeys(mapsIn(chart.files, "values.yaml").reduce(mergeMaps, {}), inDefaults);
  return { ...chart, files: new Tree([...chart.files.files, ["values.yaml", memoryFile(JSON.stringify(values))]]) };
}

/** The keys without which Helm renders the same. There are none if the release does not render. */
export async function confirmedKeys<Key extends UnreadKey>(
  workspace: Workspace,
  { release, chart, action }: { release: Release; chart: ResolvedChart; action?: HelmCommand | undefined },
  keys: readonly Key[],
): Promise<Key[]> {
  const { built } = chart;
  if (keys.length === 0 || !isChart(built)) return [];
  const render = async (overrides: Overrides): Promise<Render | undefined> =>
    (await renderRelease(workspace, release, chart, { ...overrides, ...(action && { action }) })).render;
  const hidden = keys.flatMap(({ layer }) => (layer.from === "hidden" ? [layer.values] : []));
  const values = [...hidden, release.values().composed.values].reduce(mergeMaps);
  const expected = await render({ values });
  if (!expected?.objects) return [];
  return confirmUnused(keys, async (left) => {
    const reduced = await render({ values: withoutKeys(values, left), chart: withoutDefaults(built, left) });
    return reduced !== undefined && !rendersDiffer(expected, reduced);
  });
}
