import { inEachPlan } from "../rule.js";
import { heldEdits, waiting } from "./held-edits.js";

const HELP = "resume it when the edit should deploy; all that has piled up then deploys at once";

/** Whoever suspends something in this very change knows of it. */
export const suspended = inEachPlan((plan) =>
  heldEdits(plan)
    .filter(({ hold, isRemoval }) => hold.kind === "suspended" && hold.isStanding && !isRemoval)
    .map((edit) => ({ ...waiting(edit, "suspend"), rule: "suspended", help: HELP })),
);
