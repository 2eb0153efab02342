// What differs between two versions of a release's values, of an object, or of a list of images.

import type { Resource } from "../../../build/declared/model.js";
import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import { isChart } from "../../../build/helm/resolving/resolved-chart.js";
import { imageName } from "../../../build/origins/images.js";
import { HIDDEN } from "../../../build/secrets/texts.js";
import { hasCiphertext, withoutHashSuffix } from "../../../flux/kube-object.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import {
  differingPaths,
  type FieldPath,
  formatPath,
  type Json,
  leavesOf,
  sameJson,
  valueAt,
} from "../../../lib/json.js";
import { baseName } from "../../../lib/paths.js";
import { hideAlike, withoutTokens, withTokens } from "../../../report/findings/hide.js";
import type { FieldDifference, Sides } from "../../../report/terminal/inventory/compare.js";
import { ShownValues } from "../inventory/shown-values.js";
import type { ClusterView } from "../inventory/view.js";
import { mapSides, pairUp } from "./pairs.js";

export function imageDifferences({ a, b }: Sides<readonly string[]>): Sides<string | null>[] {
  const own = { a: a.filter((each) => !b.includes(each)), b: b.filter((each) => !a.includes(each)) };
  const { both, only } = pairUp(own, [imageName, (image) => baseName(imageName(image))]);
  return [
    ...both,
    ...only.a.map((image) => ({ a: image, b: null })),
    ...only.b.map((image) => ({ a: null, b: image })),
  ];
}

function differingLeaves(values: Sides<Json>): FieldPath[] {
  const paths = differingPaths(values.a, values.b).flatMap((path) =>
    [values.a, values.b].flatMap((root) => {
      const value = valueAt(root, ...path);
      return value === undefined ? [] : [...leavesOf(value, path)].map(([leaf]) => leaf);
    }),
  );
  return sortedBy(
    uniqueBy(paths, (path) => JSON.stringify(path)),
    (path) => formatPath(path).replace(/\[\d+/g, (index) => index.padStart(8)),
  );
}

/** The final values that differ. Defaults that differ only because the versions of a published chart do are left out. */
export function valueDifferences(views: Sides<ClusterView>, charts: Sides<RenderedRelease>): FieldDifference[] {
  const withDefaults = isChart(charts.a.chart.built) && isChart(charts.b.chart.built);
  const values = mapSides(charts, (chart, side) => new ShownValues(chart, views[side].secrets, withDefaults));
  const paths = differingLeaves(mapSides(values, ({ unmasked }) => unmasked));
  return paths
    .filter((path) => values.a.isOwn(path) || values.b.isOwn(path))
    .map((path) => {
      const shown = mapSides(values, (side) => side.at(path));
      // What is secret in one cluster most likely is in the other too.
      const isSecret = shown.a === HIDDEN || shown.b === HIDDEN;
      const sides = mapSides(shown, (value, side) =>
        value === undefined ? null : { value: isSecret ? HIDDEN : value, location: values[side].locationOf(path) },
      );
      return { path, ...sides };
    });
}

const isEncrypted = (value: Json | undefined): boolean => typeof value === "string" && hasCiphertext(value);

/** The fields that differ, and whether ciphertext kept any from being compared. */
export function fieldDifferences(
  views: Sides<ClusterView>,
  objects: Sides<Resource>,
): { fields: FieldDifference[]; hasUnread: boolean } {
  if (sameJson(objects.a.body, objects.b.body)) return { fields: [], hasUnread: false };
  const marked = mapSides(objects, (object, side) =>
    withTokens(object.body, views[side].secrets.pathsOf(object, views[side].declared)),
  );
  const bodies = { a: hideAlike(marked.a, marked.b), b: hideAlike(marked.b, marked.a) };
  const all = differingPaths(bodies.a, bodies.b).filter((path) => {
    const { a, b } = mapSides(bodies, (body) => valueAt(body, ...path));
    // A generated name follows from the content, whose difference is listed.
    return typeof a !== "string" || typeof b !== "string" || withoutHashSuffix(a) !== withoutHashSuffix(b);
  });
  // The same secret encrypts differently each time.
  const readable = all.filter((path) => {
    const sides = [objects.a, objects.b].map(({ body }) => valueAt(body, ...path));
    return sides.includes(undefined) || !sides.some(isEncrypted);
  });
  const fields = readable.map((path) => ({
    path: path.map((step) => (typeof step === "string" ? withoutTokens(step) : step)),
    ...mapSides(bodies, (body) => {
      const value = valueAt(body, ...path);
      return value === undefined ? null : { value: JSON.parse(withoutTokens(JSON.stringify(value))) as Json };
    }),
  }));
  return { fields, hasUnread: readable.length < all.length };
}
