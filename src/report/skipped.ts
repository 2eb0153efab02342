import { describeObject } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import type { CheckedCluster } from "../rules/rule.js";
import type { Skipped } from "./report.js";

/** Everything in a cluster that could not be checked, each with its reason. */
export function skippedIn({ name: cluster, head, unchecked, objects }: CheckedCluster): Skipped[] {
  const owners = [...head.owners.values()];
  const unseen =
    "its Kustomization is not in Git, so its namespace, variables, decryption and pruning were not checked";
  const targets = unique(owners.filter(({ destination }) => destination !== "").map(describeObject));
  return [
    ...(owners.some(({ isUnseen }) => isUnseen)
      ? [{ subject: `Entry ${head.clusterRoot.path || "."}`, reason: unseen }]
      : []),
    ...owners.flatMap((owner) => owner.skips.map((reason) => ({ subject: describeObject(owner), reason }))),
    ...owners
      .filter(({ state, objects }) => state === "failed" && objects.length === 0)
      .map((owner) => ({
        subject: describeObject(owner),
        reason: "it does not build, so its objects are unknown",
      })),
    ...targets.map((subject) => ({ subject, reason: "it applies to another cluster, whose APIs are not known" })),
    ...unchecked.map(({ subject, reason }) => ({ subject: describeObject(subject), reason })),
    ...[...objects.withheld.values()].flatMap(({ before, after, why }) => {
      const object = after ?? before;
      return object && "unknown" in why ? [{ subject: describeObject(object), reason: why.unknown }] : [];
    }),
  ].map((each) => ({ cluster, ...each }));
}
