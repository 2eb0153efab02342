import type { Declared } from "../build/declared/model.js";
import { describeObject } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import { listOf } from "../lib/phrases.js";
import { type Unknown, unknown } from "../lib/unknown.js";
import type { Problem, Subject } from "../plan/problem.js";
import { isOwnerEdited } from "../plan/touched.js";
import type { Change, CheckedCluster } from "../rules/rule.js";
import { unreadEdits } from "../rules/shared/unread-edits.js";
import type { Skipped } from "./report.js";
import type { ReportedCluster } from "./reported-cluster.js";

type IsListed = (subject: Subject) => boolean;

/**
 * Which subjects may be listed as not checked for a change: the objects and releases that it alters, what those releases
 * render, the owners that apply them or whose inputs it edits, and whatever it causes a problem for.
 */
function listedFor(change: Change, plan: CheckedCluster, problems: readonly Problem[]): IsListed {
  const { name, base, head, objects, releases } = plan;
  const altered = [
    ...[...objects.changes.values(), ...objects.blocked.values()].flatMap(({ before, after }) => after ?? before ?? []),
    ...releases.flatMap(({ object, isRoutine, skips = [] }) => (isRoutine && skips.length === 0 ? [] : object)),
  ];
  const subjects = [
    ...altered,
    ...releases.flatMap(({ ships }) => ships?.render?.objects ?? []),
    ...altered.flatMap(({ ownerId }) => head.owners.get(ownerId) ?? []),
    ...[...head.owners.values()].filter((owner) => isOwnerEdited(base?.owners.get(owner.id), owner)),
    ...unreadEdits(plan, change).flatMap(({ owner }) => owner ?? []),
    ...problems.flatMap(({ cluster, subject }) => (cluster === name ? subject : [])),
  ];
  const names = new Set(subjects.map(describeObject));
  return (subject) => names.has(describeObject(subject));
}

function skippedIn({ name: cluster, head, unchecked, objects }: ReportedCluster, isListed: IsListed): Skipped[] {
  const owners = [...head.owners.values()].filter(isListed);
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
    ...unreadKinds(head),
    ...targets.map((subject) => skip(subject, elsewhere)),
    ...unchecked
      .filter(({ subject, edited }) => edited || isListed(subject))
      .map((each) => skip(describeObject(each.subject), each)),
    ...[...(objects?.blocked.values() ?? [])].flatMap(({ before, after, blockedBy }) => {
      const object = after ?? before;
      return object && blockedBy.kind === "unknown" ? skip(describeObject(object), blockedBy) : [];
    }),
  ];
}

/** What could not be checked, each with its reason. For a change, that is only what the change touches. */
export function skippedItemsOf(
  clusters: readonly ReportedCluster[],
  problems: readonly Problem[],
  change: Change | undefined,
): Skipped[] {
  if (!change || change.everything) return clusters.flatMap((cluster) => skippedIn(cluster, () => true));
  return change.plans.flatMap((plan) => skippedIn(plan, listedFor(change, plan, problems)));
}

/** The kinds that the account which read the cluster was not allowed to list. */
export function unreadKinds({ clusterRoot, facts: { observed } }: Declared): Skipped[] {
  const partlyRead = new Map(Object.entries(observed?.snapshot.partlyRead ?? {}));
  return (observed?.snapshot.unread ?? []).map((kind) => {
    const onlyIn = partlyRead.get(kind);
    return {
      cluster: clusterRoot.name,
      subject: `objects of the kind ${kind}`,
      code: "needs-cluster",
      reason: `the account that read ${observed?.source} may ${onlyIn ? `list them only in ${listOf(onlyIn)}` : "not list them"}`,
    };
  });
}
