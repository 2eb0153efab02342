// Which owners a change touches. Rules check only those, since any other has the same problems at the base.

import { refusesRemoteBases, substitutesStrictly } from "../cluster/controller-flags.js";
import type { ClusterPair } from "../cluster/fleet.js";
import { inputsMark } from "../cluster/fleet.js";
import type { Applier, Cluster } from "../cluster/model.js";
import { isBuilt, lineageOf } from "../cluster/model.js";

/** Whether an applier gives the same objects from the same files. A dead patch, say, changes only the files. */
function isUntouched(old: Applier | undefined, now: Applier): boolean {
  return (
    old?.state === now.state &&
    now.state !== "failed" &&
    old.objects.length === now.objects.length &&
    old.objects.every(({ digest }, index) => digest === now.objects[index]?.digest) &&
    inputsMark(old) === inputsMark(now)
  );
}

/** Whether one and the same object gets the same answer from both sides' controllers and API servers. */
function judgeAlike(base: Cluster, head: Cluster): boolean {
  const rulesOf = (cluster: Cluster): string =>
    [cluster.api.fingerprint, cluster.flux?.text, substitutesStrictly(cluster), refusesRemoteBases(cluster)].join();
  return rulesOf(base) === rulesOf(head);
}

/** The ids of the owners that the change adds, edits or removes; of all owners if `everything` is wanted. */
export function touchedOwners({ base, head }: ClusterPair, everything: boolean): Set<string> {
  const mayBeUntouched = !everything && base !== undefined && judgeAlike(base, head);
  const touched = [...head.appliers.values()].filter(
    (applier) => !mayBeUntouched || !isUntouched(base.appliers.get(applier.id), applier),
  );
  // The problems of a renamed Kustomization are found at the base under its old name.
  const removed = [...(base?.appliers.keys() ?? [])].filter((id) => !head.appliers.has(id));
  return new Set([...touched.map(({ id }) => id), ...removed]);
}

/** Whether the base lacks an owner's objects only because that owner, or the nearest one above it, did not build. */
export function wasUnbuilt(base: Cluster, head: Cluster, applierId: string): boolean {
  const nearest = lineageOf(head, applierId)
    .map(({ id }) => base.appliers.get(id))
    .find(Boolean);
  return nearest !== undefined && !isBuilt(nearest);
}
