import { isSuspended } from "../build/declared/markers.js";
import { lineageOf, type Owner, type Resource, type Source } from "../build/declared/model.js";
import { objectKey, refFrom } from "../build/declared/resource-index.js";
import type { ClusterPair } from "../build/fleet.js";
import { describeObject } from "../flux/kube-object.js";
import { groupBy, remember } from "../lib/collections.js";
import { type FieldPath, listAt, stringAt, valueAt } from "../lib/json.js";
import type { UnknownCode } from "../lib/unknown.js";
import { describeRef } from "../load/sources/git-ref.js";
import { type LateSuspension, lateOwnerSuspension, lateSourceSuspension } from "./late-suspensions.js";
import type { Problem } from "./problem.js";

/** Why an edit in Git does not reach the cluster, or may not. */
export type BlockedBy = {
  readonly reason: string;
  /** The object that is suspended, or the source that follows another ref. */
  readonly by?: Resource;
  /** It was in place before the change, so the author may not know of it. */
  readonly isStanding?: boolean;
} & (
  | { readonly kind: "suspended" | "pinned"; readonly code?: undefined }
  | { readonly kind: "failing" | "unknown"; readonly code: UnknownCode }
);

export function blockedByUnknown(code: UnknownCode, reason: string): BlockedBy {
  return { kind: "unknown", code, reason };
}

/** `flux suspend` stays in force for as long as Git says nothing about the field. */
function isSuspendedByHand({ base, head }: ClusterPair, object: Resource): boolean {
  if (object.target !== "" || !head.facts.live?.statusOf(object)?.isSuspended) return false;
  return valueAt(object.body, "spec", "suspend") === undefined && !isSuspended(base?.index.get(object.key));
}

export function suspensionOf(pair: ClusterPair, object: Resource | undefined): BlockedBy | undefined {
  const { base } = pair;
  if (object && isSuspendedByHand(pair, object))
    return {
      kind: "suspended",
      by: object,
      reason: `${describeObject(object)} is suspended in the cluster`,
      isStanding: true,
    };
  if (!object || !isSuspended(object)) return undefined;
  const isStanding = isSuspended(base?.index.get(object.key));
  return { kind: "suspended", by: object, reason: `${describeObject(object)} is suspended`, isStanding };
}

export function sourceSuspension(pair: ClusterPair, source: Source | undefined): BlockedBy | undefined {
  return lateSourceSuspension(pair, source)
    ? undefined
    : source?.chain.map((each) => suspensionOf(pair, each)).find(Boolean);
}

export function pinOf({ object, ref, follows }: Source): BlockedBy {
  return { kind: "pinned", by: object, reason: `${describeObject(ref)} follows ${follows}`, isStanding: true };
}

/** Blocks a whole cluster that does not follow the branch that the change is merged into. */
function otherBranch({ base, head }: ClusterPair, targetBranch: string | undefined): BlockedBy | undefined {
  const follows = head.sources.rootFollows;
  if (targetBranch === undefined || !follows) return undefined;
  // A change that pins the root source still arrives, through the branch that the source follows until then.
  const isPinned = follows.type !== "branch" && base !== undefined && base.sources.rootFollows?.type !== "branch";
  if (follows.type === "branch" ? follows.value === targetBranch : !isPinned) return undefined;
  const by = [...head.owners.values()][0]?.source?.object;
  const reason = `the cluster follows ${describeRef(follows)}, and the change lands on ${targetBranch}`;
  return { kind: "pinned", by, reason, isStanding: true };
}

/** An owner, and the ancestors that have to apply an edit to its spec before it takes effect. */
function ownersOnPathTo({ base, head }: ClusterPair, id: string): Owner[] {
  const lineage = lineageOf(head, id);
  const firstUnedited = lineage.findIndex(
    (owner) => base?.owners.has(owner.id) && base.owners.get(owner.id)?.manifest?.hash === owner.manifest?.hash,
  );
  return firstUnedited < 0 ? lineage : lineage.slice(0, firstUnedited + 1);
}

/** A Kustomization waits until each dependency on its own source has applied the new revision. */
function suspendedDependency(pair: ClusterPair, owner: Owner, seen = new Set<string>()): BlockedBy | undefined {
  const { source } = owner;
  if (owner.kind !== "Kustomization" || source?.relation !== "delivers" || seen.has(owner.id)) return undefined;
  seen.add(owner.id);
  for (const entry of listAt(owner.spec, "dependsOn").filter((each) => !stringAt(each, "readyExpr"))) {
    const dependency = pair.head.owners.get(objectKey(refFrom(owner, entry, "Kustomization")));
    if (!dependency?.source || objectKey(dependency.source.ref) !== objectKey(source.ref)) continue;
    const own = suspensionOf(pair, dependency.manifest);
    if (own?.isStanding)
      return { ...own, reason: `${own.reason}, which also stops the Kustomizations that depend on it` };
    const further = suspendedDependency(pair, dependency, seen);
    if (further) return further;
  }
  return undefined;
}

function suspensionOnPathTo(pair: ClusterPair, id: string): BlockedBy | undefined {
  for (const owner of ownersOnPathTo(pair, id)) {
    const own = lateOwnerSuspension(pair, owner) ? undefined : suspensionOf(pair, owner.manifest);
    const found = own ?? sourceSuspension(pair, owner.source) ?? suspendedDependency(pair, owner);
    if (found) return found;
  }
  return undefined;
}

/** A suspension that would have stopped an owner from applying the change if it had been merged earlier. */
export function lateSuspensionOn(pair: ClusterPair, id: string): LateSuspension | undefined {
  const late = ownersOnPathTo(pair, id)
    .flatMap((owner) => [lateOwnerSuspension(pair, owner), lateSourceSuspension(pair, owner.source)])
    .filter((each) => each !== undefined);
  return late.find(({ isRace }) => isRace) ?? late[0];
}

/** What stops each Kustomization and ResourceSet of one cluster from applying the change. */
export class Blockers {
  readonly ofCluster: BlockedBy | undefined;
  private readonly pair: ClusterPair;
  private readonly failing: ReadonlySet<string>;
  private readonly fatal: ReadonlyMap<string | undefined, readonly Problem[]>;
  private readonly drops: ReadonlyMap<Resource | undefined, readonly Problem[]>;
  private readonly waits = new Map<string, BlockedBy | undefined>();

  constructor(pair: ClusterPair, targetBranch: string | undefined, blocking: readonly Problem[]) {
    this.pair = pair;
    this.ofCluster = otherBranch(pair, targetBranch);
    this.failing = new Set(blocking.flatMap(({ stops }) => stops ?? []));
    this.fatal = groupBy(blocking, ({ isFatal, object }) => (isFatal ? object?.key : undefined));
    this.drops = groupBy(blocking, ({ droppedField, object }) => droppedField && object);
  }

  /** The fields that the change adds to an object, and that Flux leaves out when it applies it. */
  droppedFields(object: Resource): FieldPath[] {
    return (this.drops.get(object) ?? []).flatMap(({ droppedField }) => (droppedField ? [droppedField] : []));
  }

  /** The suspension or pinned source that an owner waits for. */
  waitOf(ownerId: string): BlockedBy | undefined {
    return this.ofCluster ?? remember(this.waits, ownerId, () => suspensionOnPathTo(this.pair, ownerId));
  }

  /** The owner, this one or an ancestor, that the change makes fail. */
  failingOwner(ownerId: string): Owner | undefined {
    const { pair, failing } = this;
    if (failing.size === 0) return undefined;
    return ownersOnPathTo(pair, ownerId).find(
      ({ id, manifest }) => failing.has(id) || failing.has(manifest?.key ?? ""),
    );
  }

  /** The first problem that keeps an object from working. */
  fatalProblem({ key }: Resource): Problem | undefined {
    return this.fatal.get(key)?.[0];
  }
}
