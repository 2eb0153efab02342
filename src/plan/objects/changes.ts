import { isLeftAlone, isNeverUpdated, isProtectedFromPruning } from "../../build/declared/markers.js";
import {
  type Declared,
  isBuilt,
  lineageOf,
  type Owner,
  originFileOf,
  type Resource,
} from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import { isCrd } from "../../flux/kube-object.js";
import { hashOf } from "../../lib/hash.js";
import { sameJson } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import { exactBody } from "../../lib/yaml/big-integers.js";
import type { Hold } from "../holds.js";
import { isFluxNamespace, isInside, isNamespace } from "./containment.js";
import { fateOnDeletionOf, type Gates, lacksRemotesOf, type Obstacle, Pruning } from "./pruning.js";

export interface ObjectChange {
  readonly change: "create" | "update" | "delete" | "orphan";
  readonly before: Resource | undefined;
  readonly after: Resource | undefined;
  /**
   * Set when the old owner deletes an object that the head still wants: by pruning it, or by being deleted itself.
   * Whether that happens before or after the other owner applies it is a race.
   */
  readonly prunedBy?: Owner;
  /** Set on a deletion when the object's new owner is held, and so does not bring it back. */
  readonly awaited?: { readonly object: Resource; readonly hold: Hold };
  /** The deleted Namespace or CRD that takes the object with it. */
  readonly cascadesFrom?: Resource;
  /** For an orphan, why it stays. */
  readonly staysBecause?: string;
}

/** An edit that is in Git but does not reach the cluster, or may not. */
export interface Withheld {
  readonly before: Resource | undefined;
  readonly after: Resource | undefined;
  readonly why: Obstacle;
}

export interface ObjectPlan {
  readonly changes: ReadonlyMap<string, ObjectChange>;
  readonly withheld: ReadonlyMap<string, Withheld>;
}

/** One object, as each of its owners has it. */
type Copies = readonly [Resource, ...Resource[]];

/** What happens to each object that the change adds, edits or drops, with pruning as kustomize-controller does it. */
export class ObjectPlanner {
  private readonly base: Declared | undefined;
  private readonly head: Declared;
  private readonly gates: Gates;
  private readonly pruning: Pruning;
  private readonly changes = new Map<string, ObjectChange>();
  private readonly withheld = new Map<string, Withheld>();

  constructor({ base, head }: ClusterPair, gates: Gates) {
    this.base = base;
    this.head = head;
    this.gates = gates;
    this.pruning = new Pruning({ base, head }, gates);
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

  /** To spell out a default, or to drop one, leaves the object in the cluster as it is. */
  private isSame(before: Resource, after: Resource): boolean {
    if (before.hash === after.hash || sameJson(exactBody(before), exactBody(after))) return true;
    if (hashOf(before.bigIntegers) !== hashOf(after.bigIntegers)) return false;
    return sameJson(this.base?.api.defaulted(before), this.head.api.defaulted(after));
  }

  private planWanted(key: string, wanted: Copies): void {
    const copies: readonly Resource[] = this.base?.index.byKey.get(key) ?? [];
    const formerOf = ({ ownerId }: Resource): Resource | undefined => copies.find((copy) => copy.ownerId === ownerId);
    const edited = wanted.find((object) => !copies.some((copy) => this.isSame(copy, object)));
    const leavers = copies.filter((copy) => !wanted.some(({ ownerId }) => ownerId === copy.ownerId));
    if (!edited && leavers.length === 0) return;

    const after = edited ?? wanted.find((object) => !formerOf(object)) ?? wanted[0];
    const before = formerOf(after) ?? leavers[0] ?? copies[0];
    const areOwnersUnseen =
      this.head.owners.get(after.ownerId)?.isUnseen && this.base?.owners.get(before?.ownerId ?? "")?.isUnseen;
    const isNotApplied = before && leavers.length === 0 ? isNeverUpdated(after) : isLeftAlone(after);
    if ((!edited && areOwnersUnseen) || isNotApplied) return;

    const hold = this.gates.holdOn(after.ownerId);
    const blindness = before ? undefined : this.blindnessAtBase(after);
    const why = hold ? { hold } : blindness ? { unknown: blindness } : undefined;
    const pruned = leavers.find((leaver) => this.pruning.fateOf(leaver).is === "deleted");
    const pruner = pruned && this.base?.owners.get(pruned.ownerId);
    if (hold && pruner && !formerOf(after)) {
      const awaited = { object: after, hold };
      this.changes.set(key, { change: "delete", before: pruned, after: undefined, prunedBy: pruner, awaited });
    } else if (why) this.withheld.set(key, { before, after, why });
    else {
      const prunedBy = pruner && !this.pruning.alwaysRunsAfter(pruner, after.ownerId) ? pruner : undefined;
      this.changes.set(key, { change: before ? "update" : "create", before, after, prunedBy });
    }
  }

  /** Why an object that the base seems to lack may have been there all along. */
  private blindnessAtBase(object: Resource): Unknown | undefined {
    const file = originFileOf(object);
    if (file?.repoPath !== undefined && !this.base?.revision.tree.files.has(file.repoPath)) return undefined;
    const old = lineageOf(this.head, object.ownerId)
      .map(({ id }) => this.base?.owners.get(id))
      .find(Boolean);
    if (old && !isBuilt(old))
      return unknown(
        "build-failed",
        `Kustomization ${old.name} was not built at the base, so what the cluster has now is unknown`,
      );
    return old && lacksRemotesOf(old, this.head.owners.get(old.id))
      ? unknown("not-fetched", "it may have come from a remote resource that was not fetched")
      : undefined;
  }

  /** Of several owners, one that deletes the object has the last word. */
  private planDropped(key: string, copies: Copies): void {
    const before = copies.find((copy) => this.pruning.fateOf(copy).is === "deleted") ?? copies[0];
    const fate = this.pruning.fateOf(before);
    if (fate.is === "withheld") this.withheld.set(key, { before, after: undefined, why: fate.why });
    else if (fate.is === "deleted") this.changes.set(key, { change: "delete", before, after: undefined });
    else this.changes.set(key, { change: "orphan", before, after: undefined, staysBecause: fate.because });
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

  private takenAlongBy(deleted: Resource, root: Resource): readonly Resource[] {
    const { base } = this;
    if (!base) return [];
    const owner = base.owners.get(deleted.key);
    if (!owner) return isNamespace(deleted) || isCrd(deleted) ? base.index.all.filter(isInside(deleted)) : [];
    // With Flux's own namespace goes the controller that would have cleaned up.
    if (isFluxNamespace(base, root) || fateOnDeletionOf(owner).is !== "deleted") return [];
    return owner.objects.filter((object) => !isProtectedFromPruning(object, owner));
  }
}
