// What kustomize-controller does about an object that a Kustomization no longer has.

import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { isProtectedFromPruning, isSuspended } from "../../build/declared/markers.js";
import { type Declared, type Owner, originFileOf, type Resource } from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import { unfetchedEntries } from "../../build/kustomize/remote-bases.js";
import { qualifiedName } from "../../flux/kube-object.js";
import { stringAt } from "../../lib/json.js";
import { isBootstrapFile } from "../../lib/paths.js";
import type { Unknown, UnknownCode } from "../../lib/unknown.js";
import type { Hold } from "../holds.js";

export interface Gates {
  holdOn(ownerId: string): Hold | undefined;
  /** The applier that newly fails, and so stops this one's edits. */
  failureOn(ownerId: string): Owner | undefined;
}

/** Why an edit does not reach the cluster, or may not. */
export type Obstacle = { readonly hold: Hold } | { readonly failing: Owner } | { readonly unknown: Unknown };

type Fate =
  | { readonly is: "deleted" }
  | { readonly is: "orphaned"; readonly because: string }
  | { readonly is: "withheld"; readonly why: Obstacle };

const DELETED: Fate = { is: "deleted" };
const orphaned = (because: string): Fate => ({ is: "orphaned", because });
const undecided = (code: UnknownCode, reason: string): Fate => ({ is: "withheld", why: { unknown: { code, reason } } });
const UNSEEN_OWNER = undecided("not-in-git", "whether it is pruned depends on a Kustomization that is not in Git");

function nameOf({ kind, name }: Pick<Owner | Resource, "kind" | "name">): string {
  return `${kind} ${name}`;
}

function hasUnknownName(object: Resource): boolean {
  return Object.keys(object.unknowns).some((name) => qualifiedName(object).includes(`\${${name}`));
}

/** Flux Operator takes what bootstrap installed out of the root Kustomization's hands. */
function isAdoptedByOperator({ index }: Declared, object: Resource): boolean {
  const isFromBootstrap = isBootstrapFile(originFileOf(object)?.repoPath ?? "");
  return isFromBootstrap && index.ofKind("FluxInstance").some(({ target }) => target === object.target);
}

/** Whether one build leaves out a remote resource that the other does not. */
export function lacksRemotesOf(partial: Owner, other: Owner | undefined): boolean {
  return unfetchedEntries(partial.inputs).some((entry) => !unfetchedEntries(other?.inputs).includes(entry));
}

/** What an applier's finalizer does with the objects that it applied. */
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
  private readonly gates: Gates;

  constructor({ base, head }: ClusterPair, gates: Gates) {
    this.base = base;
    this.head = head;
    this.gates = gates;
  }

  /** A dependant waits until its dependency has applied the revision, by when that has taken the object over. */
  alwaysRunsAfter(old: Owner, id: string): boolean {
    const [now, first] = [this.head.owners.get(old.id), this.head.owners.get(id)];
    if (!now || !first || first.manifest?.hash !== this.base?.owners.get(id)?.manifest?.hash) return false;
    return waitsForRevisionOf(old, first) && waitsForRevisionOf(now, first);
  }

  /** What an object's old owner does about it, now that it no longer has it. Protection is read from the base. */
  fateOf(object: Resource): Fate {
    const [old, now] = [this.base?.owners.get(object.ownerId), this.head.owners.get(object.ownerId)];
    if (!old) return DELETED;
    if (this.base && isAdoptedByOperator(this.base, object)) return orphaned("Flux Operator has taken it over");
    const fate = now ? this.fateUnder(old, now, object) : this.fateWithout(old);
    if (fate.is !== "deleted" || !isProtectedFromPruning(object, old)) return fate;
    // What a spared Kustomization applied stays for the same reason, so that reason has to name it.
    return orphaned(`${this.base?.owners.has(object.key) ? nameOf(object) : "it"} is marked against pruning`);
  }

  private fateUnder(old: Owner, now: Owner, object: Resource): Fate {
    const [hold, failing] = [this.gates.holdOn(now.id), this.gates.failureOn(now.id)];
    if (hold || failing) return { is: "withheld", why: hold ? { hold } : { failing: failing ?? now } };
    if (lacksRemotesOf(now, old))
      return undecided("not-fetched", "it may now come from a remote resource that was not fetched");
    if (old.destination !== now.destination) return orphaned("its Kustomization now applies to another cluster");
    const mayBeRenamed = hasUnknownName(object) && now.objects.some(({ kind }) => kind === object.kind);
    if (mayBeRenamed) return undecided("unknown-variable", "its name depends on a variable from outside Git");
    // The Kustomization may see the new revision before or after its own new spec, so either setting can prune.
    if (old.spec.prune === true || now.spec.prune === true) return DELETED;
    return now.spec.prune === undefined && now.isUnseen ? UNSEEN_OWNER : orphaned(`${nameOf(now)} does not prune`);
  }

  /** The fate of what an applier applied, when the head no longer has that applier. */
  private fateWithout(old: Owner): Fate {
    const own = old.manifest && old.parentId !== undefined ? this.fateOf(old.manifest) : UNSEEN_OWNER;
    return own.is === "deleted" ? fateOnDeletionOf(old) : own;
  }
}
