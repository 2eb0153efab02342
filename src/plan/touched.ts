// Which owners a change touches. Rules check only those, since any other has the same problems at the base.

import { refusesRemoteBases, substitutesStrictly } from "../build/declared/controller-flags.js";
import type { Declared, Owner } from "../build/declared/model.js";
import { isBuilt, lineageOf } from "../build/declared/model.js";
import type { ClusterPair } from "../build/fleet.js";
import { inputsHash } from "../build/fleet.js";

/** Whether an applier gives the same objects from the same files. A dead patch, say, changes only the files. */
function isUntouched(old: Owner | undefined, now: Owner): boolean {
  return (
    old?.state === now.state &&
    now.state !== "failed" &&
    old.objects.length === now.objects.length &&
    old.objects.every(({ hash }, index) => hash === now.objects[index]?.hash) &&
    inputsHash(old) === inputsHash(now)
  );
}

/** Whether one and the same object gets the same answer from both sides' controllers and API servers. */
function judgeAlike(base: Declared, head: Declared): boolean {
  const rulesOf = (declared: Declared): string =>
    [declared.api.fingerprint, declared.flux?.text, substitutesStrictly(declared), refusesRemoteBases(declared)].join();
  return rulesOf(base) === rulesOf(head);
}

/** The ids of the owners that the change adds, edits or removes; of all owners if `everything` is wanted. */
export function touchedOwners({ base, head }: ClusterPair, everything: boolean): Set<string> {
  const mayBeUntouched = !everything && base !== undefined && judgeAlike(base, head);
  const touched = [...head.owners.values()].filter(
    (owner) => !mayBeUntouched || !isUntouched(base.owners.get(owner.id), owner),
  );
  // The problems of a renamed Kustomization are found at the base under its old name.
  const removed = [...(base?.owners.keys() ?? [])].filter((id) => !head.owners.has(id));
  return new Set([...touched.map(({ id }) => id), ...removed]);
}

/** Whether the base lacks an owner's objects only because that owner, or the nearest one above it, did not build. */
export function wasUnbuilt(base: Declared, head: Declared, ownerId: string): boolean {
  const nearest = lineageOf(head, ownerId)
    .map(({ id }) => base.owners.get(id))
    .find(Boolean);
  return nearest !== undefined && !isBuilt(nearest);
}
