import type { Resource } from "../../../build/declared/model.js";
import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import { imageFieldsIn, imageFieldsOf, imageText } from "../../../flux/images.js";
import { unique } from "../../../lib/collections.js";
import { valueAt } from "../../../lib/json.js";
import { ShownValues } from "./shown-values.js";
import type { ClusterView } from "./view.js";

export function imagesOfObject(view: ClusterView, object: Resource): string[] {
  return unique(imageFieldsOf(object.body).flatMap((path) => imageText(valueAt(view.bodyOf(object), ...path)) ?? []));
}

/** The images that a chart renders. If it was not rendered, or with `fromValues`, those that its values name. */
export function imagesOfRelease(view: ClusterView, chart: RenderedRelease, fromValues = false): string[] {
  const objects = chart.render?.objects;
  if (objects && !fromValues) return unique(objects.flatMap((object) => imagesOfObject(view, object)));
  const values = new ShownValues(chart, view.secrets, false);
  return unique(imageFieldsIn(values.unmasked).flatMap((path) => imageText(values.at(path)) ?? []));
}
