import { setInlineTag } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { heldEdits, waiting } from "../shared/held-edits.js";

const HELP = "after the merge, bring the edit to that ref, or move spec.ref";

export default defineRule({
  id: "source-pinned",
  category: "Will not take effect",
  severity: "notice",
  summary: "An edit is behind a source that does not deliver it",
  why: "A source on a tag, a commit or another branch does not see the merge.",
  firesWhen: "An edit is behind such a source, or the cluster follows another branch than the change lands on.",
  safeWay: "After the merge, bring the edit to that ref, or move the source's `ref`.",
  examples: {
    invalid: { change: [setInlineTag], flags: { targetBranch: "staging" }, at: "apps/web.yaml:11", names: "staging" },
    valid: { when: "on the branch that the cluster follows", flags: { targetBranch: "main" } },
  },
  plan(plan) {
    return heldEdits(plan)
      .filter(({ blockedBy }) => blockedBy.kind === "pinned")
      .map((edit) => ({ ...waiting(edit, "ref"), help: HELP }));
  },
});
