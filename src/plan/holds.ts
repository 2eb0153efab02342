import { isSuspended } from "../build/declared/markers.js";
import { lineageOf, type Owner, type Resource, type Source } from "../build/declared/model.js";
import { objectKey, refFrom } from "../build/declared/resource-index.js";
import type { ClusterPair } from "../build/fleet.js";
import { describeObject } from "../flux/kube-object.js";
import { listAt, stringAt } from "../lib/json.js";
import { describeRef } from "../load/sources/git-ref.js";
import { type LateSuspension, lateOwnerSuspension, lateSourceSuspension } from "./late-suspensions.js";

/** Why an edit waits. */
export interface Hold {
  readonly kind: "suspended" | "pinned";
  /** The object that is suspended, or the source that follows something else. */
  readonly by: Resource | undefined;
  readonly reason: string;
  /** It was in place before the change, so the author may not know of it. */
  readonly isStanding: boolean;
}

export function suspensionOf({ base }: ClusterPair, object: Resource | undefined): Hold | undefined {
  if (!object || !isSuspended(object)) return undefined;
  return {
    kind: "suspended",
    by: object,
    reason: `${describeObject(object)} is suspended`,
    isStanding: isSuspended(base?.index.get(object.key)),
  };
}

export function sourceSuspension(pair: ClusterPair, source: Source | undefined): Hold | undefined {
  return lateSourceSuspension(pair, source) ? undefined : suspensionOf(pair, source?.chain.find(isSuspended));
}

export function pinOf(source: Source): Hold {
  return {
    kind: "pinned",
    by: source.object,
    reason: `${describeObject(source.ref)} follows ${source.follows}`,
    isStanding: true,
  };
}

/** Holds a whole cluster that follows another branch than the one that the change lands on. */
export function branchHold({ head }: ClusterPair, targetBranch: string | undefined): Hold | undefined {
  const follows = head.sources.rootFollows;
  if (targetBranch === undefined || follows?.type !== "branch" || follows.value === targetBranch) return undefined;
  const by = [...head.owners.values()][0]?.source?.object;
  return {
    kind: "pinned",
    by,
    reason: `the cluster follows ${describeRef(follows)}, and the change lands on ${targetBranch}`,
    isStanding: true,
  };
}

/** The applier, and those of its ancestors through which an edit to its own spec has to pass. */
export function gatekeepersOf({ base, head }: ClusterPair, id: string): Owner[] {
  const lineage = lineageOf(head, id);
  const firstUnedited = lineage.findIndex(
    (owner) => base?.owners.has(owner.id) && base.owners.get(owner.id)?.manifest?.hash === owner.manifest?.hash,
  );
  return firstUnedited < 0 ? lineage : lineage.slice(0, firstUnedited + 1);
}

/** A Kustomization waits until each dependency on its own source has applied the new revision. */
function dependencyHold(pair: ClusterPair, owner: Owner, seen = new Set<string>()): Hold | undefined {
  const { source } = owner;
  if (owner.kind !== "Kustomization" || source?.relation !== "delivers" || seen.has(owner.id)) return undefined;
  seen.add(owner.id);
  for (const entry of listAt(owner.spec, "dependsOn").filter((each) => !stringAt(each, "readyExpr"))) {
    const dependency = pair.head.owners.get(objectKey(refFrom(owner, entry, "Kustomization")));
    if (!dependency?.source || objectKey(dependency.source.ref) !== objectKey(source.ref)) continue;
    const own = suspensionOf(pair, dependency.manifest);
    if (own?.isStanding) return { ...own, reason: `${own.reason}, which also stalls what depends on it` };
    const further = dependencyHold(pair, dependency, seen);
    if (further) return further;
  }
  return undefined;
}

/** What keeps an applier from applying the change. */
export function ownerHold(pair: ClusterPair, id: string): Hold | undefined {
  for (const owner of gatekeepersOf(pair, id)) {
    const own = lateOwnerSuspension(pair, owner) ? undefined : suspensionOf(pair, owner.manifest);
    const hold = own ?? sourceSuspension(pair, owner.source) ?? dependencyHold(pair, owner);
    if (hold) return hold;
  }
  return undefined;
}

/** A suspension that would keep an applier from applying the change, had it been merged earlier. */
export function lateSuspensionOn(pair: ClusterPair, id: string): LateSuspension | undefined {
  const late = gatekeepersOf(pair, id)
    .flatMap((owner) => [lateOwnerSuspension(pair, owner), lateSourceSuspension(pair, owner.source)])
    .filter((each) => each !== undefined);
  return late.find(({ isRace }) => isRace) ?? late[0];
}
