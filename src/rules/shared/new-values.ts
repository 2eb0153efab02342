import type { ProblemLocation } from "../../build/declared/locations.js";
import { isChartInSource } from "../../build/helm/release.js";
import { type FieldPath, type Json, leavesOf, sameJson, valueAt } from "../../lib/json.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { layersOf } from "./value-layers.js";

export interface NewValue {
  readonly path: FieldPath;
  readonly value: Json;
  readonly isChartDefault: boolean;
  location(label: string): ProblemLocation;
}

/** The values that the change adds or edits and that reach the chart. A remote chart's defaults are left out. */
export function newValuesOf({ base, head, charts, isRoutine }: ReleasePlan): NewValue[] {
  if (!head || isRoutine || head.values().failure) return [];
  const old = base && !base.values().failure ? layersOf(base, charts?.base) : undefined;
  const isNew = (path: FieldPath, value: Json): boolean =>
    !sameJson(valueAt(old?.winnerOf(path)?.values, ...path), value);
  const { layers, winnerOf } = layersOf(head, charts?.head);
  const hasOwnChart = head.request && isChartInSource(head.request) && charts?.head?.source?.relation === "delivers";
  return layers.flatMap((layer) => {
    const former = old?.layers.find(({ id }) => id === layer.id)?.values;
    if ((layer.isChartDefault && !hasOwnChart) || sameJson(former, layer.values)) return [];
    return [...leavesOf(layer.values)]
      .filter(
        ([path, value]) => !sameJson(valueAt(former, ...path), value) && winnerOf(path) === layer && isNew(path, value),
      )
      .map(([path, value]) => ({
        path,
        value,
        isChartDefault: layer.isChartDefault,
        location: (label: string) => layer.locationOf(path, label),
      }));
  });
}
