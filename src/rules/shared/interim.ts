// What the rules that report on an interim build have in common.

import { isEditable } from "../../build/declared/editable.js";
import { type ProblemLocation, specLocation } from "../../build/declared/locations.js";
import type { Resource } from "../../build/declared/model.js";
import { describeObject } from "../../flux/kube-object.js";
import { type FieldPath, listAt, sameJson } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { differingFields, type InterimBuild } from "../../plan/interim-builds.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { FirstMerge } from "../../plan/repair.js";

/** The Kustomization whose old spec is the cause: this one, or an ancestor whose interim build gives it its spec. */
export function originOfInterim(build: InterimBuild): InterimBuild {
  return build.specFrom ? originOfInterim(build.specFrom) : build;
}

function hasOnlyNewSourceSpec({ built, now }: InterimBuild, field: string): boolean {
  return field === "sourceRef" && sameJson(built.spec.sourceRef, now.spec.sourceRef);
}

/** `Kustomization flux-system/apps builds this commit with its old path` */
export function describeInterim(build: InterimBuild): string {
  const { built, now } = originOfInterim(build);
  const fields = differingFields(built, now).map((field) => (field === "sourceRef" ? "source" : field));
  return `${describeObject(now)} builds this commit with its old ${listOf(fields)}`;
}

/** The edits to the spec that arrive late. */
export function interimLocations(interim: InterimBuild): ProblemLocation[] {
  const build = originOfInterim(interim);
  const { built, now } = build;
  const label = "takes effect only after the new files";
  return differingFields(built, now).flatMap((field) => {
    const source = hasOnlyNewSourceSpec(build, field) && now.source?.object;
    if (source) return [{ object: source, path: ["spec"], label }];
    return specLocation(now.spec[field] === undefined ? built : now, [field], label);
  });
}

/** Why the build happens at all. */
export function whyInterim(build: InterimBuild): string {
  const { old, now } = originOfInterim(build);
  if (now.parentId === undefined)
    return "the root Kustomization reads a commit before it applies its own new spec from it";
  return listAt(old.spec, "dependsOn").length > 0
    ? `dependsOn delays ${now.name}, but does not make it wait for the parent that applies its new spec`
    : `a new commit wakes ${now.name} together with its parent, so it can start before its new spec arrives`;
}

/** A first merge that sets one field of a running object, if `preflux fix` can reach its manifest. */
export function firstMerge(
  { base }: ClusterPlan,
  object: Resource | undefined,
  path: FieldPath,
  value: FirstMerge["value"],
): FirstMerge | undefined {
  return base && object && isEditable(base, object) ? { kind: "set-field", object, path, value } : undefined;
}

export const FIX_WRITES_THE_FIRST = "; preflux fix writes the first merge as a patch";

export function twoMerges(first: string, second: string, edit: FirstMerge | undefined): string {
  return `use two merges: first ${first} and let Flux apply that, then ${second}${edit ? FIX_WRITES_THE_FIRST : ""}`;
}

/**
 * The shared parts of a problem that an interim build causes by applying something. Only a suspension prevents that.
 */
export function suspendFirst(
  plan: ClusterPlan,
  build: InterimBuild,
): Pick<ProblemDetails, "help" | "firstMerge" | "locations"> {
  const { old } = originOfInterim(build);
  const locations = interimLocations(build);
  // A suspended root would never apply the commit that resumes it.
  if (old.parentId === undefined)
    return { help: twoMerges("change the spec", "change the files", undefined), locations };
  const edit = firstMerge(plan, old.manifest, ["spec", "suspend"], true);
  const help = twoMerges(`set suspend: true on ${old.name}`, "make this change and remove suspend with it", edit);
  return { help, firstMerge: edit, locations };
}
