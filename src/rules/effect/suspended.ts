import { isSuspended } from "../../build/declared/markers.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { lateSuspensionOn } from "../../plan/blocked-by.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { isNewlySuspended, type LateSuspension } from "../../plan/late-suspensions.js";
import type { ProblemDetails, Subject } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { RELEASE, setInlineTag } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { fluxCommand } from "../shared/flux-commands.js";
import { heldEdits, waiting } from "../shared/held-edits.js";

const RESUME = "resume it when the edit should deploy; every pending edit then deploys at once";
const TWO_COMMITS = "use two commits: merge the suspension first, and the edit once Flux has applied it";
const SUSPEND_BY_HAND = "run flux suspend before the merge: with reconcileStrategy: Revision, every commit upgrades";

/** A suspension that this change adds is deliberate, so only existing ones are reported. */
function waitingEdits(plan: ClusterPlan): ProblemDetails[] {
  return heldEdits(plan)
    .filter(({ blockedBy, isRemoval }) => blockedBy.kind === "suspended" && blockedBy.isStanding && !isRemoval)
    .map((edit) => {
      const { by } = edit.blockedBy;
      const help = by && !isSuspended(by) ? `${RESUME}: \`${fluxCommand(plan.head, "resume", by)}\`` : RESUME;
      return { ...waiting(edit, "suspend"), help };
    });
}

function notHeld({ object, isRace }: LateSuspension, subject: Subject, help: string): ProblemDetails {
  const outcome = isRace ? "may arrive too late to stop" : "arrives too late to stop";
  return {
    subject,
    detail: "late",
    cause: `late ${object.key}`,
    message: (subjects) =>
      `the suspension of ${describeObject(object)} ${outcome} the change to ${listObjects(subjects)}`,
    help,
    locations: [{ object, path: ["spec", "suspend"], label: "takes effect only once Flux has applied it" }],
  };
}

function editsNotHeld(plan: ClusterPlan): ProblemDetails[] {
  const ofReleases = plan.releases.flatMap(({ lateSuspension: late, object, head }) => {
    if (!late) return [];
    const request = head?.request;
    const isEveryCommit =
      request?.isBuilt && request.followsRevision && [object.key, request.holder.key].includes(late.object.key);
    return [notHeld(late, object, isEveryCommit ? SUSPEND_BY_HAND : TWO_COMMITS)];
  });
  const ofObjects = [...plan.objects.changes.values()].flatMap(({ change, before, after }) => {
    const object = after ?? before;
    if (!object || change === "orphan" || isNewlySuspended(plan, object)) return [];
    const late = lateSuspensionOn(plan, object.ownerId);
    return late ? [notHeld(late, object, TWO_COMMITS)] : [];
  });
  return [...ofReleases, ...ofObjects];
}

export default defineRule({
  id: "suspended",
  category: "Will not take effect",
  severity: "warning",
  summary: "An edit waits behind a suspension, or a new suspension may come too late",
  why: "A suspended HelmRelease, Kustomization or source does nothing. When it is resumed, every pending edit deploys at once.",
  firesWhen:
    "An edit, other than a removal, must pass through something that was and stays suspended. Or the change adds a suspension together with an edit that can reach the cluster first.",
  safeWay: "Resume it in the merge that should deploy. Merge a new suspension before the edit that it should stop.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [append(RELEASE, "  suspend: true")],
      change: [setInlineTag],
      at: "apps/web.yaml:12",
      names: "HelmRelease apps/web",
    },
    valid: { when: "when the change resumes it", also: [replace(RELEASE, "  suspend: true")] },
  },
  plan: (plan) => [...waitingEdits(plan), ...editsNotHeld(plan)],
});
