import { inEachPlan } from "../rule.js";
import { heldEdits, waiting } from "./held-edits.js";

const HELP = "after the merge, bring the edit to that ref, or move spec.ref";

export const sourcePinned = inEachPlan((plan) =>
  heldEdits(plan)
    .filter(({ hold }) => hold.kind === "pinned")
    .map((edit) => ({ ...waiting(edit, "ref"), rule: "source-pinned", help: HELP })),
);
