import type { ProblemLocation } from "../../build/declared/locations.js";
import { isChartInSource } from "../../build/helm/release.js";
import { spanOf } from "../../build/origins/locate.js";
import { describeObject, listNames } from "../../flux/kube-object.js";
import { type FieldPath, formatPath, type Json, leavesOf, sameJson, valueAt } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { append, replace } from "../examples/edits.js";
import { bumpChart, editDefault, RELEASE } from "../examples/repository.js";
import { defineRule, type InCluster } from "../rule.js";
import { type Layer, layersOf } from "../shared/value-layers.js";
import { droppedNulls } from "./values-edit-ignored/dropped-nulls.js";
import { mistypedKeys, omittedDefaults } from "./values-edit-ignored/unread-values.js";

interface Edit {
  readonly cluster: string;
  readonly plan: ReleasePlan;
  readonly layer: Layer;
  readonly path: FieldPath;
  /** Undefined when the edit takes effect. */
  readonly winner: Layer | undefined;
}

function editsOf(cluster: string, plan: ReleasePlan): Edit[] {
  const { base, head, charts } = plan;
  if (!base || !head || !charts || head.values().failure || base.values().failure) return [];
  const [old, now] = [layersOf(base, charts.base), layersOf(head, charts.head)];
  const formerly = (layer: Layer, path: FieldPath): Json | undefined =>
    valueAt(old.layers.find(({ id }) => id === layer.id)?.values, ...path);
  const editsIn = (layer: Layer): Edit[] =>
    [...leavesOf(layer.values)].flatMap(([path, value]): Edit[] => {
      const was = formerly(layer, path);
      const isEmpty = typeof value === "object" && (value !== null || layer.isChartDefault);
      // It is normal for a chart to gain a default that a release overrides.
      if (sameJson(was, value) || isEmpty || (layer.isValuesYaml && was === undefined)) return [];
      const winner = now.winnerOf(path);
      const final = valueAt(winner?.values, ...path);
      const isLost =
        winner !== undefined && winner !== layer && !sameJson(final, value) && sameJson(formerly(winner, path), final);
      return [{ cluster, plan, layer, path, winner: isLost ? winner : undefined }];
    });
  const hasOwnChart = head.request && isChartInSource(head.request) && charts.head?.source?.relation === "delivers";
  return now.layers.flatMap((layer) => {
    if (layer.isChartDefault && !hasOwnChart) return [];
    const former = old.layers.find(({ id }) => id === layer.id);
    if (former) return sameJson(former.values, layer.values) ? [] : editsIn(layer);
    // A new layer is reported only if all its values are overridden. A renamed layer is not new.
    if (layer.isChartDefault || old.layers.some(({ values }) => sameJson(values, layer.values))) return [];
    const edits = editsIn(layer);
    return edits.every(({ winner }) => winner) ? edits : edits.filter(({ winner }) => !winner);
  });
}

function overridden(edits: readonly Edit[]): InCluster[] {
  if (!edits.some(({ winner }) => winner)) return [];
  const lineOf = ({ layer, path }: Edit): string => {
    const span = spanOf(layer.locationOf(path, ""));
    return `${span?.file.repoPath}:${span?.line} ${path.slice(layer.depth)}`;
  };
  // Some releases may override a shared value. The edit is lost only if no release uses it.
  const taken = new Set(edits.filter(({ winner }) => !winner).map(lineOf));
  return edits.flatMap((edit): InCluster | [] => {
    const { cluster, plan, layer, path, winner } = edit;
    if (!winner || (taken.has(lineOf(edit)) && !layer.hasTargetPath)) return [];
    return {
      cluster,
      subject: plan.object,
      detail: formatPath(path),
      cause: `${layer.name} ${winner.name}`,
      message: (subjects) =>
        `the edit to ${formatPath(path)} in ${layer.name} never reaches ${listNames(subjects)}: it is overridden by ${winner.name}`,
      help: `make the edit in ${winner.name}, or remove the key there`,
      locations: [layer.locationOf(path, "edited"), winner.locationOf(path, "overrides it")],
    };
  });
}

const PRESERVE_VALUES = ["upgrade", "preserveValues"];

function preservesValues({ head }: ReleasePlan): boolean {
  return valueAt(head?.spec, ...PRESERVE_VALUES) === true;
}

function preservingLocation({ object }: ReleasePlan): ProblemLocation {
  return { object, path: ["spec", ...PRESERVE_VALUES], label: "carries the old values forward" };
}

/** `preserveValues` carries the last release's chart defaults forward too. */
function preservedDefaults(edits: readonly Edit[]): InCluster[] {
  return edits
    .filter(({ plan, layer, winner }) => layer.isChartDefault && !winner && plan.verdict === "upgrade")
    .filter(({ plan }) => preservesValues(plan))
    .map(({ cluster, plan, layer, path }) => ({
      cluster,
      subject: plan.object,
      detail: formatPath(path),
      cause: `${layer.name} preserveValues`,
      message: (subjects) =>
        `the edit to ${formatPath(path)} in ${layer.name} never reaches ${listNames(subjects)}: under preserveValues the old default stays in force`,
      help: "set the value in the HelmRelease, or drop preserveValues",
      locations: [layer.locationOf(path, "edited"), preservingLocation(plan)],
    }));
}

function preserved(cluster: string, plan: ReleasePlan): InCluster[] {
  const { base, head, object } = plan;
  if (!base || !head || !preservesValues(plan)) return [];
  const now = head.values().composed.values;
  const removed = [...leavesOf(base.values().composed.values)].filter(
    ([path]) => path.every((step) => typeof step === "string") && valueAt(now, ...path) === undefined,
  );
  if (!removed[0]) return [];
  const message = `${describeObject(object)} keeps ${listOf(removed.map(([path]) => formatPath(path)))}: under preserveValues a removed value stays in force`;
  const help = "set the value that you want explicitly, or drop preserveValues";
  return [{ cluster, subject: object, detail: "preserveValues", message, help, locations: [preservingLocation(plan)] }];
}

export default defineRule({
  id: "values-edit-ignored",
  category: "Will not take effect",
  severity: "warning",
  summary: "An edited value never reaches the chart",
  why: "Inline values override `valuesFrom`, which overrides the chart's defaults. `valuesFiles` replaces values.yaml unless it lists that file, `preserveValues` keeps removed values and old defaults in force, an `optional` entry with a mistyped key is skipped, and kustomize drops a `null` when it merges a patch.",
  firesWhen: "An edited value reaches none of the releases that it is for.",
  safeWay: "Make the edit in the layer that wins; `preflux values` shows which that is.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [append(RELEASE, "  values: { tag: stable }")],
      change: [editDefault, bumpChart],
      at: "charts/web/values.yaml:1",
      names: "tag",
    },
    valid: {
      when: "when the winning layer is edited",
      instead: [replace(RELEASE, "  values: { tag: stable }", "  values: { tag: two }")],
    },
  },
  change({ plans }) {
    const all = plans.flatMap(({ name, releases }) => releases.map((plan) => ({ cluster: name, plan })));
    const edits = all.flatMap(({ cluster, plan }) => editsOf(cluster, plan));
    return [
      ...overridden(edits),
      ...preservedDefaults(edits),
      ...omittedDefaults(all),
      ...droppedNulls(plans),
      ...all.flatMap(({ cluster, plan }) => [...preserved(cluster, plan), ...mistypedKeys(cluster, plan)]),
    ];
  },
});
