// The part of edit-overridden that is about what kustomize builds.

import { bodyBeforeSubstitution, type Resource } from "../../../build/declared/model.js";
import { assignments, originOf } from "../../../build/origins/assignments.js";
import { type EditedField, editedFields, keyOfField } from "../../../build/origins/edited-fields.js";
import { firstEdit, newLines, spanOfOrigin } from "../../../build/origins/locate.js";
import type { Origin } from "../../../build/origins/origin.js";
import { secretPathsInManifest } from "../../../build/secrets/manifests.js";
import { covers } from "../../../build/secrets/paths.js";
import { withCommonMetadata } from "../../../flux/kube-object.js";
import { groupBy, remember } from "../../../lib/collections.js";
import type { Span } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { type FieldPath, formatPath, type Json, leavesOf, objectAt, sameJson, valueAt } from "../../../lib/json.js";
import { resolvePlainScalar } from "../../../lib/yaml/scalars.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import type { Outcome, Override } from "./outcome.js";

const outputs = new WeakMap<Resource, Map<string, [string, Json][]>>();

/** What kustomize printed, with the labels and annotations that Flux then sets. */
function outputOf(object: Resource): Json {
  const { provenance } = object;
  const common = "built" in provenance ? objectAt(provenance.kustomization?.body, "spec", "commonMetadata") : undefined;
  return withCommonMetadata(bodyBeforeSubstitution(object), common);
}

/** The line of `commonMetadata` that sets a label or an annotation. */
function commonMetadataFor({ provenance }: Resource, [first, ...rest]: FieldPath): Origin | undefined {
  const holder = "built" in provenance && first === "metadata" ? provenance.kustomization : undefined;
  const path = ["spec", "commonMetadata", ...rest];
  return holder && valueAt(holder.body, ...path) !== undefined ? originOf(holder, path) : undefined;
}

/** The values in the output for a field. There are several if it is in a list whose items have no names. */
function outputAt(object: Resource, key: string): Json[] {
  const fields = remember(outputs, object, () => {
    const body = outputOf(object);
    const leaves = [...leavesOf(body)].map(([path, value]): [string, Json] => [keyOfField(body, path), value]);
    return groupBy(leaves, ([field]) => field);
  });
  return fields.get(key)?.map(([, value]) => value) ?? [];
}

function shows({ value, isPart }: EditedField, final: Json): boolean {
  const [written, printed] = [String(value).trim(), String(final).trim()];
  if (isPart) return printed.includes(written);
  return printed === written || (typeof value === "string" && resolvePlainScalar(value, "go") === final);
}

/** The output neither has the edited value nor differs from the base's in that field. */
function isLost(edit: EditedField): boolean {
  const { object, before, key, value } = edit;
  if (!before || typeof value === "object" || object.isEncrypted) return false;
  const finals = outputAt(object, key);
  return !finals.some((final) => shows(edit, final)) && sameJson(finals, outputAt(before, key));
}

/** The value may have gone to another field: a JSON patch counts items that later move, and `replacements` copy. */
function showsElsewhere({ base, head }: ClusterPlan, edit: EditedField): boolean {
  const { object, before, value } = edit;
  const owner = head.owners.get(object.ownerId);
  const copies = owner?.inputs?.layers.some(
    ({ content }) => content.replacements ?? content.vars ?? content.transformers,
  );
  const count = (objects: readonly Resource[] = []): number =>
    objects
      .flatMap((each) => [...leavesOf(outputOf(each))])
      .filter(([path, final]) =>
        copies ? String(final).includes(String(value)) : path.at(-1) === edit.path.at(-1) && shows(edit, final),
      ).length;
  return copies
    ? count(owner?.objects) > count(base?.owners.get(object.ownerId)?.objects)
    : count([object]) > count(before && [before]);
}

function isNewLine(base: Tree, { file, line }: Span): boolean {
  return newLines(base.files.get(file.repoPath ?? ""), file).includes(line);
}

function spanOfEdit(base: Tree, origin: Origin | undefined): Span | undefined {
  if (origin?.file.repoPath === undefined) return undefined;
  return origin.field ? spanOfOrigin(origin) : firstEdit(base.files.get(origin.file.repoPath), origin.file);
}

const NAMES = {
  manifest: "its manifest",
  generator: "a generator",
  patch: "a patch",
  transformer: "kustomize",
  commonMetadata: "commonMetadata",
};

/** Any other value may be a credential, even a number. Its release does not change, so no render would show that. */
function isHarmless({ object, path }: EditedField, final: Json): boolean {
  const key = String(path.at(-1));
  const isCount = typeof final === "number" && /replica|port$/i.test(key);
  const isPlain = typeof final === "boolean" || isCount || /^(image|tag|version|namespace)$/.test(key);
  return isPlain && !covers(secretPathsInManifest(object.body), path);
}

function overrideOf(plan: ClusterPlan, base: Tree, edit: EditedField): Override | undefined {
  if (!isLost(edit) || showsElsewhere(plan, edit)) return undefined;
  const { object, path } = edit;
  const common = commonMetadataFor(object, path);
  const [winner] = common ? [{ by: "commonMetadata" as const, origin: common }] : assignments({ object, path });
  if (!winner?.origin || winner.by === "manifest") return undefined;
  const [span, edited] = [spanOfOrigin(winner.origin), spanOfEdit(base, edit.origin())];
  const isItself = span.file === edited?.file && (!winner.origin.field || span.line === edited.line);
  // An override that comes with the edit is deliberate.
  if (isItself || isNewLine(base, span)) return undefined;
  const final = valueAt(outputOf(object), ...path);
  const action = final === undefined ? "removes it" : isHarmless(edit, final) ? `sets it to ${final}` : "replaces it";
  return { field: formatPath(path), how: `${NAMES[winner.by]} ${action}`, winner: { span, label: "overrides it" } };
}

export function outcomesInBuilds(plan: ClusterPlan, base: Tree): Outcome[] {
  return editedFields(plan).map((edit) => ({
    cluster: plan.name,
    object: edit.object,
    edited: () => spanOfEdit(base, edit.origin()),
    override: overrideOf(plan, base, edit),
  }));
}
