// What kustomize-controller does about an object that a Kustomization no longer has.

import { accountOf } from "../../build/declared/account.js";
import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { isProtectedFromPruning, isSuspended } from "../../build/declared/markers.js";
import { type Declared, lineageOf, type Owner, originFileOf, type Resource } from "../../build/declared/model.js";
import { appliedInstance } from "../../build/discovery/applied-instance.js";
import type { ClusterPair } from "../../build/fleet.js";
import { unfetchedEntries } from "../../build/kustomize/remote-bases.js";
import { describeObject, qualifiedName } from "../../flux/kube-object.js";
import { stringAt } from "../../lib/json.js";
import { isBootstrapFile } from "../../lib/paths.js";
import type { UnknownCode } from "../../lib/unknown.js";
import type { BlockedBy } from "../blocked-by.js";
import { type Blockers, blockedByUnknown } from "../blocked-by.js";

type Fate =
  | { readonly is: "deleted" }
  | { readonly is: "orphaned"; readonly because: string; readonly isAdopted?: boolean }
  | { readonly is: "blocked"; readonly by: BlockedBy };

const DELETED: Fate = { is: "deleted" };
const ADOPTED: Fate = { is: "orphaned", because: "Flux Operator has taken it over", isAdopted: true };
const orphaned = (because: string): Fate => ({ is: "orphaned", because });
const undecided = (code: UnknownCode, reason: string): Fate => ({ is: "blocked", by: blockedByUnknown(code, reason) });
const OWNER_NOT_IN_GIT = undecided("not-in-git", "a Kustomization that is not in Git decides whether it is pruned");

function nameOf({ kind, name }: Pick<Owner | Resource, "kind" | "name">): string {
  return `${kind} ${name}`;
}

function hasUnknownName(object: Resource): boolean {
  return Object.keys(object.unknowns).some((name) => qualifiedName(object).includes(`\${${name}`));
}

/** Flux Operator takes over the objects that bootstrap installed, so the root Kustomization does not prune them. */
function isAdoptedByOperator(base: Declared, object: Resource): boolean {
  const instance = isBootstrapFile(originFileOf(object)?.repoPath ?? "") && appliedInstance(base, object.target);
  // Without `sync` the operator takes over the controllers only, and not the root Kustomization or its source.
  return instance ? instance.spec.sync !== undefined || !object.group.endsWith(".toolkit.fluxcd.io") : false;
}

/** Whether one build leaves out a remote resource that the other does not. */
export function lacksRemotesOf(partial: Owner, other: Owner | undefined): boolean {
  return unfetchedEntries(partial.inputs).some((entry) => !unfetchedEntries(other?.inputs).includes(entry));
}

/** What an owner's finalizer does with the objects that it applied. */
export function fateOnDeletionOf(owner: Owner): Fate {
  if (isSuspended(owner.manifest)) return orphaned(`${nameOf(owner)} is suspended when it is deleted`);
  const policy = stringAt(owner.spec, "deletionPolicy") ?? "MirrorPrune";
  if (policy === "Orphan") return orphaned(`${nameOf(owner)} has deletionPolicy: Orphan`);
  const deletes = policy !== "MirrorPrune" || owner.spec.prune === true;
  return deletes ? DELETED : orphaned(`${nameOf(owner)} does not prune`);
}

export class Pruning {
  private readonly base: Declared | undefined;
  private readonly head: Declared;
  private readonly blockers: Blockers;
  private readonly deciding = new Set<Resource>();

  constructor({ base, head }: ClusterPair, blockers: Blockers) {
    this.base = base;
    this.head = head;
    this.blockers = blockers;
  }

  /** Whether the old owner depends on the new one, which has then taken the object over before the old one prunes. */
  alwaysRunsAfter(old: Owner, id: string): boolean {
    const [now, first] = [this.head.owners.get(old.id), this.head.owners.get(id)];
    if (!now || !first || first.manifest?.hash !== this.base?.owners.get(id)?.manifest?.hash) return false;
    return waitsForRevisionOf(old, first) && waitsForRevisionOf(now, first);
  }

  /** What the old owner does with an object that it no longer builds. The `prune` annotation at the base counts. */
  fateOf(object: Resource): Fate {
    const [old, now] = [this.base?.owners.get(object.ownerId), this.head.owners.get(object.ownerId)];
    if (!old) return DELETED;
    if (this.base && isAdoptedByOperator(this.base, object)) return ADOPTED;
    const fate = now ? this.fateUnder(old, now, object) : this.fateWithout(old);
    if (fate.is !== "deleted" || !isProtectedFromPruning(object, old)) return fate;
    // The objects of a protected Kustomization reuse this reason, so it has to name that Kustomization.
    return orphaned(`${this.base?.owners.has(object.key) ? nameOf(object) : "it"} is marked against pruning`);
  }

  private fateUnder(old: Owner, now: Owner, object: Resource): Fate {
    const [wait, failing] = [this.blockers.waitOf(now.id), this.blockers.failingOwner(now.id)];
    if (wait) return { is: "blocked", by: wait };
    if (failing)
      return {
        is: "blocked",
        by: { kind: "failing", code: "build-failed", reason: `${describeObject(failing)} fails` },
      };
    if (lacksRemotesOf(now, old))
      return undecided("not-fetched", "it may now come from a remote resource that was not fetched");
    if (old.destination !== now.destination) return orphaned("its Kustomization now applies to another cluster");
    const mayBeRenamed = hasUnknownName(object) && now.objects.some(({ kind }) => kind === object.kind);
    if (mayBeRenamed) return undecided("unknown-variable", "its name depends on a variable from outside Git");
    // The Kustomization may see the new revision before or after its own new spec, so either setting can prune.
    if (old.spec.prune === true || now.spec.prune === true) return DELETED;
    return now.spec.prune === undefined && now.isUnseen ? OWNER_NOT_IN_GIT : orphaned(`${nameOf(now)} does not prune`);
  }

  /** What happens to the objects of an owner that the change removes. */
  private fateWithout(old: Owner): Fate {
    const own = old.manifest && old.parentId !== undefined ? this.fateOf(old.manifest) : OWNER_NOT_IN_GIT;
    return own.is === "deleted" ? this.fateOnDeletionOf(old) : own;
  }

  /** The finalizer prunes as the owner's account, and gives up if that is gone. */
  fateOnDeletionOf(old: Owner, isDeleted = (each: Resource): boolean => this.isPruned(each)): Fate {
    const fate = fateOnDeletionOf(old);
    const account = this.base && fate.is === "deleted" ? accountOf(this.base, old.manifest) : undefined;
    const object = account && this.base?.index.find(account);
    // An account that the owner applies, itself or through its children, is still there when the finalizer starts.
    if (!object || !this.base || lineageOf(this.base, object.ownerId).includes(old) || !isDeleted(object)) return fate;
    return orphaned(`${nameOf(old)} is deleted together with ${describeObject(object)}, which it needs to prune`);
  }

  private isPruned(object: Resource): boolean {
    if (this.head.index.get(object.key) || this.deciding.has(object)) return false;
    // Two owners may each apply the other's account.
    this.deciding.add(object);
    const isDeleted = this.fateOf(object).is === "deleted";
    this.deciding.delete(object);
    return isDeleted;
  }
}
