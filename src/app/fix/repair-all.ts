import { describeObject } from "../../flux/kube-object.js";
import { memoryFile, Tree } from "../../lib/git/tree.js";
import { identityOf, type Problem } from "../../plan/problem.js";
import { type Attempt, isRefusal, orRefusal, type ProofFailure, type Refusal } from "./attempt.js";
import { planBumps } from "./bump.js";
import { editedTexts } from "./edit.js";
import { encodedLike } from "./lines.js";
import { planMigrations } from "./migration/plan.js";
import { newFindings, prove, type Reviewer } from "./prove.js";
import { planSmallRepairs } from "./small-repairs.js";

interface Repaired extends Pick<Attempt, "summary" | "problems"> {
  readonly files: readonly string[];
  readonly notes: readonly string[];
}

interface Repairs {
  readonly tree: Tree;
  readonly repaired: readonly Repaired[];
  /** The findings of the final tree whose repair was not applied. */
  readonly refused: readonly Refusal[];
}

/** One repair can lead to another, but such chains are short. */
const MAX_PASSES = 20;
const STEPS = ["small", "migrate-api", "bump-chart"] as const;

/** Repeats until nothing more can be repaired, so that a second run finds nothing to do. */
export async function repairAll(
  reviewer: Reviewer,
  start: Tree,
  unrepairable: readonly string[] = [],
): Promise<Repairs> {
  const isRepairedLater = (each: Problem): boolean =>
    each.repair !== undefined && !unrepairable.includes(identityOf(each));
  const [repaired, caused]: [Repaired[], Problem[]] = [[], []];
  let tree = start;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const [before, refused]: [Tree, Refusal[]] = [tree, []];
    for (const step of STEPS) {
      const from = tree;
      const result = await applyProven(
        from,
        await plan(step, reviewer, from),
        reviewer.requireWritable,
        (edited, attempts) => prove(reviewer, from, edited, attempts, isRepairedLater),
      );
      refused.push(...result.refused);
      if (result.kept.length === 0) continue;
      const after = await reviewer.reviewAll(result.tree);
      for (const { summary, problems, edits, notes } of result.kept)
        repaired.push({
          summary,
          problems,
          files: [...editedTexts(tree, edits).keys()].sort(),
          notes: notes?.(after) ?? [],
        });
      caused.push(...(await newFindings(reviewer, tree, result.tree, result.kept)));
      tree = result.tree;
    }
    if (tree !== before) continue;
    // If a repair caused a finding that no later repair removed, start again and this time refuse that repair.
    const left = new Set(caused.length > 0 ? (await reviewer.reviewAll(tree)).problems.map(identityOf) : []);
    const stuck = caused.map(identityOf).filter((key) => left.has(key));
    return stuck.length > 0 ? repairAll(reviewer, start, [...unrepairable, ...stuck]) : { tree, repaired, refused };
  }
  throw new Error("the repairs keep undoing each other");
}

async function plan(step: (typeof STEPS)[number], reviewer: Reviewer, tree: Tree): Promise<(Attempt | Refusal)[]> {
  const review = await reviewer.review(tree);
  const wanted = await reviewer.toRepair(review);
  const own = wanted.filter(({ repair }) => step === (STEPS.find((each) => each === repair?.kind) ?? "small"));
  if (own.length === 0) return [];
  if (step === "migrate-api") return planMigrations(own, review, await reviewer.buildAll(tree));
  return step === "bump-chart" ? planBumps(own, review, await reviewer.tips()) : planSmallRepairs(own, tree);
}

/** Throws `CannotFix`. */
function withEdits(requireWritable: Reviewer["requireWritable"], tree: Tree, attempts: readonly Attempt[]): Tree {
  const edits = attempts.flatMap((each) => each.edits);
  for (const { file } of edits) requireWritable(file);
  const files = [...editedTexts(tree, edits)].map(
    ([file, text]) => [file, memoryFile(encodedLike(tree.read(file) ?? Buffer.alloc(0), text), file)] as const,
  );
  return new Tree([...tree.files, ...files]);
}

/** Separates the attempts that a failure points to from the others, or else splits the batch in half. */
function split(batch: readonly Attempt[], failures: readonly ProofFailure[]): Attempt[][] {
  const half = Math.floor(batch.length / 2);
  const blamed = new Set(failures.flatMap(({ subjects }) => subjects));
  const suspects = batch.filter(
    ({ problems, edits }) =>
      problems.some(({ subject }) => blamed.has(describeObject(subject))) || edits.some(({ file }) => blamed.has(file)),
  );
  return suspects.length > 0 && suspects.length < batch.length
    ? [batch.filter((each) => !suspects.includes(each)), suspects]
    : [batch.slice(0, half), batch.slice(half)];
}

/** Proves all attempts at once, and in smaller batches if that fails, because each proof needs a rebuild. */
export async function applyProven(
  start: Tree,
  planned: readonly (Attempt | Refusal)[],
  requireWritable: Reviewer["requireWritable"],
  proof: (edited: Tree, attempts: readonly Attempt[]) => Promise<ProofFailure[]>,
): Promise<{ tree: Tree; kept: Attempt[]; refused: Refusal[] }> {
  const [possible, kept, refused]: [Attempt[], Attempt[], Refusal[]] = [[], [], []];
  let tree = start;
  const add = async (batch: readonly Attempt[]): Promise<void> => {
    const attempts = [...kept, ...batch];
    const edited = orRefusal([], () => withEdits(requireWritable, start, attempts));
    const failures = isRefusal(edited) ? [{ reason: edited.reason, subjects: [] }] : await proof(edited, attempts);
    const [first] = failures;
    if (first && batch.length > 1) for (const part of split(batch, failures)) await add(part);
    else if (first) refused.push(...batch.map(({ problems }) => ({ problems, reason: first.reason })));
    else if (!isRefusal(edited)) {
      kept.push(...batch);
      tree = edited;
    }
  };
  // An edit that cannot be made at all is refused without a rebuild.
  for (const each of planned) {
    const alone = isRefusal(each) ? each : orRefusal(each.problems, () => withEdits(requireWritable, start, [each]));
    if (isRefusal(alone)) refused.push(alone);
    else if (!isRefusal(each)) possible.push(each);
  }
  if (possible.length > 0) await add(possible);
  return { tree, kept, refused };
}
