import { lineageOf, type Owner } from "../../build/declared/model.js";
import { describeObject } from "../../flux/kube-object.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { messageOf, type Problem, type ProblemDetails } from "../../plan/problem.js";
import { isOwnerEdited } from "../../plan/touched.js";
import type { Change, CheckedCluster } from "../rule.js";
import { unreadEdits } from "./unread-edits.js";

/** The problems that stop an owner at the head and did so at the base. */
export function existingFailures({ problems, brought }: CheckedCluster): Problem[] {
  return problems.filter((problem) => problem.stops !== undefined && !brought.includes(problem));
}

export function isBuildFailure({ rule }: Problem): boolean {
  return rule === "build-failed" || rule === "yaml-invalid";
}

/** Whether the change has to deploy through this owner. Everything in a cluster deploys through its root. */
function isAffected(owner: Owner, plan: ClusterPlan, change: Change): boolean {
  const { base, head, releases } = plan;
  const isEdited = (each: Owner): boolean => isOwnerEdited(base?.owners.get(each.id), each);
  if (owner.parentId !== undefined) return isEdited(owner);
  const isBelow = (id: string): boolean => lineageOf(head, id).includes(owner);
  return (
    [...head.owners.values()].some((each) => isBelow(each.id) && isEdited(each)) ||
    releases.some(
      ({ object, verdict, isRoutine }) => verdict !== "unchanged" && !isRoutine && isBelow(object.ownerId),
    ) ||
    unreadEdits(plan, change).length > 0
  );
}

function warningAbout(owner: Owner, problem: Problem): ProblemDetails {
  const isRoot = owner.parentId === undefined;
  return {
    severity: "warning",
    subject: owner,
    detail: problem.detail,
    message: `nothing will deploy through ${describeObject(owner)}, which already failed before this change: ${messageOf(problem)}`,
    help: problem.help,
    notes: [
      ...(isRoot ? ["Kustomizations that it applied before it broke keep running with their old specs"] : []),
      "the rest of this report says what Flux will do once it builds again",
    ],
    locations: problem.locations,
  };
}

/** A build that already failed is not the change's mistake, but it keeps the change from deploying. */
export function alreadyFailing(plan: CheckedCluster, change: Change): ProblemDetails[] {
  // Under `--all`, the failure itself is reported as an error.
  if (plan.base === plan.head || change.everything) return [];
  const failures = existingFailures(plan).filter(isBuildFailure);
  return [...plan.head.owners.values()].flatMap((owner) => {
    const first = failures.find(({ stops }) => stops === owner.id);
    return first && isAffected(owner, plan, change) ? [warningAbout(owner, first)] : [];
  });
}
