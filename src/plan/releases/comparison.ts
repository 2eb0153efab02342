import { RANDOM } from "../../build/declared/model.js";
import { firstMapOf, textAt } from "../../build/helm/charts/chart.js";
import type { Render } from "../../build/helm/rendering/render.js";
import { type RenderedResource, renderedKey } from "../../build/helm/rendering/rendered.js";
import type { HelmRun } from "../../flux/helm-hooks.js";
import { remember } from "../../lib/collections.js";
import type { Tree } from "../../lib/git/tree.js";
import { isObject, type Json, type JsonObject, sameJson, setKey, valueAt } from "../../lib/json.js";
import { exactBody } from "../../lib/yaml/big-integers.js";

/** Two renders of one release. A render that is absent has no objects. */
export interface Comparison {
  readonly before: Render | undefined;
  readonly after: Render | undefined;
  /** Which objects are compared, if not all. */
  readonly includes?: (before: RenderedResource | undefined, after: RenderedResource | undefined) => boolean;
  /** What Helm does to get from one to the other, if the comparison is of that. */
  readonly run?: HelmRun;
}

export interface ObjectPair {
  readonly before: RenderedResource | undefined;
  readonly after: RenderedResource | undefined;
}

/** The ways in which a chart's version shows in a label, longest first. */
function versionForms(render: Render, withAppVersion: boolean): string[] {
  const { version, chart } = render.request;
  const appVersion = withAppVersion ? String(chart.metadata.appVersion ?? "") : "";
  return [version, version.replace("+", "_"), version.replace("+", "-"), chart.version, appVersion].filter(Boolean);
}

/** The texts that a version has before and after. */
type Forms = readonly [readonly string[], readonly string[]];

const subchartVersions = new WeakMap<Tree, Map<string, string[]>>();

/** The `version` and `appVersion` of each subchart, at any depth, by its directory without a version. */
function versionsOfSubcharts(files: Tree): Map<string, string[]> {
  return remember(subchartVersions, files, () => {
    const charts = files.entries(files.paths.filter((path) => /^(charts\/[^/]+\/)+Chart\.yaml$/.test(path)));
    return new Map(
      charts.map(([path, file]) => [
        path.replace(/-v?\d+\.\d+\.[^/]*/g, ""),
        ["version", "appVersion"].map((field) => textAt(firstMapOf(file), field)).filter(Boolean),
      ]),
    );
  });
}

/** The versions of the chart, and of each subchart that is bumped. */
function formsOf({ before, after }: Comparison): Forms[] {
  if (!before || !after) return [];
  const isBump = before.request.chart.version !== after.request.chart.version;
  const old = versionsOfSubcharts(before.request.chart.files);
  const bumped = [...versionsOfSubcharts(after.request.chart.files)].flatMap(([path, now]): Forms[] => {
    const former = old.get(path);
    return former && former[0] !== now[0] ? [[former, now]] : [];
  });
  return [[versionForms(before, isBump), versionForms(after, isBump)], ...bumped];
}

function isVersionLabel(key: string, before: string, after: string, forms: readonly Forms[]): boolean {
  const name = (label: string): string => label.replace(/-v?\d.*$/, "");
  if ((key === "helm.sh/chart" || key === "chart") && name(before) === name(after)) return true;
  return forms.some(([olds, nows]) =>
    olds.some((old) => before.includes(old) && nows.some((now) => before.replace(old, () => now) === after)),
  );
}

/** `before`, with the value from `after` wherever the two differ only by the chart's version or by random output. */
function withoutNoise(
  before: Json,
  after: Json | undefined,
  forms: readonly Forms[],
  key: string,
  inLabels: boolean,
): Json {
  if (typeof before === "string" && typeof after === "string" && before !== after) {
    const isRandom = before.includes(RANDOM) && after.includes(RANDOM) && (before === RANDOM || after === RANDOM);
    return isRandom || (inLabels && isVersionLabel(key, before, after, forms)) ? after : before;
  }
  if (Array.isArray(before) && Array.isArray(after))
    return before.map((item, index) => withoutNoise(item, after[index], forms, key, false));
  // A schema holds no labels, and is most of a CRD.
  if (!isObject(before) || !isObject(after) || key === "openAPIV3Schema") return before;
  const result: JsonObject = {};
  for (const [name, value] of Object.entries(before))
    setKey(result, name, withoutNoise(value, valueAt(after, name), forms, name, key === "labels"));
  return result;
}

export function pairUp(before: readonly RenderedResource[], after: readonly RenderedResource[]): ObjectPair[] {
  const byKey = (objects: readonly RenderedResource[]): Map<string, RenderedResource> => {
    const keyed = new Map<string, RenderedResource>();
    for (const object of objects) {
      let key = renderedKey(object);
      // Hooks may share a name, or have none.
      while (keyed.has(key)) key += "+";
      keyed.set(key, object);
    }
    return keyed;
  };
  const [old, now] = [byKey(before), byKey(after)];
  return [...new Set([...now.keys(), ...old.keys()])]
    .sort()
    .map((key) => ({ before: old.get(key), after: now.get(key) }));
}

/** The two versions of each object, whether or not they differ. */
export function allPairs({ before, after }: Comparison): ObjectPair[] {
  return pairUp(before?.objects ?? [], after?.objects ?? []);
}

/** The objects that really differ. `bodyOf` gives the body of an object of a render, masked or not. */
export function changedPairs(
  comparison: Comparison,
  bodyOf: (object: RenderedResource, render: Render) => JsonObject = ({ body }) => body,
): ObjectPair[] {
  const forms = formsOf(comparison);
  const shown = (object: RenderedResource | undefined, render: Render | undefined): RenderedResource | undefined =>
    object && render && { ...object, body: exactBody(object, bodyOf(object, render)) };
  return allPairs(comparison).flatMap((pair) => {
    if (comparison.includes?.(pair.before, pair.after) === false) return [];
    if (pair.before && pair.after && sameJson(exactBody(pair.before), exactBody(pair.after))) return [];
    const [before, after] = [shown(pair.before, comparison.before), shown(pair.after, comparison.after)];
    if (!before || !after) return [{ before, after }];
    const body = withoutNoise(before.body, after.body, forms, "", false) as JsonObject;
    return sameJson(body, after.body) ? [] : [{ before: { ...before, body }, after }];
  });
}

/** Whether two renders would put anything different into the cluster. Two failures differ if their causes do. */
export function rendersDiffer(before: Render, after: Render): boolean {
  if (before.failure || after.failure) return before.failure?.cause !== after.failure?.cause;
  return changedPairs({ before, after }).length > 0;
}

/** The two renders as a comparison, if both succeeded and they differ. */
export function differenceBetween(before: Render | undefined, after: Render | undefined): Comparison | undefined {
  return before?.objects && after?.objects && rendersDiffer(before, after) ? { before, after } : undefined;
}
