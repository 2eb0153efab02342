import { isProtectedFromPruning } from "../../build/declared/markers.js";
import { type Declared, isUnknownText, type Resource } from "../../build/declared/model.js";
import { isCrd, qualifiedName } from "../../flux/kube-object.js";
import { unique } from "../../lib/collections.js";
import type { InterimBuild } from "../interim-builds.js";
import { isNamespace, objectsInside } from "./containment.js";
import { fateOnDeletionOf } from "./pruning.js";

const BUILT_IN_NAMESPACES = ["default", "kube-system", "kube-public", "kube-node-lease"];
const GENERATED_SUFFIX = /-[245-9bcdfghkmt]{10}$/;

/** Whether Flux applies the build. It fails on a namespace that does not exist, so each must be known to exist. */
export function isApplied(base: Declared, { old, built, failure }: InterimBuild): boolean {
  const exists = (name: string): boolean =>
    BUILT_IN_NAMESPACES.includes(name) ||
    name === old.namespace ||
    old.objects.some(({ namespace }) => namespace === name) ||
    built.objects.some((object) => isNamespace(object) && object.name === name) ||
    base.index.find({ target: built.destination, kind: "Namespace", namespace: null, name }) !== undefined;
  return !failure && unique(built.objects.flatMap(({ namespace }) => namespace ?? [])).every(exists);
}

/** Whether the build has an object under a name that is unknown, or that differs only in a generator's hash. */
function mayStandFor(other: Resource, object: Resource): boolean {
  if (other.kind !== object.kind) return false;
  const [a, b] = [other, object].map((each) => qualifiedName(each).replace(GENERATED_SUFFIX, ""));
  return a === b || isUnknownText(other, qualifiedName(other));
}

/** The running objects that an interim build prunes. */
export function prunedIn(base: Declared, build: InterimBuild): Resource[] {
  const { old, built } = build;
  if (built.spec.prune !== true || built.destination !== old.destination) return [];
  const kept = new Set(built.objects.map(({ key }) => key));
  const pruned = old.objects.filter(
    (object) =>
      !kept.has(object.key) &&
      !isProtectedFromPruning(object, old) &&
      !built.objects.some((other) => mayStandFor(other, object)) &&
      // Flux skips an object that another Kustomization has applied more recently.
      base.index.byKey.get(object.key)?.length === 1,
  );
  return pruned.length > 0 && isApplied(base, build) ? pruned : [];
}

/** The objects, and all that goes with them: what a Kustomization applies, and what is in a Namespace or of a CRD. */
function withDependents(base: Declared, objects: readonly Resource[]): Resource[] {
  const reached = new Map(objects.map((object) => [object.key, object]));
  for (const object of reached.values()) {
    const owner = base.owners.get(object.key);
    const applied = owner && fateOnDeletionOf(owner).is === "deleted" ? owner.objects : [];
    const inside = isNamespace(object) || isCrd(object) ? objectsInside(base, object) : [];
    for (const each of [...applied.filter((each) => owner && !isProtectedFromPruning(each, owner)), ...inside])
      if (!reached.has(each.key)) reached.set(each.key, each);
  }
  return [...reached.values()];
}

/** The objects that an interim build deletes, and that the new spec then brings back. */
export function recreatedIn(base: Declared, build: InterimBuild): Resource[] {
  const wanted = new Set(build.now.objects.map(({ key }) => key));
  const pruned = build.isStuck ? [] : prunedIn(base, build).filter(({ key }) => wanted.has(key));
  return withDependents(base, pruned);
}

/** The objects that only an interim build creates, and that nothing prunes afterwards. */
export function leftBehindBy(base: Declared, head: Declared, build: InterimBuild): Resource[] {
  const { built, now } = build;
  const strays = built.objects.filter(
    (object) =>
      (now.spec.prune === false || isProtectedFromPruning(object, now)) &&
      !base.index.get(object.key) &&
      !head.index.get(object.key),
  );
  return strays.length > 0 && !build.isStuck && isApplied(base, build) ? strays : [];
}
