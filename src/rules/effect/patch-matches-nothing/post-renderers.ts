// The part of patch-matches-nothing that is about a release's post-renderers, which patch what its chart renders.
import { isUnknownText } from "../../../build/declared/model.js";
import type { Release } from "../../../build/helm/release.js";
import { renderAfresh } from "../../../build/helm/rendered-release.js";
import { templatesMention } from "../../../build/helm/rendering/helm-template.js";
import { postRendersHooks, render } from "../../../build/helm/rendering/render.js";
import { describeTarget, namesOneObject, targetSelects } from "../../../build/kustomize/patch-target.js";
import { imageName } from "../../../build/origins/images.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, type KubeObject, toKubeObject } from "../../../flux/kube-object.js";
import { type FieldPath, type JsonObject, listAt, objectAt, stringAt } from "../../../lib/json.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import { imageNamesIn, isPlainImageName } from "./images.js";
import { nearMiss } from "./near-misses.js";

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
      return target && !isUnknownText(object, JSON.stringify(target)) ? { target, path } : [];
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

const HOOK_HELP =
  "that object is a Helm hook, and this Flux does not pass hooks to post-renderers: change it through the chart's values";

interface ImageTarget {
  readonly name: string;
  readonly path: FieldPath;
}

function imagesOf({ spec }: Release): ImageTarget[] {
  return listAt(spec, "postRenderers").flatMap((renderer, position) =>
    listAt(renderer, "kustomize", "images").flatMap((entry, index) => {
      const name = stringAt(entry, "name") ?? "";
      return isPlainImageName(name)
        ? { name, path: ["spec", "postRenderers", position, "kustomize", "images", index, "name"] }
        : [];
    }),
  );
}

function noImage(
  { object }: Release,
  { name, path }: ImageTarget,
  used: readonly string[],
  isInHook: boolean,
): ProblemDetails {
  return {
    subject: object,
    detail: `image ${name}`,
    message: `the post-renderer's images entry for ${name} matches nothing that ${describeObject(object)} renders`,
    help: isInHook ? HOOK_HELP : used.length > 0 ? `the chart uses ${listOf(used)}` : "remove the entry",
    locations: [{ object, path, label: "matches nothing" }],
  };
}

export async function unmatchedPostRendererPatches(workspace: Workspace, release: Release): Promise<ProblemDetails[]> {
  const [targets, images] = [targetsOf(release), imagesOf(release)];
  if (targets.length + images.length === 0) return [];
  const { render: patched, skips } = await renderAfresh(workspace, release);
  if (!patched?.objects || skips.length > 0) return [];
  // A patch may delete or rename what it matches, or match what an earlier one renamed.
  const plain = await render(workspace, { ...patched.request, postRenderSpec: {} });
  const all = [...(plain.objects ?? []), ...patched.objects];
  const having = (...roles: string[]): KubeObject[] =>
    all.flatMap(({ role, body }) => (roles.includes(role) ? toKubeObject(body) : []));
  const [objects, hooks] = postRendersHooks(release)
    ? [having("resource", "hook"), []]
    : [having("resource"), having("hook")];
  const mayRenderMore = templatesMention(patched.request.chart, /\.Capabilities/);
  const ofPatches = targets.flatMap((patch) => {
    const { target } = patch;
    if (objects.some((object) => targetSelects(target, object))) return [];
    const ofItsKind = patched.objects.filter(({ kind }) => kind === target.kind);
    const help = hooks.some((hook) => targetSelects(target, hook)) ? HOOK_HELP : nearMiss(target, objects);
    if (help) return { ...noMatch(release, patch, ofItsKind), help };
    return !namesOneObject(target) || (ofItsKind.length === 0 && mayRenderMore)
      ? []
      : noMatch(release, patch, ofItsKind);
  });
  const [used = [], inHooks = []] = [objects, hooks].map((each) => imageNamesIn(each.map(({ body }) => body)));
  const unused = images.filter(({ name }) => !used.includes(imageName(name)));
  return [...ofPatches, ...unused.map((image) => noImage(release, image, used, inHooks.includes(image.name)))];
}
