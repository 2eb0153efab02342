// The part of patch-matches-nothing that is about a release's post-renderers, which patch what its chart renders.
import { isUnknownText } from "../../../build/declared/model.js";
import type { Release } from "../../../build/helm/release.js";
import { renderAfresh } from "../../../build/helm/rendered-release.js";
import { templatesMention } from "../../../build/helm/rendering/helm-template.js";
import { render } from "../../../build/helm/rendering/render.js";
import { describeTarget, namesOneObject, targetSelects } from "../../../build/kustomize/patch-target.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, type KubeObject, toKubeObject } from "../../../flux/kube-object.js";
import { type FieldPath, type JsonObject, listAt, objectAt, stringAt } from "../../../lib/json.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";

interface PatchTarget {
  readonly target: JsonObject;
  /** The target's path in the HelmRelease. */
  readonly path: FieldPath;
}

function targetsOf({ spec, object }: Release): PatchTarget[] {
  return listAt(spec, "postRenderers").flatMap((renderer, position) =>
    listAt(renderer, "kustomize", "patches").flatMap((patch, index) => {
      const target = objectAt(patch, "target");
      const path = ["spec", "postRenderers", position, "kustomize", "patches", index, "target"];
      return target && namesOneObject(target) && !isUnknownText(object, JSON.stringify(target)) ? { target, path } : [];
    }),
  );
}

function noMatch({ object }: Release, { target, path }: PatchTarget, ofItsKind: readonly KubeObject[]): ProblemDetails {
  const names = ofItsKind.map(({ name }) => name);
  let help = names.length > 0 ? `the chart renders ${listOf(names)}` : "correct the target, or remove the patch";
  if (target.namespace && names.includes(String(target.name)))
    help = "leave the namespace out: a target matches only a namespace that the template sets";
  return {
    subject: object,
    detail: describeTarget(target),
    message: `the post-renderer patch for ${describeTarget(target)} matches nothing that ${describeObject(object)} renders`,
    help,
    locations: [{ object, path: [...path, "name"], label: "matches nothing" }],
  };
}

export async function unmatchedPostRendererPatches(workspace: Workspace, release: Release): Promise<ProblemDetails[]> {
  const targets = targetsOf(release);
  if (targets.length === 0) return [];
  const { render: patched, skips } = await renderAfresh(workspace, release);
  if (!patched?.objects || skips.length > 0) return [];
  // A patch may delete or rename what it matches, or match what an earlier one renamed.
  const plain = await render(workspace, { ...patched.request, postRenderSpec: {} });
  const objects = [...(plain.objects ?? []), ...patched.objects].map(({ body }) => toKubeObject(body));
  const mayRenderMore = templatesMention(patched.request.chart, /\.Capabilities/);
  return targets.flatMap((patch) => {
    if (objects.some((object) => targetSelects(patch.target, object))) return [];
    const kind = stringAt(patch.target, "kind");
    const ofItsKind = patched.objects.filter((object) => object.kind === kind);
    return ofItsKind.length === 0 && mayRenderMore ? [] : noMatch(release, patch, ofItsKind);
  });
}
