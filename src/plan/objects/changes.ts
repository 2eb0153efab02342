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
import { withoutFields } from "../../flux/api/serving/dropped.js";
import { isCrd } from "../../flux/kube-object.js";
import { withReplicasAfter } from "../../flux/tables/built-in-defaults.js";
import { hashOf } from "../../lib/hash.js";
import { sameJson } from "../../lib/json.js";
import { exactBody } from "../../lib/yaml/big-integers.js";
import type { BlockedBy, Blockers } from "../blocked-by.js";
import { blockedByUnknown } from "../blocked-by.js";
import type { InterimBuild } from "../interim-builds.js";
import { isFluxNamespace, isInside, isNamespace, objectsInside } from "./containment.js";
import { recreatedIn } from "./interim-deletions.js";
import { lacksRemotesOf, Pruning } from "./pruning.js";

export interface ObjectChange {
  readonly change: "create" | "update" | "delete" | "orphan";
  readonly before: Resource | undefined;
  readonly after: Resource | undefined;
  /**
   * Set when the old owner deletes an object that the head still wants: by pruning it, or by being deleted itself.
   * Whether that happens before or after the other owner applies it is a race.
   */
  readonly prunedBy?: Owner;
  /** Set on an update when an interim build deletes the object, and the new spec then creates it again. */
  readonly recreatedBy?: InterimBuild;
  /** Set on a deletion when the object's new owner is blocked, and so does not create it again. */
  readonly awaited?: { readonly object: Resource; readonly blockedBy: BlockedBy };
  /** The deleted Namespace or CRD that takes the object with it. */
  readonly cascadesFrom?: Resource;
  /** For an orphan, why it stays. */
  readonly staysBecause?: string;
  /** An orphan that Flux Operator manages from now on. */
  readonly isAdopted?: boolean;
}

/** An edit that is in Git but does not reach the cluster, or may not. */
export interface BlockedEdit extends Pick<ObjectChange, "before" | "after"> {
  readonly blockedBy: BlockedBy;
}

export interface ObjectPlan {
  readonly changes: ReadonlyMap<string, ObjectChange>;
  readonly blocked: ReadonlyMap<string, BlockedEdit>;
}

/** One object, as each of its owners has it. */
type Copies = readonly [Resource, ...Resource[]];

/** What happens to each object that the change adds, edits or drops, with pruning as kustomize-controller does it. */
export class ObjectPlanner {
  private readonly base: Declared | undefined;
  private readonly head: Declared;
  private readonly blockers: Blockers;
  private readonly pruning: Pruning;
  private readonly changes = new Map<string, ObjectChange>();
  private readonly blocked = new Map<string, BlockedEdit>();

  constructor({ base, head }: ClusterPair, blockers: Blockers) {
    this.base = base;
    this.head = head;
    this.blockers = blockers;
    this.pruning = new Pruning({ base, head }, blockers);
  }

  plan(interim: readonly InterimBuild[]): ObjectPlan {
    if (this.base !== this.head) {
      // An object that only deferred owners apply is the same at the base and at the head.
      for (const [key, wanted] of this.head.index.byKey.unwatched) this.planWanted(key, wanted);
      for (const [key, copies] of this.base?.index.byKey.unwatched ?? [])
        if (!this.head.index.byKey.unwatched.has(key)) this.planDropped(key, copies);
      this.cascade();
      for (const build of interim) this.planRecreated(build);
    }
    return { changes: this.changes, blocked: this.blocked };
  }

  /** Neither a field that has its default value nor one that Flux drops changes the object in the cluster. */
  private isSame(before: Resource, after: Resource): boolean {
    if (before.hash === after.hash || sameJson(exactBody(before), exactBody(after))) return true;
    if (hashOf(before.bigIntegers) !== hashOf(after.bigIntegers)) return false;
    const sent = { ...after, body: withoutFields(after.body, this.blockers.droppedFields(after)) };
    return sameJson(this.base?.api.defaulted(before), this.head.api.defaulted(withReplicasAfter(before, sent)));
  }

  private planWanted(key: string, wanted: Copies): void {
    const copies: readonly Resource[] = this.base?.index.byKey.unwatched.get(key) ?? [];
    const formerOf = ({ ownerId }: Resource): Resource | undefined => copies.find((copy) => copy.ownerId === ownerId);
    const edited = wanted.find((object) => !copies.some((copy) => this.isSame(copy, object)));
    const formerCopies = copies.filter((copy) => !wanted.some(({ ownerId }) => ownerId === copy.ownerId));
    if (!edited && formerCopies.length === 0) return;

    const after = edited ?? wanted.find((object) => !formerOf(object)) ?? wanted[0];
    const before = formerOf(after) ?? formerCopies[0] ?? copies[0];
    const areOwnersUnseen =
      this.head.owners.get(after.ownerId)?.isUnseen && this.base?.owners.get(before?.ownerId ?? "")?.isUnseen;
    const isNotApplied = before && formerCopies.length === 0 ? isNeverUpdated(after) : isLeftAlone(after);
    if ((!edited && areOwnersUnseen) || isNotApplied) return;

    const wait = this.blockers.waitOf(after.ownerId);
    const blockedBy = wait ?? (before ? undefined : this.unknownAtBase(after));
    const pruned = formerCopies.find((copy) => this.pruning.fateOf(copy).is === "deleted");
    const pruner = pruned && this.base?.owners.get(pruned.ownerId);
    if (wait && pruner && !formerOf(after)) {
      const awaited = { object: after, blockedBy: wait };
      this.changes.set(key, { change: "delete", before: pruned, after: undefined, prunedBy: pruner, awaited });
    } else if (blockedBy) this.blocked.set(key, { before, after, blockedBy });
    else {
      const prunedBy = pruner && !this.pruning.alwaysRunsAfter(pruner, after.ownerId) ? pruner : undefined;
      this.changes.set(key, { change: before ? "update" : "create", before, after, prunedBy });
    }
  }

  /** Why an object that the base build lacks may already be in the cluster. */
  private unknownAtBase(object: Resource): BlockedBy | undefined {
    const file = originFileOf(object);
    if (file?.repoPath !== undefined && !this.base?.revision.tree.files.has(file.repoPath)) return undefined;
    const old = lineageOf(this.head, object.ownerId)
      .map(({ id }) => this.base?.owners.get(id))
      .find(Boolean);
    if (old && !isBuilt(old))
      return blockedByUnknown(
        "build-failed",
        `Kustomization ${old.name} was not built at the base, so what the cluster has now is unknown`,
      );
    return old && lacksRemotesOf(old, this.head.owners.get(old.id))
      ? blockedByUnknown("not-fetched", "it may have come from a remote resource that was not fetched")
      : undefined;
  }

  /** An object with several owners is deleted if any of them deletes it. */
  private planDropped(key: string, copies: Copies): void {
    const before = copies.find((copy) => this.pruning.fateOf(copy).is === "deleted") ?? copies[0];
    const fate = this.pruning.fateOf(before);
    if (fate.is === "blocked") this.blocked.set(key, { before, after: undefined, blockedBy: fate.by });
    else if (fate.is === "deleted") this.changes.set(key, { change: "delete", before, after: undefined });
    else
      this.changes.set(key, {
        change: "orphan",
        before,
        after: undefined,
        staysBecause: fate.because,
        isAdopted: fate.isAdopted,
      });
  }

  private planRecreated(build: InterimBuild): void {
    for (const before of this.base ? recreatedIn(this.base, build) : []) {
      const [planned, after] = [this.changes.get(before.key), this.head.index.get(before.key)];
      // A deletion that has another cause too is reported under that one.
      if (!after || planned?.change === "delete" || planned?.prunedBy || planned?.recreatedBy) continue;
      this.changes.set(before.key, { change: "update", before, after, recreatedBy: build });
    }
  }

  /** Kubernetes removes everything in a deleted Namespace and every object of a deleted CRD, whatever `prune` says. */
  private cascade(): void {
    const roots = [...this.changes.values()].flatMap(({ change, before }) =>
      change === "delete" && before && (isNamespace(before) || isCrd(before)) ? [before] : [],
    );
    const pending = roots.map((root) => ({ container: root, root }));
    for (const { container, root } of pending) {
      for (const before of this.takenAlongBy(container, root)) {
        if (this.changes.get(before.key)?.change === "delete") continue;
        this.blocked.delete(before.key);
        this.changes.set(before.key, { change: "delete", before, after: undefined, cascadesFrom: root });
        pending.push({ container: before, root });
      }
    }
  }

  private takenAlongBy(deleted: Resource, root: Resource): readonly Resource[] {
    const { base } = this;
    if (!base) return [];
    const owner = base.owners.get(deleted.key);
    if (!owner) return isNamespace(deleted) || isCrd(deleted) ? objectsInside(base, deleted) : [];
    // Deleting Flux's own namespace deletes the controller that would have pruned these objects.
    if (isFluxNamespace(base, root)) return [];
    const isDeleted = (object: Resource): boolean =>
      this.changes.get(object.key)?.change === "delete" || isInside(root)(object);
    if (this.pruning.fateOnDeletionOf(owner, isDeleted).is !== "deleted") return [];
    return owner.objects.filter((object) => !isProtectedFromPruning(object, owner));
  }
}
