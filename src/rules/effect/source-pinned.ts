import { describeRef } from "../../load/sources/git-ref.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { setInlineTag } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { heldEdits, waiting } from "../shared/held-edits.js";

const HELP = "after the merge, bring the edit to that ref, or change spec.ref";

/** With no target branch, the verdicts assume that the change is delivered. A tag or commit never delivers it by itself. */
function pinnedRoot({ base, head, objects, releases }: ClusterPlan): ProblemDetails[] {
  const follows = base?.sources.rootFollows;
  const source = [...head.owners.values()][0]?.source?.object;
  if (!follows || follows.type === "branch" || !source || objects.changes.size + releases.length === 0) return [];
  return [
    {
      subject: source,
      message: `the merge alone deploys nothing: the cluster follows ${describeRef(follows)}`,
      help: HELP,
      locations: [{ object: source, path: ["spec", "ref", follows.type], label: "blocks the edit" }],
    },
  ];
}

export default defineRule({
  id: "source-pinned",
  category: "Will not take effect",
  severity: "notice",
  summary: "An edit does not deploy, because its source follows another ref",
  why: "A source on a tag, a commit or another branch does not see the merge.",
  firesWhen:
    "An edited file is read through a source on a tag, a commit or another branch, or the cluster does not follow the branch that the change is merged into.",
  safeWay: "After the merge, bring the edit to that ref, or move the source's `ref`.",
  examples: {
    invalid: { change: [setInlineTag], flags: { targetBranch: "staging" }, at: "apps/web.yaml:11", names: "staging" },
    valid: { when: "on the branch that the cluster follows", flags: { targetBranch: "main" } },
  },
  plan(plan, { workspace }) {
    const held = heldEdits(plan)
      .filter(({ blockedBy }) => blockedBy.kind === "pinned")
      .map((edit) => ({ ...waiting(edit, "ref"), help: HELP }));
    return [...held, ...(workspace.settings.targetBranch === undefined ? pinnedRoot(plan) : [])];
  },
});
