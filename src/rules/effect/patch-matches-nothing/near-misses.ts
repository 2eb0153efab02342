// A target that names no object may be meant to match nothing. These are the signs that it was written for something.

import { type Declared, lineageOf, type Owner } from "../../../build/declared/model.js";
import { targetSelects } from "../../../build/kustomize/patch-target.js";
import { describeObject, type KubeObject } from "../../../flux/kube-object.js";
import { isBuiltInKind } from "../../../flux/tables/built-in-kinds.js";
import { type JsonObject, objectAt, stringAt } from "../../../lib/json.js";
import { editDistance } from "../../../lib/nearest.js";

function wrongType(target: JsonObject, objects: readonly KubeObject[]): string | undefined {
  const { kind, group, ...rest } = target;
  if (typeof kind !== "string" || !/^\w+$/.test(kind)) return undefined;
  const isSlip = (other: string): boolean =>
    !isBuiltInKind(kind) && editDistance(kind.toLowerCase(), other.toLowerCase()) <= 1;
  const meant = objects.find((object) => (object.kind === kind || isSlip(object.kind)) && targetSelects(rest, object));
  if (meant && meant.kind !== kind) return `did you mean kind: ${meant.kind}?`;
  // Several projects have a Cluster or a Gateway, so only a group that is nearly right counts.
  const isNear =
    meant &&
    typeof group === "string" &&
    (editDistance(group, meant.group) <= 2 || group === meant.apiVersion || meant.group === "");
  return isNear ? `${describeObject(meant)} is in ${meant.group ? `the group ${meant.group}` : "no group"}` : undefined;
}

function wrongSelector(target: JsonObject, objects: readonly KubeObject[]): string | undefined {
  const { labelSelector, annotationSelector, ...rest } = target;
  const [field, selector] = labelSelector ? ["labels", labelSelector] : ["annotations", annotationSelector];
  const [, key, value] = /^([\w./-]+)==?([\w.-]+)$/.exec(String(selector ?? "")) ?? [];
  if (!key || !value) return undefined;
  for (const object of objects.filter((each) => targetSelects(rest, each))) {
    const has = `${describeObject(object)} has`;
    if (stringAt(object.body, "metadata", field === "labels" ? "annotations" : "labels", key) === value)
      return `${has} ${key} as ${field === "labels" ? "an annotation: use annotationSelector" : "a label: use labelSelector"}`;
    if (stringAt(object.body, "spec", "template", "metadata", field, key) === value)
      return `${has} ${key} only on its pods, and a selector looks at the object's own ${field}`;
    const withoutDigits = (text: string): string => text.replace(/\d/g, "");
    const near = Object.entries(objectAt(object.body, "metadata", field) ?? {})
      .map((pair) => pair.join("="))
      .find((pair) => value.length > 3 && editDistance(withoutDigits(pair), withoutDigits(`${key}=${value}`)) === 1);
    if (near) return `did you mean ${near}?`;
  }
  return undefined;
}

/** What the target was plainly written for among `objects`, as advice. */
export function nearMiss(target: JsonObject, objects: readonly KubeObject[]): string | undefined {
  return wrongType(target, objects) ?? wrongSelector(target, objects);
}

/** Advice for a target that selects what a child of the Kustomization applies. */
export function missInChild(declared: Declared, owner: Owner, target: JsonObject): string | undefined {
  const child = [...declared.owners.values()].find(
    (each) =>
      each !== owner &&
      lineageOf(declared, each.id).includes(owner) &&
      each.objects.some((object) => targetSelects(target, object)),
  );
  return (
    child &&
    `patches do not reach what ${describeObject(child)} applies: put the patch in that Kustomization's spec.patches, directly or with a patch from here`
  );
}
