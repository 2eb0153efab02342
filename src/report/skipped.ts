import { describeObject } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import { type Unknown, unknown } from "../lib/unknown.js";
import type { Skipped } from "./report.js";
import type { ReportedCluster } from "./reported-cluster.js";

/** Everything in a cluster that could not be checked, each with its reason. */
export function skippedIn({ name: cluster, head, unchecked, objects }: ReportedCluster): Skipped[] {
  const owners = [...head.owners.values()];
  const settings = "targetNamespace, variables, decryption and pruning";
  const unseen = unknown("not-in-git", `its root Kustomization is not in Git, so ${settings} were not checked`);
  const failed = unknown("build-failed", "it does not build, so its objects are unknown");
  const elsewhere = unknown("needs-cluster", "it applies to another cluster, whose APIs are not known");
  const targets = unique(owners.filter(({ destination }) => destination !== "").map(describeObject));
  const skip = (subject: string, { code, reason }: Unknown): Skipped => ({ cluster, subject, code, reason });
  return [
    ...(owners.some(({ isUnseen }) => isUnseen) ? [skip(`Cluster ${cluster}`, unseen)] : []),
    ...owners.flatMap((owner) => owner.skips.map((why) => skip(describeObject(owner), why))),
    ...owners
      .filter(({ state, objects }) => state === "failed" && objects.length === 0)
      .map((owner) => skip(describeObject(owner), failed)),
    ...targets.map((subject) => skip(subject, elsewhere)),
    ...unchecked.map((each) => skip(describeObject(each.subject), each)),
    ...[...(objects?.blocked.values() ?? [])].flatMap(({ before, after, blockedBy }) => {
      const object = after ?? before;
      return object && blockedBy.kind === "unknown" ? skip(describeObject(object), blockedBy) : [];
    }),
  ];
}
