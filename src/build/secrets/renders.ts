// Follows secrets through any template function: the chart is rendered again with other values in their place, and
// whatever differs came from them.

import { mergeMaps } from "../../flux/values/merge.js";
import { groupBy } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { type FieldPath, type Json, type JsonObject, leavesOf, valueAt } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { isFromSecret } from "../declared/release-values.js";
import { type Render, type RenderRequest, render } from "../helm/rendering/render.js";
import type { RenderedResource } from "../helm/rendering/rendered.js";
import type { Workspace } from "../workspace.js";
import type { AppliedSecrets } from "./applied.js";
import { replaceAt, shifted } from "./other-values.js";
import { covers, differences, type SecretPath } from "./paths.js";
import { replaceRanges } from "./texts.js";

const WITHOUT_SCHEMA = { install: { disableSchemaValidation: true }, upgrade: { disableSchemaValidation: true } };

/** Made-up values need not fit the chart's schema. */
export function renderWith(workspace: Workspace, { request }: Render, values: JsonObject): Promise<Render> {
  const release = { ...request.release, spec: mergeMaps(request.release.spec, WITHOUT_SCHEMA) };
  return render(workspace, { ...request, release, values });
}

/** The paths of the values that come from a Secret, through valuesFrom or through a variable. */
export function valuesFromSecrets({ release, values }: RenderRequest, applied: AppliedSecrets): FieldPath[] {
  const { layers, composed } = release.values();
  const inline = applied.derivedPaths(release.object);
  const tests = layers.map((layer): ((path: FieldPath, value: Json) => boolean) | undefined => {
    const { object, data } = layer;
    if (isFromSecret(layer)) return () => true;
    const derived = object && data && applied.derivedPaths(object).find((each) => covers([each], data.path));
    if (!derived) return undefined;
    const rest = derived.ranges && !layer.targetPath ? replaceRanges(data.text ?? "", derived.ranges, () => "") : "";
    const plain = readableDocuments(rest, "go")[0]?.value;
    return (path, value) => valueAt(plain, ...path) !== value;
  });
  if (inline.length === 0 && !tests.some(Boolean)) return [];
  return [...leavesOf(values)].flatMap(([path, value]) => {
    if (typeof value === "object" || typeof value === "boolean" || value === "") return [];
    const layer = composed.assignmentsTo(path)[0]?.layer ?? layers.length;
    const isSecret = layer < layers.length ? tests[layer]?.(path, value) : covers(inline, ["spec", "values", ...path]);
    return isSecret ? [path] : [];
  });
}

function pathsOfObjects(
  objects: readonly RenderedResource[],
  others: readonly RenderedResource[],
): Map<RenderedResource, SecretPath[]> {
  const slotOf = ({ template, kind }: RenderedResource): string => `${template} ${kind}`;
  const left = new Map([...groupBy(others, slotOf)].map(([slot, group]) => [slot, group.values()]));
  return new Map(
    objects.map((object) => {
      const other = left.get(slotOf(object))?.next().value?.body;
      if (other) return [object, differences(object.body, other)];
      // The second render lacks this object, so any of its values may come from a secret.
      const paths = differences(object.body, undefined);
      return [object, paths.filter(({ path }) => !/^(apiVersion|kind|metadata,name(space)?)$/.test(path.join()))];
    }),
  );
}

/** The paths of a render's objects that derive from the values at `fromSecrets` or `intoSecrets`. */
export async function derivedInRender(
  workspace: Workspace,
  original: Render,
  values: JsonObject,
  { fromSecrets, intoSecrets }: Record<"fromSecrets" | "intoSecrets", readonly FieldPath[]>,
): Promise<Map<RenderedResource, SecretPath[]>> {
  const { objects = [], request } = original;
  const all = [...fromSecrets, ...intoSecrets];
  if (all.length === 0) return new Map();
  // A template may accept only certain words, and the default is one of them.
  const byDefault = (value: Json, path: FieldPath): Json => {
    const fallback = request.chart.defaults.map((each) => valueAt(each.values, ...path)).findLast(Boolean);
    return fallback && fallback !== value ? fallback : shifted(value);
  };
  for (const replace of [shifted, byDefault]) {
    const other = await renderWith(workspace, original, replaceAt(values, all, replace));
    if (other.objects) return pathsOfObjects(objects, other.objects);
  }
  return intoSecrets.length > 0
    ? derivedInRender(workspace, original, values, { fromSecrets, intoSecrets: [] })
    : pathsOfObjects(objects, []);
}

/** The words of a failed render's error that may derive from the values at `paths`. */
export async function derivedInError(
  workspace: Workspace,
  { request, failure }: Render,
  values: JsonObject,
  paths: readonly FieldPath[],
): Promise<string[]> {
  if (!failure || paths.length === 0) return [];
  const other = await render(workspace, { ...request, values: replaceAt(values, paths) });
  const [words, others] = [failure.cause.split(/\s+/), other.failure?.cause.split(/\s+/) ?? []];
  const differing = words.filter((word) => !others.includes(word));
  if (words.length === others.length) return differing;
  // The made-up values fail differently, so only plain words and the chart's own text are known to be harmless.
  const chartText = [...request.chart.files.files].map(([path, file]) => `${path} ${textOf(file)}`).join();
  return differing
    .map((word) => word.replace(/^\W+|\W+$/g, ""))
    .filter((word) => !/^[A-Z]?[a-z]*$/.test(word) && !chartText.includes(word));
}
