import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { lateSuspensionOn } from "../../plan/holds.js";
import { isNewlySuspended, type LateSuspension } from "../../plan/late-suspensions.js";
import type { Observation } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";
import { heldEdits, waiting } from "./held-edits.js";

const RESUME = "resume it when the edit should deploy; all that has piled up then deploys at once";
const TWO_COMMITS = "use two commits: merge the suspension first, and the edit once Flux has applied it";
const SUSPEND_BY_HAND =
  "run flux suspend before the merge, since under Revision even the suspension's own commit upgrades";

/** Whoever suspends something in this very change knows that it holds. */
function waitingEdits(plan: ClusterPlan): Observation[] {
  return heldEdits(plan)
    .filter(({ hold, isRemoval }) => hold.kind === "suspended" && hold.isStanding && !isRemoval)
    .map((edit) => ({ ...waiting(edit, "suspend"), rule: "suspended", help: RESUME }));
}

function notHeld({ object, isRace }: LateSuspension, subject: string, help: string): Observation {
  const outcome = isRace ? "may arrive too late to hold" : "arrives too late to hold";
  return {
    rule: "suspended",
    subject,
    detail: "late",
    cause: `late ${object.key}`,
    message: (subjects) => `the suspension of ${describeObject(object)} ${outcome} the change to ${listOf(subjects)}`,
    help,
    sites: [{ object, path: ["spec", "suspend"], label: "takes effect only once Flux has applied it" }],
  };
}

function editsNotHeld(plan: ClusterPlan): Observation[] {
  const ofReleases = plan.releases.flatMap(({ lateSuspension: late, object, head }) => {
    if (!late) return [];
    const request = head?.request;
    const isEveryCommit =
      request?.isBuilt && request.followsRevision && [object.key, request.holder.key].includes(late.object.key);
    return [notHeld(late, describeObject(object), isEveryCommit ? SUSPEND_BY_HAND : TWO_COMMITS)];
  });
  const ofObjects = [...plan.objects.changes.values()].flatMap(({ change, before, after }) => {
    const object = after ?? before;
    if (!object || change === "orphan" || isNewlySuspended(plan, object)) return [];
    const late = lateSuspensionOn(plan, object.applierId);
    return late ? [notHeld(late, describeObject(object), TWO_COMMITS)] : [];
  });
  return [...ofReleases, ...ofObjects];
}

export const suspended = inEachPlan((plan) => [...waitingEdits(plan), ...editsNotHeld(plan)]);
