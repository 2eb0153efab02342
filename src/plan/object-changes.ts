import type { ClusterPair } from "../cluster/fleet.js";
import { type AppliedObject, type Applier, type Cluster, isBuilt, lineageOf, originFileOf } from "../cluster/model.js";
import { objectKey, refFrom } from "../cluster/object-index.js";
import { type Json, listAt, sameJson, stringAt } from "../core/json.js";
import { isCrd, qualifiedName } from "../core/kube-object.js";
import { unfetchedEntries } from "../kustomize/remote-bases.js";
import { isFluxNamespace, isInside, isNamespace } from "./containment.js";
import { type Hold, isSuspended } from "./holds.js";
import { isLeftAlone, isNeverUpdated, isProtectedFromPruning } from "./markers.js";

export interface ObjectChange {
  readonly change: "create" | "update" | "delete" | "orphan";
  readonly before: AppliedObject | undefined;
  readonly after: AppliedObject | undefined;
  /**
   * Set when the old owner deletes an object that the head still wants: by pruning it, or by being deleted itself.
   * Whether that happens before or after the other owner applies it is a race.
   */
  readonly prunedBy?: Applier;
  /** Set on a deletion when the object's new owner is held, and so does not bring it back. */
  readonly awaited?: { readonly object: AppliedObject; readonly hold: Hold };
  /** The deleted Namespace or CRD that takes the object with it. */
  readonly cascadesFrom?: AppliedObject;
  /** For an orphan, why it stays. */
  readonly staysBecause?: string;
}

/** An edit that is in Git but does not reach the cluster, or may not. */
export interface Withheld {
  readonly before: AppliedObject | undefined;
  readonly after: AppliedObject | undefined;
  readonly why: { readonly hold: Hold } | { readonly failing: Applier } | { readonly unknown: string };
}

export interface ObjectPlan {
  readonly changes: ReadonlyMap<string, ObjectChange>;
  readonly withheld: ReadonlyMap<string, Withheld>;
}

export interface Gates {
  holdOn(applierId: string): Hold | undefined;
  /** The applier that newly fails, and so stops this one's edits. */
  failureOn(applierId: string): Applier | undefined;
}

type Fate =
  | { readonly is: "deleted" }
  | { readonly is: "orphaned"; readonly because: string }
  | { readonly is: "withheld"; readonly why: Withheld["why"] };

const DELETED: Fate = { is: "deleted" };
const orphaned = (because: string): Fate => ({ is: "orphaned", because });
const unknown = (reason: string): Fate => ({ is: "withheld", why: { unknown: reason } });
const UNSEEN_OWNER = unknown("whether it is pruned depends on a Kustomization that is not in Git");

/** One object, as each of its owners has it. */
type Copies = readonly [AppliedObject, ...AppliedObject[]];

function nameOf({ kind, name }: Pick<Applier | AppliedObject, "kind" | "name">): string {
  return `${kind} ${name}`;
}

function isSame(a: AppliedObject, b: AppliedObject): boolean {
  return a.digest === b.digest || sameJson(a.body, b.body);
}

function hasUnknownName(object: AppliedObject): boolean {
  return Object.keys(object.unknowns).some((name) => qualifiedName(object).includes(`\${${name}`));
}

/** Whether one Kustomization applies a revision only after the other has. */
export function waitsForRevisionOf(dependant: Applier, dependency: Applier): boolean {
  const [own, other] = [dependant, dependency].map(({ source }) => source && objectKey(source.ref));
  const namesIt = (entry: Json): boolean =>
    !stringAt(entry, "readyExpr") && objectKey(refFrom(dependant, entry, "Kustomization")) === objectKey(dependency);
  return own !== undefined && own === other && listAt(dependant.spec, "dependsOn").some(namesIt);
}

/** What an applier's finalizer does with the objects that it applied. */
export function fateOnDeletionOf(applier: Applier): Fate {
  if (isSuspended(applier.manifest)) return orphaned(`${nameOf(applier)} is suspended when it is deleted`);
  const policy = stringAt(applier.spec, "deletionPolicy") ?? "MirrorPrune";
  if (policy === "Orphan") return orphaned(`${nameOf(applier)} has deletionPolicy: Orphan`);
  const deletes = policy !== "MirrorPrune" || applier.spec.prune === true;
  return deletes ? DELETED : orphaned(`${nameOf(applier)} does not prune`);
}

/** What happens to each object that the change adds, edits or drops, with pruning as kustomize-controller does it. */
export class ObjectPlanner {
  private readonly base: Cluster | undefined;
  private readonly head: Cluster;
  private readonly gates: Gates;
  private readonly changes = new Map<string, ObjectChange>();
  private readonly withheld = new Map<string, Withheld>();

  constructor({ base, head }: ClusterPair, gates: Gates) {
    this.base = base;
    this.head = head;
    this.gates = gates;
  }

  plan(): ObjectPlan {
    if (this.base !== this.head) {
      for (const [key, wanted] of this.head.index.byKey) this.planWanted(key, wanted);
      for (const [key, copies] of this.base?.index.byKey ?? [])
        if (!this.head.index.byKey.has(key)) this.planDropped(key, copies);
      this.cascade();
    }
    return { changes: this.changes, withheld: this.withheld };
  }

  private planWanted(key: string, wanted: Copies): void {
    const copies: readonly AppliedObject[] = this.base?.index.byKey.get(key) ?? [];
    const formerOf = ({ applierId }: AppliedObject): AppliedObject | undefined =>
      copies.find((copy) => copy.applierId === applierId);
    const edited = wanted.find((object) => !copies.some((copy) => isSame(copy, object)));
    const leavers = copies.filter((copy) => !wanted.some(({ applierId }) => applierId === copy.applierId));
    if (!edited && leavers.length === 0) return;

    const after = edited ?? wanted.find((object) => !formerOf(object)) ?? wanted[0];
    const before = formerOf(after) ?? leavers[0] ?? copies[0];
    const areOwnersUnseen =
      this.head.appliers.get(after.applierId)?.isUnseen && this.base?.appliers.get(before?.applierId ?? "")?.isUnseen;
    const isNotApplied = before && leavers.length === 0 ? isNeverUpdated(after) : isLeftAlone(after);
    if ((!edited && areOwnersUnseen) || isNotApplied) return;

    const hold = this.gates.holdOn(after.applierId);
    const blindness = before ? undefined : this.blindnessAtBase(after);
    const why = hold ? { hold } : blindness ? { unknown: blindness } : undefined;
    const pruned = leavers.find((leaver) => this.fateOf(leaver).is === "deleted");
    const pruner = pruned && this.base?.appliers.get(pruned.applierId);
    if (hold && pruner && !formerOf(after)) {
      const awaited = { object: after, hold };
      this.changes.set(key, { change: "delete", before: pruned, after: undefined, prunedBy: pruner, awaited });
    } else if (why) this.withheld.set(key, { before, after, why });
    else {
      const prunedBy = pruner && !this.alwaysRunsAfter(pruner, after.applierId) ? pruner : undefined;
      this.changes.set(key, { change: before ? "update" : "create", before, after, prunedBy });
    }
  }

  /** A dependant waits until its dependency has applied the revision, by when that has taken the object over. */
  private alwaysRunsAfter(old: Applier, id: string): boolean {
    const [now, first] = [this.head.appliers.get(old.id), this.head.appliers.get(id)];
    if (!now || !first || first.manifest?.digest !== this.base?.appliers.get(id)?.manifest?.digest) return false;
    return waitsForRevisionOf(old, first) && waitsForRevisionOf(now, first);
  }

  /** Why an object that the base seems to lack may have been there all along. */
  private blindnessAtBase(object: AppliedObject): string | undefined {
    const file = originFileOf(object);
    if (file?.repoPath !== undefined && !this.base?.side.tree.files.has(file.repoPath)) return undefined;
    const old = lineageOf(this.head, object.applierId)
      .map(({ id }) => this.base?.appliers.get(id))
      .find(Boolean);
    if (old && !isBuilt(old))
      return `Kustomization ${old.name} was not built at the base, so what the cluster has now is unknown`;
    return old && this.lostRemotes(this.head.appliers.get(old.id), old)
      ? "it may have come from a remote resource that was not fetched"
      : undefined;
  }

  /** Whether `partial` leaves out a remote resource that `other` does not. */
  private lostRemotes(other: Applier | undefined, partial: Applier | undefined): boolean {
    return unfetchedEntries(partial?.inputs).some((entry) => !unfetchedEntries(other?.inputs).includes(entry));
  }

  /** Of several owners, one that deletes the object has the last word. */
  private planDropped(key: string, copies: Copies): void {
    const before = copies.find((copy) => this.fateOf(copy).is === "deleted") ?? copies[0];
    const fate = this.fateOf(before);
    if (fate.is === "withheld") this.withheld.set(key, { before, after: undefined, why: fate.why });
    else if (fate.is === "deleted") this.changes.set(key, { change: "delete", before, after: undefined });
    else this.changes.set(key, { change: "orphan", before, after: undefined, staysBecause: fate.because });
  }

  /** What an object's old owner does about it, now that it no longer has it. Protection is read from the base. */
  private fateOf(object: AppliedObject): Fate {
    const [old, now] = [this.base?.appliers.get(object.applierId), this.head.appliers.get(object.applierId)];
    if (!old) return DELETED;
    const fate = now ? this.fateUnder(old, now, object) : this.fateWithout(old);
    if (fate.is !== "deleted" || !isProtectedFromPruning(object, old)) return fate;
    // What a spared Kustomization applied stays for the same reason, so that reason has to name it.
    return orphaned(`${this.base?.appliers.has(object.key) ? nameOf(object) : "it"} is marked against pruning`);
  }

  private fateUnder(old: Applier, now: Applier, object: AppliedObject): Fate {
    const [hold, failing] = [this.gates.holdOn(now.id), this.gates.failureOn(now.id)];
    if (hold || failing) return { is: "withheld", why: hold ? { hold } : { failing: failing ?? now } };
    if (this.lostRemotes(old, now)) return unknown("it may now come from a remote resource that was not fetched");
    if (old.destination !== now.destination) return orphaned("its Kustomization now applies to another cluster");
    const mayBeRenamed = hasUnknownName(object) && now.objects.some(({ kind }) => kind === object.kind);
    if (mayBeRenamed) return unknown("its name depends on a variable from outside Git");
    // The Kustomization may see the new revision before or after its own new spec, so either setting can prune.
    if (old.spec.prune === true || now.spec.prune === true) return DELETED;
    return now.spec.prune === undefined && now.isUnseen ? UNSEEN_OWNER : orphaned(`${nameOf(now)} does not prune`);
  }

  /** The fate of what an applier applied, when the head no longer has that applier. */
  private fateWithout(old: Applier): Fate {
    const own = old.manifest && old.parentId !== undefined ? this.fateOf(old.manifest) : UNSEEN_OWNER;
    return own.is === "deleted" ? fateOnDeletionOf(old) : own;
  }

  /** Kubernetes removes all that is in a deleted Namespace, or of a deleted CRD, whatever Flux was told. */
  private cascade(): void {
    const roots = [...this.changes.values()].flatMap(({ change, before }) =>
      change === "delete" && before && (isNamespace(before) || isCrd(before)) ? [before] : [],
    );
    const pending = roots.map((root) => ({ container: root, root }));
    for (const { container, root } of pending) {
      for (const before of this.takenAlongBy(container, root)) {
        if (this.changes.get(before.key)?.change === "delete") continue;
        this.withheld.delete(before.key);
        this.changes.set(before.key, { change: "delete", before, after: undefined, cascadesFrom: root });
        pending.push({ container: before, root });
      }
    }
  }

  private takenAlongBy(deleted: AppliedObject, root: AppliedObject): readonly AppliedObject[] {
    const { base } = this;
    if (!base) return [];
    const applier = base.appliers.get(deleted.key);
    if (!applier) return isNamespace(deleted) || isCrd(deleted) ? base.index.all.filter(isInside(deleted)) : [];
    // With Flux's own namespace goes the controller that would have cleaned up.
    if (isFluxNamespace(base, root) || fateOnDeletionOf(applier).is !== "deleted") return [];
    return applier.objects.filter((object) => !isProtectedFromPruning(object, applier));
  }
}
