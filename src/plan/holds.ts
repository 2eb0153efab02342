import type { ClusterPair } from "../cluster/fleet.js";
import { isSuspended } from "../cluster/markers.js";
import { type AppliedObject, type Applier, lineageOf, type Source } from "../cluster/model.js";
import { objectKey, refFrom } from "../cluster/object-index.js";
import { listAt, stringAt } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import { describeRef } from "../sources/git-ref.js";
import { type LateSuspension, lateApplierSuspension, lateSourceSuspension } from "./late-suspensions.js";

/** Why an edit waits. */
export interface Hold {
  readonly kind: "suspended" | "pinned";
  /** The object that is suspended, or the source that follows something else. */
  readonly by: AppliedObject | undefined;
  readonly reason: string;
  /** It was in place before the change, so the author may not know of it. */
  readonly isStanding: boolean;
}

export function suspensionOf({ base }: ClusterPair, object: AppliedObject | undefined): Hold | undefined {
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
  const by = [...head.appliers.values()][0]?.source?.object;
  return {
    kind: "pinned",
    by,
    reason: `the cluster follows ${describeRef(follows)}, and the change lands on ${targetBranch}`,
    isStanding: true,
  };
}

/** The applier, and those of its ancestors through which an edit to its own spec has to pass. */
export function gatekeepersOf({ base, head }: ClusterPair, id: string): Applier[] {
  const lineage = lineageOf(head, id);
  const firstUnedited = lineage.findIndex(
    (applier) =>
      base?.appliers.has(applier.id) && base.appliers.get(applier.id)?.manifest?.digest === applier.manifest?.digest,
  );
  return firstUnedited < 0 ? lineage : lineage.slice(0, firstUnedited + 1);
}

/** A Kustomization waits until each dependency on its own source has applied the new revision. */
function dependencyHold(pair: ClusterPair, applier: Applier, seen = new Set<string>()): Hold | undefined {
  const { source } = applier;
  if (applier.kind !== "Kustomization" || source?.relation !== "delivers" || seen.has(applier.id)) return undefined;
  seen.add(applier.id);
  for (const entry of listAt(applier.spec, "dependsOn").filter((each) => !stringAt(each, "readyExpr"))) {
    const dependency = pair.head.appliers.get(objectKey(refFrom(applier, entry, "Kustomization")));
    if (!dependency?.source || objectKey(dependency.source.ref) !== objectKey(source.ref)) continue;
    const own = suspensionOf(pair, dependency.manifest);
    if (own?.isStanding) return { ...own, reason: `${own.reason}, which also stalls what depends on it` };
    const further = dependencyHold(pair, dependency, seen);
    if (further) return further;
  }
  return undefined;
}

/** What keeps an applier from applying the change. */
export function applierHold(pair: ClusterPair, id: string): Hold | undefined {
  for (const applier of gatekeepersOf(pair, id)) {
    const own = lateApplierSuspension(pair, applier) ? undefined : suspensionOf(pair, applier.manifest);
    const hold = own ?? sourceSuspension(pair, applier.source) ?? dependencyHold(pair, applier);
    if (hold) return hold;
  }
  return undefined;
}

/** A suspension that would keep an applier from applying the change, had it been merged earlier. */
export function lateSuspensionOn(pair: ClusterPair, id: string): LateSuspension | undefined {
  const late = gatekeepersOf(pair, id)
    .flatMap((applier) => [lateApplierSuspension(pair, applier), lateSourceSuspension(pair, applier.source)])
    .filter((each) => each !== undefined);
  return late.find(({ isRace }) => isRace) ?? late[0];
}
