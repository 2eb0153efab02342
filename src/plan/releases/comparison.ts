import { RANDOM } from "../../build/declared/model.js";
import type { Render } from "../../build/helm/rendering/render.js";
import { type RenderedResource, renderedKey } from "../../build/helm/rendering/rendered.js";
import { isObject, type Json, type JsonObject, sameJson, setKey, valueAt } from "../../lib/json.js";
import { exactBody } from "../../lib/yaml/big-integers.js";

/** Two renders of one release. A render that is absent has no objects. */
export interface Comparison {
  readonly before: Render | undefined;
  readonly after: Render | undefined;
  /** Which objects are compared, if not all. */
  readonly includes?: (before: RenderedResource | undefined, after: RenderedResource | undefined) => boolean;
}

export interface ObjectPair {
  readonly before: RenderedResource | undefined;
  readonly after: RenderedResource | undefined;
}

/** The ways in which a chart's version shows in a label, longest first. */
function versionForms(render: Render | undefined, withAppVersion: boolean): string[] {
  if (!render) return [];
  const { version, chart } = render.request;
  const appVersion = withAppVersion ? String(chart.metadata.appVersion ?? "") : "";
  return [version, version.replace("+", "_"), version.replace("+", "-"), chart.version, appVersion].filter(Boolean);
}

function isVersionLabel(key: string, before: string, after: string, forms: readonly [string[], string[]]): boolean {
  // The standard labels of subcharts carry versions that the parent's Chart.yaml does not show.
  const name = (label: string): string => label.replace(/-v?\d.*$/, "");
  if ((key === "helm.sh/chart" || key === "chart") && name(before) === name(after)) return true;
  return forms[0].some(
    (old) => before.includes(old) && forms[1].some((now) => before.replace(old, () => now) === after),
  );
}

/** `before`, with the value from `after` wherever the two differ only by the chart's version or by random output. */
function withoutNoise(
  before: Json,
  after: Json | undefined,
  forms: readonly [string[], string[]],
  key: string,
  inLabels: boolean,
): Json {
  if (typeof before === "string" && typeof after === "string" && before !== after) {
    const isRandom = before.includes(RANDOM) && after.includes(RANDOM) && (before === RANDOM || after === RANDOM);
    return isRandom || (inLabels && isVersionLabel(key, before, after, forms)) ? after : before;
  }
  if (Array.isArray(before) && Array.isArray(after))
    return before.map((item, index) => withoutNoise(item, after[index], forms, key, false));
  if (!isObject(before) || !isObject(after)) return before;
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

/** The objects that really differ. `view` gives the objects of a render, masked or not. */
export function changedPairs(
  { before, after, includes }: Comparison,
  view: (render: Render | undefined) => readonly RenderedResource[] = (render) => render?.objects ?? [],
): ObjectPair[] {
  const isBump = before?.request.chart.version !== after?.request.chart.version;
  const forms: [string[], string[]] = [versionForms(before, isBump), versionForms(after, isBump)];
  const exact = (render: Render | undefined): RenderedResource[] =>
    view(render).map((object) => (object.bigIntegers ? { ...object, body: exactBody(object) } : object));
  return pairUp(exact(before), exact(after)).flatMap((pair) => {
    if (includes?.(pair.before, pair.after) === false || sameJson(pair.before?.body, pair.after?.body)) return [];
    if (!pair.before || !pair.after) return [pair];
    const body = withoutNoise(pair.before.body, pair.after.body, forms, "", false) as JsonObject;
    return sameJson(body, pair.after.body) ? [] : [{ before: { ...pair.before, body }, after: pair.after }];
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
