import type { Cluster } from "../cluster/model.js";
import type { Sighting } from "../findings/merge.js";
import type { Tree } from "../git/tree.js";
import { sightingKey } from "../rules/run-rules.js";
import type { Attempt, Outcome, ProofFailure } from "./attempt.js";
import { compareBuilds } from "./compare-builds.js";
import { compareFiles } from "./compare-files.js";

/** Builds and checks edited versions of the working tree, which exist only in memory. */
export interface Reviewer {
  /** The result of `check` with the user's flags, and the findings in it that are to be repaired. */
  findings(tree: Tree): Promise<{ outcome: Outcome; wanted: readonly Sighting[] }>;
  /** The result of `check` for all clusters. */
  reviewAll(tree: Tree): Promise<Outcome>;
  /** Leaves out the findings that are excluded, silenced or accepted. */
  unsuppressed(outcome: Outcome, sightings: readonly Sighting[]): Promise<Sighting[]>;
  buildAll(tree: Tree): Promise<readonly Cluster[]>;
  /** The tips of the branch that the change lands on. */
  tips(): Promise<readonly Tree[]>;
  /** A finding's message, with secrets hidden. */
  describe(tree: Tree, sighting: Sighting): Promise<string>;
  /** Throws `CannotFix`. */
  requireWritable(file: string): void;
}

/** The errors and unsuppressed warnings that the edits cause. */
export async function newFindings(
  reviewer: Reviewer,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<Sighting[]> {
  const [before, after] = [await reviewer.reviewAll(tree), await reviewer.reviewAll(edited)];
  const ofSeverity = (severity: Sighting["severity"]): Sighting[] => {
    const known = new Set(
      before.sightings.filter((each) => each.severity === severity || each.severity === "error").map(sightingKey),
    );
    return after.sightings.filter(
      (each) =>
        each.severity === severity &&
        !known.has(sightingKey(each)) &&
        !attempts.some(({ isOldProblem }) => isOldProblem?.(each)),
    );
  };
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
  isRepairedLater: (finding: Sighting) => boolean,
): Promise<ProofFailure[]> {
  const inFiles = compareFiles(
    tree,
    edited,
    attempts.flatMap(({ edits }) => edits),
  );
  if (inFiles.length > 0) return inFiles;
  const inBuilds = await compareBuilds(await reviewer.buildAll(tree), await reviewer.buildAll(edited), attempts);
  if (inBuilds.length > 0) return inBuilds;
  const caused = (await newFindings(reviewer, tree, edited, attempts)).filter((each) => !isRepairedLater(each));
  const left = new Set((await reviewer.reviewAll(edited)).sightings.map(sightingKey));
  const remaining = attempts
    .flatMap(({ sightings }) => sightings)
    .filter((each) => edited.digest === tree.digest || left.has(sightingKey(each)));
  const subjects = [...caused, ...remaining].map(({ subject }) => subject);
  const [first] = caused;
  const reason = first
    ? `it would cause a new ${first.severity}, ${first.rule}: ${await reviewer.describe(edited, first)}`
    : "the finding would still be there after the edit";
  return subjects.length > 0 ? [{ reason, subjects }] : [];
}
