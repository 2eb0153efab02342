// Which values of a release change. Keys and values are taken only from objects whose secrets are already hidden.

import type { Declared, Resource } from "../../build/declared/model.js";
import { isFromSecret } from "../../build/declared/release-values.js";
import type { Release } from "../../build/helm/release.js";
import { HIDDEN, isNamedLikeSecret } from "../../build/secrets/texts.js";
import { imageEditsInValues } from "../../flux/images.js";
import { mergeMaps } from "../../flux/values/merge.js";
import { uniqueBy } from "../../lib/collections.js";
import {
  differingPaths,
  type FieldPath,
  formatPath,
  type JsonObject,
  leavesOf,
  objectAt,
  sameJson,
  stringAt,
  valueAt,
} from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { hideAlike, isToken, withoutTokens } from "../findings/hide.js";
import type { ImageChange, ValueChange } from "../report.js";
import { clip } from "../safe-text.js";
import { shownImage } from "./objects.js";

type Mask = (object: Resource, declared: Declared) => JsonObject;

const LONGEST_VALUE = 200;

/** The values that may be shown: none from a Secret, and a token for each secret in the other layers. */
function visibleValues(release: Release, mask: Mask): JsonObject {
  const { layers, composed } = release.values();
  const fromConfigMaps = layers.map((layer, index): JsonObject => {
    const { object, data, targetPath } = layer;
    if (!object || !data || isFromSecret(layer)) return {};
    const text = stringAt(mask(object, release.declared), ...data.path) ?? "";
    if (text === stringAt(object.body, ...data.path)) return composed.layers[index] ?? {};
    const lines = targetPath ? [] : text.split("\n").filter((line) => !isToken(line.trim()));
    return objectAt(readableDocuments(lines.join("\n"), "go")[0]?.value) ?? {};
  });
  const inline = objectAt(mask(release.object, release.declared), "spec", "values") ?? {};
  return [...fromConfigMaps, inline].reduce((merged, layer) => mergeMaps(merged, layer), {});
}

/** The leaves that differ. A map that comes or goes counts as each of its leaves. */
function differingLeaves(before: JsonObject, after: JsonObject): FieldPath[] {
  const paths = differingPaths(before, after).flatMap((path) =>
    [valueAt(after, ...path), valueAt(before, ...path)].flatMap((value) =>
      value === undefined ? [] : leavesOf(value, path).map(([leaf]) => leaf),
    ),
  );
  return uniqueBy(paths, (path) => JSON.stringify(path));
}

export function valueChanges(
  base: Release | undefined,
  head: Release,
  mask: Mask,
): { values: ValueChange[]; images: ImageChange[] } {
  const [old, now] = [base && visibleValues(base, mask), visibleValues(head, mask)];
  const shown = [hideAlike(old, now), hideAlike(now, old)];
  const images = imageEditsInValues(shown[0], shown[1]).map(shownImage);
  if (!base || base.values().failure || head.values().failure) return { values: [], images };

  const real = [base.values().composed.values, head.values().composed.values] as const;
  const values = differingLeaves(...real).map((path): ValueChange => {
    if (shown.every((each) => valueAt(each, ...path) === undefined))
      return { key: null, before: HIDDEN, after: HIDDEN };
    const isPublic =
      !isNamedLikeSecret(path) &&
      real.every((each, side) => sameJson(valueAt(each, ...path), valueAt(shown[side], ...path)));
    const [before = null, after = null] = real.map((each) => {
      const value = valueAt(each, ...path);
      if (value === undefined) return null;
      return isPublic
        ? clip(typeof value === "string" && value !== "" ? value : JSON.stringify(value), LONGEST_VALUE)
        : HIDDEN;
    });
    return { key: withoutTokens(formatPath(path)), before, after };
  });
  return { values: uniqueBy(values, ({ key }) => key), images };
}
