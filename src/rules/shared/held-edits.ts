import { nameLocation, type ProblemLocation } from "../../build/declared/locations.js";
import { editLocation, firstEdit } from "../../build/origins/locate.js";
import { listObjects } from "../../flux/kube-object.js";
import type { BlockedBy } from "../../plan/blocked-by.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails, Subject } from "../../plan/problem.js";

interface HeldEdit {
  readonly blockedBy: BlockedBy;
  readonly subject: Subject;
  readonly locations: readonly ProblemLocation[];
  readonly isRemoval: boolean;
}

/** The edits that wait behind a suspension or a pinned source. */
export function heldEdits({ releases, objects }: ClusterPlan): HeldEdit[] {
  const ofObjects = [...objects.blocked.values()].flatMap(({ before, after, blockedBy }): HeldEdit[] => {
    const object = after ?? before;
    if (!object || blockedBy.code) return [];
    const location = after ? editLocation(before, after, "edited") : nameLocation(object, "removed");
    return [{ blockedBy, subject: object, locations: [location], isRemoval: !after }];
  });
  const ofReleases = releases.flatMap(({ blockedBy, blockedFiles = [], object, base, head, verdict }): HeldEdit[] => {
    if (!blockedBy) return [];
    const files = blockedFiles.flatMap(({ before, after }): ProblemLocation[] => {
      const span = firstEdit(before, after);
      return span ? [{ span, label: "edited" }] : [];
    });
    const source = head?.request && head.declared.index.find(head.request.sourceRef);
    // An edit to the HelmRelease itself deploys, unless the whole release is held.
    const blocked = [...(verdict === "held" ? [object] : []), ...(source && source === blockedBy.by ? [source] : [])];
    const own = blocked.flatMap((part) => {
      const old = base?.declared.index.get(part.key);
      return old && old.hash !== part.hash ? [editLocation(old, part, "edited")] : [];
    });
    if (verdict !== "held" && own.length + files.length === 0) return [];
    return [{ blockedBy, subject: object, locations: [...own, ...files], isRemoval: false }];
  });
  return [...ofReleases, ...ofObjects];
}

/** `field` is the field that blocks the edit, in the spec of the suspended object or pinned source. */
export function waiting({ blockedBy, subject, locations }: HeldEdit, field: string): Omit<ProblemDetails, "help"> {
  const { reason, by } = blockedBy;
  return {
    subject,
    cause: reason,
    message: (subjects) => `the edit to ${listObjects(subjects)} waits: ${reason}`,
    locations: [...locations, ...(by ? [{ object: by, path: ["spec", field], label: "blocks the edit" }] : [])],
  };
}
