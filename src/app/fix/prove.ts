import type { Declared } from "../../build/declared/model.js";
import { describeObject } from "../../flux/kube-object.js";
import type { Tree } from "../../lib/git/tree.js";
import { identityOf, newProblems, type Problem } from "../../plan/problem.js";
import type { Review } from "../../rules/rule.js";
import type { Attempt, ProofFailure } from "./attempt.js";
import { compareBuilds } from "./compare-builds.js";
import { compareFiles } from "./compare-files.js";

/** Builds and checks edited versions of the working tree, which exist only in memory. */
export interface Reviewer {
  /** The result of `check` with the user's flags. */
  review(tree: Tree): Promise<Review>;
  /** The findings in a review that are to be repaired. */
  toRepair(review: Review): Promise<Problem[]>;
  /** The result of `check` for all clusters, against another base if one is given. */
  reviewAll(tree: Tree, base?: Tree): Promise<Review>;
  /** Leaves out the findings that are excluded, silenced or accepted. */
  unsuppressed(review: Review, problems: readonly Problem[]): Promise<Problem[]>;
  buildAll(tree: Tree): Promise<readonly Declared[]>;
  /** The tips of the branch that the change lands on. */
  tips(): Promise<readonly Tree[]>;
  /** A finding's message, with secrets hidden. */
  describe(tree: Tree, problem: Problem): Promise<string>;
  /** Throws `CannotFix`. */
  requireWritable(file: string): void;
}

/** The errors and unsuppressed warnings that the edits cause. */
export async function newFindings(
  reviewer: Reviewer,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<Problem[]> {
  const [before, after] = [await reviewer.reviewAll(tree), await reviewer.reviewAll(edited)];
  const caused = newProblems(before.problems, after.problems).filter(
    (each) => !attempts.some(({ isOldProblem }) => isOldProblem?.(each)),
  );
  const ofSeverity = (wanted: Problem["severity"]): Problem[] => caused.filter(({ severity }) => severity === wanted);
  return [...ofSeverity("error"), ...(await reviewer.unsuppressed(after, ofSeverity("warning")))];
}

/**
 * The proof that every repair must pass, cheapest part first. An empty result means that it passed.
 * `isRepairedLater` allows a new finding that another repair will remove.
 */
export async function prove(
  reviewer: Reviewer,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
  isRepairedLater: (finding: Problem) => boolean,
): Promise<ProofFailure[]> {
  const inFiles = compareFiles(tree, edited, attempts);
  if (inFiles.length > 0) return inFiles;
  const inBuilds = await compareBuilds(await reviewer.buildAll(tree), await reviewer.buildAll(edited), attempts);
  if (inBuilds.length > 0) return inBuilds;
  const caused = (await newFindings(reviewer, tree, edited, attempts)).filter((each) => !isRepairedLater(each));
  const left = new Set((await reviewer.reviewAll(edited)).problems.map(identityOf));
  const remaining = attempts
    .flatMap(({ problems }) => problems)
    .filter((each) => edited.hash === tree.hash || left.has(identityOf(each)));
  const subjects = [...caused, ...remaining].map(({ subject }) => describeObject(subject));
  const [first] = caused;
  const reason = first
    ? `it would cause a new ${first.severity}, ${first.rule}: ${await reviewer.describe(edited, first)}`
    : "the finding would still be there after the edit";
  return subjects.length > 0 ? [{ reason, subjects }] : [];
}
