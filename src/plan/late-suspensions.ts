// A suspension in Git takes effect only when a Kustomization applies it. By then the rest of its commit is under way.

import { waitsForRevisionOf } from "../build/declared/depends-on.js";
import { isSuspended } from "../build/declared/markers.js";
import type { Owner, Resource, Source } from "../build/declared/model.js";
import type { ClusterPair } from "../build/fleet.js";
import { changedPaths } from "../lib/git/tree.js";
import { sameJson, valueAt } from "../lib/json.js";

/** A suspension that the change brings, and that may take effect too late to stop the rest of the change. */
export interface LateSuspension {
  readonly object: Resource;
  /** False when the suspension is sure to come too late. */
  readonly isRace: boolean;
}

/** An object that is created suspended has never run, so it does not count. */
export function isNewlySuspended({ base }: ClusterPair, object: Resource): boolean {
  const old = base?.index.get(object.key);
  return isSuspended(object) && old !== undefined && !isSuspended(old);
}

/** A source may fetch the commit before it is suspended, and must do so if it delivers its own suspension. */
export function lateSourceSuspension(pair: ClusterPair, source: Source | undefined): LateSuspension | undefined {
  const suspended = source?.relation === "delivers" ? source.chain.filter(isSuspended) : [];
  const isLate = (each: Resource): boolean =>
    isNewlySuspended(pair, each) &&
    // A new URL or ref arrives together with the suspension.
    ["url", "ref"].every((field) =>
      sameJson(valueAt(pair.base?.index.get(each.key)?.body, "spec", field), valueAt(each.body, "spec", field)),
    );
  const [object] = suspended;
  if (!object || !suspended.every(isLate)) return undefined;
  const carriers = pair.head.owners.get(object.ownerId)?.source?.chain ?? [];
  return { object, isRace: !carriers.some(({ key }) => key === object.key) };
}

function readsEditedFile(old: Owner | undefined, now: Owner): boolean {
  const [before, after] = [old?.source?.artifact, now.source?.artifact];
  if (!before || !after) return false;
  return changedPaths(before.tree, after.tree).some(
    (path) => old?.inputs?.files.has(path) || now.inputs?.files.has(path),
  );
}

/** A Kustomization starts on a new commit at the same time as the parent that suspends it, unless it depends on that. */
export function lateOwnerSuspension(pair: ClusterPair, owner: Owner): LateSuspension | undefined {
  const { manifest: object, source } = owner;
  if (!object || !isNewlySuspended(pair, object) || source?.relation !== "delivers") return undefined;
  const [old, parent] = [pair.base?.owners.get(owner.id), pair.head.owners.get(object.ownerId)];
  if (!readsEditedFile(old, owner) || (old && parent && waitsForRevisionOf(old, parent))) return undefined;
  return { object, isRace: parent !== owner };
}
