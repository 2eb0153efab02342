import type { ClusterPair } from "../cluster/fleet.js";
import { unfetchedEntries } from "../cluster/kustomization.js";
import { type AppliedObject, type Applier, type Cluster, isBuilt, lineageOf, originFileOf } from "../cluster/model.js";
import { objectKey } from "../cluster/object-index.js";
import { sameJson, stringAt, valueAt } from "../core/json.js";
import { isCrd } from "../core/kube-object.js";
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

  private planWanted(key: string, wanted: readonly [AppliedObject, ...AppliedObject[]]): void {
    const copies = this.base?.index.byKey.get(key);
    const formerOf = ({ applierId }: AppliedObject): AppliedObject | undefined =>
      copies?.find((copy) => copy.applierId === applierId);
    const isSame = (a: AppliedObject, b: AppliedObject): boolean => a.digest === b.digest || sameJson(a.body, b.body);
    const edited = wanted.find((object) => !copies?.some((copy) => isSame(copy, object)));
    const leaver = copies?.find((copy) => !wanted.some(({ applierId }) => applierId === copy.applierId));
    if (!edited && !leaver) return;
    const after = edited ?? wanted.find((object) => !formerOf(object)) ?? wanted[0];
    const before = formerOf(after) ?? leaver ?? copies?.[0];
    const areOwnersUnseen =
      this.head.appliers.get(after.applierId)?.isUnseen && this.base?.appliers.get(before?.applierId ?? "")?.isUnseen;
    if ((!edited && areOwnersUnseen) || isLeftAlone(after) || (before && !leaver && isNeverUpdated(after))) return;
    const hold = this.gates.holdOn(after.applierId);
    const blindness = before ? undefined : this.blindnessAtBase(after);
    if (hold || blindness)
      this.withheld.set(key, { before, after, why: hold ? { hold } : { unknown: blindness ?? "" } });
    else {
      const prunedBy =
        leaver && this.fateOf(leaver).is === "deleted" ? this.base?.appliers.get(leaver.applierId) : undefined;
      this.changes.set(key, { change: before ? "update" : "create", before, after, prunedBy });
    }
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

  private planDropped(key: string, copies: readonly [AppliedObject, ...AppliedObject[]]): void {
    const fates = copies.map((before) => ({ before, fate: this.fateOf(before) }));
    const { before, fate } = fates.find((each) => each.fate.is === "deleted") ??
      fates[0] ?? { before: copies[0], fate: DELETED };
    if (fate.is === "withheld") this.withheld.set(key, { before, after: undefined, why: fate.why });
    else if (fate.is === "deleted") this.changes.set(key, { change: "delete", before, after: undefined });
    else this.changes.set(key, { change: "orphan", before, after: undefined, staysBecause: fate.because });
  }

  /** What an object's old owner does about it, now that it no longer has it. Protection is read from the base. */
  private fateOf(object: AppliedObject): Fate {
    const [old, now] = [this.base?.appliers.get(object.applierId), this.head.appliers.get(object.applierId)];
    if (!old) return DELETED;
    const fate = now ? this.fateUnder(old, now, object) : this.fateWithout(old);
    return fate.is === "deleted" && isProtectedFromPruning(object) ? orphaned("it is marked against pruning") : fate;
  }

  private fateUnder(old: Applier, now: Applier, object: AppliedObject): Fate {
    const [hold, failing] = [this.gates.holdOn(now.id), this.gates.failureOn(now.id)];
    if (hold || failing) return { is: "withheld", why: hold ? { hold } : { failing: failing ?? now } };
    if (this.lostRemotes(old, now)) return unknown("it may now come from a remote resource that was not fetched");
    if (old.destination !== now.destination) return orphaned("its Kustomization now applies to another cluster");
    if (
      Object.keys(object.unknowns).some((name) => `${object.namespace}/${object.name}`.includes(`\${${name}`)) &&
      now.objects.some(({ kind }) => kind === object.kind)
    ) {
      return unknown("its name depends on a variable from outside Git");
    }
    // The Kustomization may see the new revision before or after its own new spec, so either setting can prune.
    if (old.spec.prune === true || now.spec.prune === true) return DELETED;
    return now.spec.prune === undefined && now.isUnseen
      ? unknown("whether it is pruned depends on a Kustomization that is not in Git")
      : orphaned(`Kustomization ${now.name} does not prune`);
  }

  private fateWithout(old: Applier): Fate {
    const parent =
      old.manifest && old.parentId !== undefined
        ? this.fateOf(old.manifest)
        : unknown("whether it is pruned depends on a Kustomization that is not in Git");
    if (parent.is === "withheld") return parent;
    if (parent.is === "orphaned") return orphaned(`${old.kind} ${old.name} stays in the cluster`);
    if (isSuspended(old.manifest)) return orphaned(`${old.kind} ${old.name} is suspended when it is deleted`);
    const policy = stringAt(old.spec, "deletionPolicy") ?? "MirrorPrune";
    if (policy === "Orphan") return orphaned(`${old.kind} ${old.name} has deletionPolicy: Orphan`);
    return policy !== "MirrorPrune" || valueAt(old.spec, "prune") === true
      ? DELETED
      : orphaned(`${old.kind} ${old.name} does not prune`);
  }

  /** Kubernetes removes all that is in a deleted Namespace, or of a deleted CRD, whatever Flux was told. */
  private cascade(): void {
    const deleted = [...this.changes.values()].flatMap(({ change, before }) =>
      change === "delete" && before ? [before] : [],
    );
    const crds = deleted.filter(isCrd);
    if (crds.length === 0 && !deleted.some(({ kind }) => kind === "Namespace")) return;
    for (const [key, [before]] of this.base?.index.byKey ?? []) {
      const namespace = this.changes.get(
        objectKey({ target: before.target, kind: "Namespace", namespace: null, name: before.namespace ?? "" }),
      );
      const crd = crds.find(
        ({ body }) =>
          stringAt(body, "spec", "group") === before.group && stringAt(body, "spec", "names", "kind") === before.kind,
      );
      const cascadesFrom = namespace?.change === "delete" ? namespace.before : crd;
      if (!cascadesFrom || this.changes.get(key)?.change === "delete") continue;
      this.withheld.delete(key);
      this.changes.set(key, { change: "delete", before, after: undefined, cascadesFrom });
    }
  }
}
