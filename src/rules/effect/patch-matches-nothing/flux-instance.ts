// The part of patch-matches-nothing that is about the patches that Flux Operator applies to Flux's own objects.

import { isUnknownText, type Resource } from "../../../build/declared/model.js";
import { describeTarget } from "../../../build/kustomize/patch-target.js";
import { describeObject, isHelmRelease } from "../../../flux/kube-object.js";
import { matchesWhole } from "../../../flux/tables/built-in-kinds.js";
import { controllerNames } from "../../../flux/versions/detection/controllers.js";
import { DEFAULT_COMPONENTS } from "../../../flux/versions/detection/evidence.js";
import { type FieldPath, type JsonObject, listAt, objectAt, stringAt, stringsAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";

/** Where an object has the spec of a FluxInstance: as its own, or as values of the flux-instance chart. */
function specPathOf(object: Resource): FieldPath | undefined {
  if (object.kind === "FluxInstance" && object.group === "fluxcd.controlplane.io") return ["spec"];
  const isChart = isHelmRelease(object) && objectAt(object.body, "spec", "values", "instance", "kustomize");
  return isChart ? ["spec", "values", "instance"] : undefined;
}

/** The names of the objects of a kind that the operator makes. Undefined for a kind for which they are not known. */
function namesOf(kind: string | undefined, object: Resource, spec: JsonObject): readonly string[] | undefined {
  // Other values may add components, or rename the source.
  const isWhole = listAt(object.body, "spec", "valuesFrom").length === 0;
  if (kind === "Deployment") {
    const listed = stringsAt(spec, "components");
    if (spec.sharding) return undefined;
    return !isWhole || isUnknownText(object, JSON.stringify(spec.components ?? ""))
      ? controllerNames()
      : listed.length > 0
        ? listed
        : DEFAULT_COMPONENTS;
  }
  const isSync = kind === "Kustomization" || kind === (stringAt(spec, "sync", "kind") ?? "GitRepository");
  const name = stringAt(spec, "sync", "name") ?? object.namespace ?? "";
  return isSync && isWhole && spec.sync && !isUnknownText(object, name) ? [name, "flux-system"] : undefined;
}

export function unmatchedInstancePatches(object: Resource): ProblemDetails[] {
  const at = specPathOf(object);
  const spec = at && objectAt(object.body, ...at);
  if (!at || !spec) return [];
  return listAt(spec, "kustomize", "patches").flatMap((patch, index) => {
    const target = objectAt(patch, "target") ?? {};
    const [pattern, names] = [stringAt(target, "name"), namesOf(stringAt(target, "kind"), object, spec)];
    if (!pattern || !names || isUnknownText(object, pattern)) return [];
    const choices = /^\(?[\w|-]+\)?$/.test(pattern) ? pattern.replace(/[()]/g, "").split("|") : [];
    // A list of controllers may well name some that are not installed, but not one that does not exist.
    const misspelt = choices.find(
      (choice) => !controllerNames().includes(choice) && !names.includes(choice) && nearest(choice, names),
    );
    if (!misspelt && names.some((name) => matchesWhole(pattern, name))) return [];
    const named = describeTarget({ ...target, name: misspelt ?? pattern });
    return {
      subject: object,
      detail: named,
      message: `the patch for ${named} matches nothing that ${describeObject(object)} installs`,
      help: misspelt ? `did you mean ${nearest(misspelt, names)}?` : `it installs ${listOf([...new Set(names)], 6)}`,
      locations: [{ object, path: [...at, "kustomize", "patches", index, "target", "name"], label: "matches nothing" }],
    };
  });
}
