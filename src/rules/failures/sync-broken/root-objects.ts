// Edits to the root Kustomization and its source that leave nothing to read the next commit.

import { knownObject } from "../../../build/declared/known-objects.js";
import { nameLocation } from "../../../build/declared/locations.js";
import { isSuspended } from "../../../build/declared/markers.js";
import { isUnknownText, type Owner } from "../../../build/declared/model.js";
import { groupOf, objectKey } from "../../../build/declared/resource-index.js";
import { appliedInstance } from "../../../build/discovery/applied-instance.js";
import { describeObject, listObjects } from "../../../flux/kube-object.js";
import type { ObjectChange } from "../../../plan/objects/changes.js";
import { isFluxNamespace } from "../../../plan/objects/containment.js";
import type { CheckedCluster } from "../../rule.js";
import { isTypoOf } from "../../shared/typos.js";
import type { SyncProblem } from "./source-edits.js";

function ofPruning({ head, objects }: CheckedCluster, old: Owner, now: Owner): SyncProblem | undefined {
  const keepsSource = old.source && now.source && objectKey(old.source.ref) === objectKey(now.source.ref);
  const needed = [old.manifest, keepsSource ? old.source?.object : undefined];
  const changes = needed.flatMap((object) => objects.changes.get(object?.key ?? "") ?? []);
  // `data-loss` reports the deletion of Flux's namespace.
  const isOwnNamespace = ({ change, before }: ObjectChange): boolean =>
    change === "delete" && before !== undefined && isFluxNamespace(head, before);
  if ([...objects.changes.values()].some(isOwnNamespace)) return undefined;
  const pruned = changes.flatMap(({ change, before, after }) => (change === "delete" && !after && before) || []);
  if (pruned.length === 0) return undefined;
  const takesAll = pruned[0] === old.manifest && old.spec.deletionPolicy !== "Orphan";
  return {
    detail: "pruned",
    message: `Flux will delete its own ${listObjects(pruned)}, and stop syncing`,
    help: "undo this, or first merge the annotation kustomize.toolkit.fluxcd.io/prune: disabled on what is to stay in the cluster",
    notes: takesAll ? ["deleting the root Kustomization also deletes everything that it applied"] : undefined,
    locations: pruned.map((object) => nameLocation(object, "deleted")),
  };
}

function ofSourceRef({ head }: CheckedCluster, old: Owner, { manifest, source }: Owner): SyncProblem | undefined {
  const former = old.source?.object;
  if (!former || !manifest || !source || source.object || objectKey(source.ref) === former.key) return undefined;
  const { ref } = source;
  if (isUnknownText(manifest, ref.name) || typeof knownObject(head, { ...ref, group: groupOf(ref.kind) }) === "object")
    return undefined;
  const isSlip = ref.name === former.name || isTypoOf(ref.name, former.name);
  return {
    severity: isSlip ? "error" : "warning",
    detail: "sourceRef",
    message: `the root will read ${describeObject(ref)} instead of ${describeObject(former)}, and Git does not show that it exists`,
    help: "correct the sourceRef, or add the source; if it is created outside Git, list it under external in .prefluxrc",
    locations: [{ object: manifest, path: ["spec", "sourceRef", "name"], label: "not in Git" }],
  };
}

function ofSuspension(old: Owner, now: Owner): SyncProblem | undefined {
  const wasSuspended = [old.manifest, old.source?.object].some(isSuspended);
  const object = wasSuspended ? undefined : [now.manifest, now.source?.object].find(isSuspended);
  return (
    object && {
      severity: "notice",
      detail: "suspend",
      message: `${describeObject(object)} is suspended from this commit on, so no later commit can resume it`,
      help: "to resume it, remove suspend from Git and then run flux resume",
      locations: [{ object, path: ["spec", "suspend"], label: "stops the root" }],
    }
  );
}

export function rootProblems(plan: CheckedCluster): SyncProblem[] {
  const { base, head } = plan;
  const [old, now] = [base, head].map((declared) => declared?.owners.values().next().value);
  // Flux Operator creates both objects again from `sync`.
  if (!old?.manifest || !now || base === head || appliedInstance(head)?.spec.sync) return [];
  const problem = ofPruning(plan, old, now) ?? ofSourceRef(plan, old, now) ?? ofSuspension(old, now);
  return problem ? [problem] : [];
}
