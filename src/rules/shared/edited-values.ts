// What a change does to the values and the chart of one release, as far as that is known without reading templates.

import type { Chart } from "../../build/helm/charts/chart.js";
import { isChart } from "../../build/helm/resolving/resolved-chart.js";
import { differingPaths, leavesOf, valueAt } from "../../lib/json.js";
import { changedPairs } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { type Leaf, type WrittenValues, writtenValuesOf } from "./unread-keys.js";

export interface EditedValues {
  /** The layers that configure the release. */
  readonly layers: readonly WrittenValues[];
  /** The chart before the change, if the change replaces or edits it. */
  readonly formerChart: Chart | undefined;
  isNew(leaf: Leaf): boolean;
}

/** A value is the same when it moves to another layer, or its item moves within a list. */
function identityOf([path, value]: Leaf): string {
  return JSON.stringify([path.map((step) => (typeof step === "number" ? null : step)), value]);
}

function leavesIn(layers: readonly WrittenValues[]): Leaf[] {
  return layers.flatMap(({ values }) => [...leavesOf(values)]).filter(([path]) => path.length > 0);
}

/** Most changes edit one value, such as an image's tag. If that alone changes what deploys, it is read. */
function isPlainlyRead({ base, head, deploys }: ReleasePlan): boolean {
  if (!base || !head || !deploys) return false;
  const { values } = head.values().composed;
  const [only, ...others] = differingPaths(base.values().composed.values, values);
  const isScalar = only && ["string", "number", "boolean"].includes(typeof valueAt(values, ...only));
  return Boolean(isScalar) && others.length === 0 && changedPairs(deploys).length > 0;
}

function templatesOf({ files }: Chart): string {
  return files.subtree("templates").hash;
}

/** Undefined if the change cannot give the release an unread key. */
export function editedValues(plan: ReleasePlan): EditedValues | undefined {
  const { base, head, charts } = plan;
  const chart = charts?.head?.built;
  if (!head || !isChart(chart)) return undefined;
  const former = isChart(charts?.base?.built) ? charts.base.built : undefined;
  const formerChart = former?.files.hash === chart.files.hash ? undefined : former;
  if (!formerChart && isPlainlyRead(plan)) return undefined;

  // Beside new templates, values.yaml is the work of the chart's author. On its own it configures the release.
  const isConfigured = formerChart !== undefined && templatesOf(formerChart) === templatesOf(chart);
  // Under `preserveValues` no edit to a default deploys, which `values-edit-ignored` reports.
  const takesDefaults = !base || valueAt(head.spec, "upgrade", "preserveValues") !== true;
  const counts = {
    "values.yaml": takesDefaults && isConfigured,
    valuesFiles: takesDefaults,
    release: true,
    hidden: true,
  };
  const layers = writtenValuesOf(head, charts?.head).filter(({ from }) => counts[from]);
  const known = new Set(leavesIn(base ? writtenValuesOf(base, charts?.base) : []).map(identityOf));
  const isNew = (leaf: Leaf): boolean => !known.has(identityOf(leaf));
  return leavesIn(layers).some((leaf) => formerChart || isNew(leaf)) ? { layers, formerChart, isNew } : undefined;
}
