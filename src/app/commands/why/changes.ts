// The patches and transformers that change an object between its manifest and the cluster.
import { bodyBeforeSubstitution, type Resource } from "../../../build/declared/model.js";
import { type Patch, patchesOn } from "../../../build/kustomize/patches.js";
import { assignments, originOfEntry } from "../../../build/origins/assignments.js";
import { spanOfOrigin } from "../../../build/origins/locate.js";
import { manifestOf, type Origin } from "../../../build/origins/origin.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { differingPaths, type FieldPath, formatPath, leavesOf, valueAt } from "../../../lib/json.js";
import type { ObjectChange } from "../../../report/terminal/inventory/why.js";
import { lineOf } from "../line-of.js";

export function patchesSelecting(object: Resource): Patch[] {
  const { provenance } = object;
  if (!("built" in provenance)) return [];
  return unique(patchesOn(provenance.inputs, provenance.built, manifestOf(object)?.written).map(({ patch }) => patch));
}

/** The leaves that kustomize's output has and the manifest does not, and the other way round. */
function changedFields(object: Resource): FieldPath[] {
  const [written, built] = [manifestOf(object)?.written.body, bodyBeforeSubstitution(object)];
  return differingPaths(written ?? {}, built).flatMap((path) => {
    const value = valueAt(built, ...path);
    return value === undefined ? [path] : [...leavesOf(value, path)].map(([leaf]) => leaf);
  });
}

function isInside(origin: Origin | undefined, patch: Origin | undefined): boolean {
  if (!origin || origin.file !== patch?.file) return false;
  const line = origin.field?.key.line ?? 0;
  return !patch.field || (line >= patch.field.key.line && line <= patch.field.lastLine);
}

const lineOfOrigin = (origin: Origin | undefined): string | null => lineOf(origin && spanOfOrigin(origin, "key"));

export function changesTo(object: Resource): ObjectChange[] {
  const { provenance } = object;
  if (!("built" in provenance)) return [];
  const winners = changedFields(object).flatMap((path) => {
    const [winner] = assignments({ object, path });
    return winner ? { ...winner, field: formatPath(path) } : [];
  });
  const patches = patchesSelecting(object).map((patch): ObjectChange => {
    const origin = patch.file ? { file: patch.file, field: undefined } : originOfEntry(patch, provenance.kustomization);
    const own = winners.filter((each) => each.by === "patch" && isInside(each.origin, origin));
    const component = patch.layer.isComponent ? patch.layer.directory : null;
    return { by: "patch", location: lineOfOrigin(origin), component, fields: own.map(({ field }) => field) };
  });
  const transformed = winners.filter(({ by, origin }) => by === "transformer" && origin);
  const transformers = [...groupBy(transformed, ({ origin }) => lineOfOrigin(origin))].map(
    ([location, own]): ObjectChange => ({
      by: "transformer",
      location,
      component: null,
      fields: own.map(({ field }) => field),
    }),
  );
  return [...patches, ...transformers];
}
