// Some changes are safe only after an earlier merge, such as one that switches off pruning. That merge cannot be part
// of the working tree, which holds the change itself. So it is made from the base, and written as a patch.

import { describeObject } from "../../flux/kube-object.js";
import type { Tree } from "../../lib/git/tree.js";
import { identityOf, newProblems, type Problem } from "../../plan/problem.js";
import type { Review } from "../../rules/rule.js";
import type { Attempt, ProofFailure, Refusal } from "./attempt.js";
import { prove, type Reviewer } from "./prove.js";
import { applyProven } from "./repair-all.js";
import { planSmallRepairs } from "./small-repairs.js";

interface FirstMerge {
  /** The base with the edits. */
  readonly tree: Tree;
  readonly kept: readonly Attempt[];
  readonly refused: readonly Refusal[];
}

/** Once the edits are merged, the change must no longer have the findings, and must have no new error or warning. */
async function proveSecondMerge(
  reviewer: Reviewer,
  review: Review,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<ProofFailure[]> {
  const second = await reviewer.reviewAll(review.head, edited);
  const wanted = new Set(attempts.flatMap(({ problems }) => problems.map(identityOf)));
  const remaining = second.problems.filter((each) => wanted.has(identityOf(each)));
  const added = newProblems((await reviewer.reviewAll(review.head)).problems, second.problems);
  const caused = await reviewer.unsuppressed(
    second,
    added.filter(({ severity }) => severity !== "notice"),
  );
  const [first] = caused;
  const reason = first
    ? `after the first merge, this change would have a new ${first.severity}, ${first.rule}`
    : "the finding would still be there after the first merge";
  const subjects = [...caused, ...remaining].map(({ subject }) => describeObject(subject));
  return subjects.length > 0 ? [{ reason, subjects }] : [];
}

/** The edits to the base that the findings of `review` need merged first, as far as they pass the proof. */
export async function planFirstMerge(reviewer: Reviewer, review: Review): Promise<FirstMerge> {
  const { base } = review;
  const wanted = await reviewer.unsuppressed(
    review,
    review.problems.filter(({ firstMerge, severity }) => firstMerge && severity !== "notice"),
  );
  const asRepair = (problem: Problem): Problem => ({ ...problem, repair: problem.firstMerge });
  const planned = planSmallRepairs(wanted.map(asRepair), base);
  const { tree, kept, refused } = await applyProven(
    base,
    planned,
    // Nothing is written to these files, and the change may have moved them.
    () => {},
    async (edited, attempts) => {
      const failures = await prove(reviewer, base, edited, attempts, () => false);
      return failures.length > 0 ? failures : proveSecondMerge(reviewer, review, edited, attempts);
    },
  );
  const withoutRepair = (problem: Problem): Problem => ({ ...problem, repair: undefined });
  return { tree, kept, refused: refused.map((each) => ({ ...each, problems: each.problems.map(withoutRepair) })) };
}
