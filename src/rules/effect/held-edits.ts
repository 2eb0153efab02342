import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { editSite, firstEdit } from "../../findings/locate.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Hold } from "../../plan/holds.js";
import { nameSite, type Observation, type Site } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";

interface HeldEdit {
  readonly hold: Hold;
  readonly subject: string;
  readonly sites: readonly Site[];
  readonly isRemoval: boolean;
}

function heldEdits({ releases, objects }: ClusterPlan): HeldEdit[] {
  const ofObjects = [...objects.withheld.values()].flatMap(({ before, after, why }): HeldEdit[] => {
    const object = after ?? before;
    if (!object || !("hold" in why)) return [];
    return [
      {
        hold: why.hold,
        subject: describeObject(object),
        sites: [after ? editSite(before, after, "edited") : nameSite(object, "removed")],
        isRemoval: !after,
      },
    ];
  });
  const ofReleases = releases.flatMap(({ held, object, base }): HeldEdit[] => {
    if (!held) return [];
    const files = held.files.flatMap(({ before, after }): Site[] => {
      const place = firstEdit(before, after);
      return place ? [{ place, label: "edited" }] : [];
    });
    const own = base && base.object.digest !== object.digest ? [editSite(base.object, object, "edited")] : [];
    return [{ hold: held.hold, subject: describeObject(object), sites: [...own, ...files], isRemoval: false }];
  });
  return [...ofReleases, ...ofObjects];
}

function observe(
  { hold, subject, sites }: HeldEdit,
  rule: Observation["rule"],
  field: string,
  help: string,
): Observation {
  return {
    rule,
    subject,
    cause: hold.reason,
    message: (subjects) => `the edit to ${listOf(subjects)} waits: ${hold.reason}`,
    help,
    sites: [...sites, ...(hold.by ? [{ object: hold.by, path: ["spec", field], label: "holds the edit" }] : [])],
  };
}

export const suspended = inEachPlan((plan) =>
  heldEdits(plan)
    .filter(({ hold, isRemoval }) => hold.kind === "suspended" && hold.isStanding && !isRemoval)
    .map((edit) =>
      observe(
        edit,
        "suspended",
        "suspend",
        "resume it when the edit should deploy; all that has piled up then deploys at once",
      ),
    ),
);

export const sourcePinned = inEachPlan((plan) =>
  heldEdits(plan)
    .filter(({ hold }) => hold.kind === "pinned")
    .map((edit) =>
      observe(edit, "source-pinned", "ref", "after the merge, bring the edit to that ref, or move spec.ref"),
    ),
);
