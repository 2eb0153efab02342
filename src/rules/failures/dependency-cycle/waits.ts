// What each Kustomization and HelmRelease waits for before it can apply or become ready.

import type { ProblemLocation } from "../../../build/declared/locations.js";
import { type Declared, type Owner, ownerDefinedBy, type Resource } from "../../../build/declared/model.js";
import { objectKey, refFrom } from "../../../build/declared/resource-index.js";
import { describeObject, isFluxKustomization, isHelmRelease } from "../../../flux/kube-object.js";
import { type FieldPath, listAt, objectAt, stringAt } from "../../../lib/json.js";
import type { Subject } from "../../../plan/problem.js";

/** A Kustomization, ResourceSet or HelmRelease. A root Kustomization may have no manifest. */
export interface Waiter extends Subject {
  readonly key: string;
}

/** `from` cannot be ready before `to` is, or before `to` has applied its objects. */
export interface Wait {
  readonly from: Waiter;
  readonly to: string;
  readonly until: "ready" | "applied";
  readonly kind: "dependency" | "health" | "creation" | "source" | "prerequisite";
  /** The object that has the field at `at`. */
  readonly object: Resource;
  readonly at: ProblemLocation;
  /** For a source or a prerequisite, what is missing: "the CRD of Queue shop/orders". */
  readonly needs?: string;
  readonly fluxSays?: string;
}

export function canDepend(object: Resource): boolean {
  return isFluxKustomization(object) || isHelmRelease(object);
}

function waitAt(object: Resource, path: FieldPath, label: string): Pick<Wait, "from" | "object" | "at"> {
  return { from: object, object, at: { object, path, label } };
}

function dependenciesOf(object: Resource): Wait[] {
  return listAt(object.body, "spec", "dependsOn").flatMap((entry, index): Wait | [] => {
    // A readyExpr can accept a dependency that is not ready.
    if (stringAt(entry, "readyExpr")) return [];
    const to = objectKey(refFrom(object, entry, object.kind));
    const wait = waitAt(object, ["spec", "dependsOn", index, "name"], "waits for this");
    return { ...wait, to, until: "ready", kind: "dependency" };
  });
}

function healthWaits({ manifest, spec, objects, destination }: Owner): Wait[] {
  if (!manifest || !isFluxKustomization(manifest)) return [];
  const waitFor = (to: string, ...path: FieldPath): Wait => ({
    ...waitAt(manifest, ["spec", ...path], "waits for what it applies"),
    to,
    until: "ready",
    kind: "health",
  });
  if (spec.wait === true)
    return objects
      .filter((each) => canDepend(each) && each.key !== manifest.key)
      .map(({ key }) => waitFor(key, "wait"));
  return listAt(spec, "healthChecks").map((check, index) =>
    waitFor(objectKey(refFrom({ ...manifest, target: destination }, check)), "healthChecks", index, "name"),
  );
}

function sourceWaits({ index, sources }: Declared, object: Resource, isCreated: (object: Resource) => boolean): Wait[] {
  return [["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"]].flatMap((path): Wait | [] => {
    const reference = objectAt(object.body, "spec", ...path);
    const source = reference && index.find(refFrom(object, reference));
    if (!source || !isCreated(source) || sources.isRootSource(source)) return [];
    // Several owners may apply one source, and any of them will do.
    if ((index.byKey.get(source.key)?.length ?? 0) > 1) return [];
    const wait = waitAt(object, ["spec", ...path, "name"], "needs this source");
    return { ...wait, to: source.ownerId, until: "applied", kind: "source", needs: describeObject(source) };
  });
}

/** An owner goes by its id, which for the root differs from the key of its manifest. */
export function waiterKey(declared: Declared, key: string): string {
  return ownerDefinedBy(declared, key)?.id ?? key;
}

/** `isCreated` is true for the objects that the cluster does not have yet. */
export function waitsOf(declared: Declared, key: string, isCreated: (object: Resource) => boolean): Wait[] {
  const owner = declared.owners.get(key);
  const object = declared.index.get(owner?.manifest?.key ?? key);
  if (!object || (!owner && !canDepend(object))) return [];
  const isRoot = owner !== undefined && owner.parentId === undefined;
  const creation = waitAt(object, ["metadata", "name"], "is not created until its parent applies");
  const waits: Wait[] = [
    ...(canDepend(object) ? [...dependenciesOf(object), ...sourceWaits(declared, object, isCreated)] : []),
    ...(owner ? healthWaits(owner) : []),
    ...(isCreated(object) && !isRoot && object.ownerId !== key
      ? [{ ...creation, to: object.ownerId, until: "applied", kind: "creation" } as const]
      : []),
  ];
  return waits.map((wait) => ({ ...wait, from: { ...wait.from, key }, to: waiterKey(declared, wait.to) }));
}
