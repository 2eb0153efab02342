// The part of edit-overridden that is about values whose effect on the chart's output a post-renderer undoes.

import type { Render } from "../../../build/helm/rendering/render.js";
import { render } from "../../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../../build/helm/rendering/rendered.js";
import { targetSelects } from "../../../build/kustomize/patch-target.js";
import { imageName } from "../../../build/origins/images.js";
import { spanOf } from "../../../build/origins/locate.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, toKubeObject } from "../../../flux/kube-object.js";
import {
  differingPaths,
  type FieldPath,
  formatPath,
  type Json,
  leavesOf,
  listAt,
  objectAt,
  sameJson,
  stringAt,
  valueAt,
} from "../../../lib/json.js";
import { changedPairs } from "../../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import { newValuesOf } from "../../shared/new-values.js";
import type { Outcome, Override } from "./outcome.js";

interface ChangedField {
  readonly object: RenderedResource;
  readonly path: FieldPath;
  readonly value: Json | undefined;
}

function changedFields(before: Render, after: Render): ChangedField[] {
  return changedPairs({ before, after }).flatMap((pair) => {
    const object = pair.after ?? pair.before;
    if (!object) return [];
    return differingPaths(pair.before?.body, pair.after?.body).map((path) => ({
      object,
      path,
      value: valueAt(pair.after?.body, ...path),
    }));
  });
}

/** The last entry of the post-renderers that writes a field. */
function writerOf(renderers: readonly Json[], { object, path, value }: ChangedField): FieldPath | undefined {
  const field = String(path.findLast((step) => typeof step === "string"));
  const writes = (list: string, entry: Json): boolean => {
    if (list === "images") return field === "image" && stringAt(entry, "name") === imageName(String(value));
    const target = objectAt(entry, "target");
    return (
      (!target || targetSelects(target, toKubeObject(object.body))) && (stringAt(entry, "patch") ?? "").includes(field)
    );
  };
  return renderers
    .flatMap((renderer, position) =>
      ["patches", "images"].flatMap((list) =>
        listAt(renderer, "kustomize", list).flatMap((entry, index) =>
          writes(list, entry) ? [["spec", "postRenderers", position, "kustomize", list, index]] : [],
        ),
      ),
    )
    .at(-1);
}

export function hasStandingPostRenderers({ base, head }: ReleasePlan): boolean {
  return listAt(head?.spec, "postRenderers").length > 0 && sameJson(base?.spec.postRenderers, head?.spec.postRenderers);
}

/** Helm's output is cached, so leaving the post-renderers out runs nothing. */
async function withoutPostRenderers(workspace: Workspace, { request }: Render): Promise<Render> {
  return render(workspace, { ...request, postRenderSpec: {} });
}

export async function outcomesInPostRenderers(
  workspace: Workspace,
  cluster: string,
  plan: ReleasePlan,
): Promise<Outcome[]> {
  const { object, head, ships, replaces } = plan;
  const edits = newValuesOf(plan);
  const [before, after] = [replaces?.render, ships?.render];
  let visible: ChangedField[] = [];
  let undone: ChangedField[] = [];
  if (edits.length > 0 && hasStandingPostRenderers(plan) && before?.objects && after?.objects) {
    const [old, now] = await Promise.all([
      withoutPostRenderers(workspace, before),
      withoutPostRenderers(workspace, after),
    ]);
    visible = changedFields(before, after);
    const isVisible = (field: ChangedField): boolean =>
      visible.some(({ object: { key }, path }) => key === field.object.key && path.at(-1) === field.path.at(-1));
    undone = changedFields(old, now).filter((field) => !isVisible(field));
  }
  const overrideOf = (path: FieldPath, value: Json): Override | undefined => {
    const holdsIt = (field: ChangedField): boolean =>
      [...leavesOf(field.value ?? null)].some(([, leaf]) => String(leaf).includes(String(value)));
    const field = visible.length === 0 && edits.length === 1 ? undone[0] : undone.find(holdsIt);
    const writer = field && !visible.some(holdsIt) && writerOf(listAt(head?.spec, "postRenderers"), field);
    if (!field || !writer) return undefined;
    const how = `a post-renderer replaces ${formatPath(field.path)} of ${describeObject(field.object)}`;
    return { field: `the value ${formatPath(path)}`, how, winner: { object, path: writer, label: "overrides it" } };
  };
  return edits.map(({ path, value, location }) => ({
    cluster,
    object,
    edited: () => spanOf(location("")),
    override: overrideOf(path, value),
  }));
}
