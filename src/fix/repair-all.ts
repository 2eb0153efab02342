import type { Cluster } from "../cluster/model.js";
import type { Sighting } from "../findings/merge.js";
import { memoryFile, Tree } from "../git/tree.js";
import { sightingKey } from "../rules/run-rules.js";
import { type Attempt, CannotFix, editedTexts, isRefusal, type Outcome, type Refusal } from "./attempt.js";
import { planBumps } from "./bump.js";
import { inDressOf } from "./lines.js";
import { planMigrations } from "./migration/plan.js";
import { otherDifference } from "./migration/proof.js";
import { planSmallRepairs } from "./small-repairs.js";

/** How a state of the working tree that exists only in memory is built and judged. */
export interface Bench {
  /** What `check` makes of it, and which of those findings are to be repaired. */
  findings(tree: Tree): Promise<{ outcome: Outcome; wanted: readonly Sighting[] }>;
  /** The same review, of all clusters. */
  reviewAll(tree: Tree): Promise<Outcome>;
  buildAll(tree: Tree): Promise<readonly Cluster[]>;
  /** The tips of the branch that the change lands on. */
  tips(): Promise<readonly Tree[]>;
  /** A finding's message, fit to show. */
  describe(tree: Tree, sighting: Sighting): Promise<string>;
  /** Throws `CannotFix`. */
  requireWritable(file: string): void;
}

export interface Repaired {
  readonly summary: string;
  readonly sightings: readonly Sighting[];
  readonly files: readonly string[];
  readonly notes: readonly string[];
}

export interface Repairs {
  readonly tree: Tree;
  readonly repaired: readonly Repaired[];
  /** About findings of the final tree. */
  readonly refused: readonly Refusal[];
}

/** One repair can bring the next to light, but never for long. */
const MOST_PASSES = 20;

/** Repairs until nothing more can be, so that a second run finds nothing to do. */
export async function repairAll(bench: Bench, start: Tree): Promise<Repairs> {
  const repaired: Repaired[] = [];
  let tree = start;
  for (let pass = 1; ; pass++) {
    const refused: Refusal[] = [];
    const before = tree;
    for (const step of [smallRepairs, migrations, bumps]) {
      const result = await step(bench, tree);
      repaired.push(...result.repaired);
      refused.push(...result.refused);
      tree = result.tree;
    }
    if (tree === before) return { tree, repaired, refused };
    if (pass === MOST_PASSES) throw new Error("the repairs keep undoing each other");
  }
}

async function smallRepairs(bench: Bench, tree: Tree): Promise<Repairs> {
  const { wanted } = await bench.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind !== "migrate-api" && repair?.kind !== "bump-chart");
  return keepProven(bench, tree, planSmallRepairs(own, tree));
}

async function migrations(bench: Bench, tree: Tree): Promise<Repairs> {
  const { outcome, wanted } = await bench.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind === "migrate-api");
  const clusters = own.length > 0 ? await bench.buildAll(tree) : [];
  return keepProven(bench, tree, planMigrations(own, outcome, clusters), async (edited, attempts) =>
    otherDifference(
      clusters,
      await bench.buildAll(edited),
      attempts.flatMap(({ moved }) => moved),
    ),
  );
}

async function bumps(bench: Bench, tree: Tree): Promise<Repairs> {
  const { outcome, wanted } = await bench.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind === "bump-chart");
  return keepProven(bench, tree, planBumps(own, outcome, own.length > 0 ? await bench.tips() : []));
}

/** Throws `CannotFix`. */
function withEdits(bench: Bench, tree: Tree, attempts: readonly Attempt[]): Tree {
  const edits = attempts.flatMap((each) => each.edits);
  for (const { file } of edits) bench.requireWritable(file);
  const files = [...editedTexts(tree, edits)].map(
    ([file, text]) => [file, memoryFile(inDressOf(tree.read(file) ?? Buffer.alloc(0), text), file)] as const,
  );
  return new Tree([...tree.files, ...files]);
}

type Proof<Planned> = (edited: Tree, attempts: readonly Planned[]) => Promise<string | undefined>;

/** Tries everything at once, and on failure each half, so that one bad repair costs few rebuilds and no good one. */
async function keepProven<Planned extends Attempt>(
  bench: Bench,
  tree: Tree,
  planned: readonly (Planned | Refusal)[],
  proof?: Proof<Planned>,
): Promise<Repairs> {
  const refused = planned.filter(isRefusal);
  const kept: Planned[] = [];
  let result = tree;
  const add = async (batch: readonly Planned[]): Promise<void> => {
    const [first, second] = batch;
    if (!first) return;
    const attempts = [...kept, ...batch];
    try {
      const edited = withEdits(bench, tree, attempts);
      const objection = (await proof?.(edited, attempts)) ?? (await objectionTo(bench, tree, edited, attempts));
      if (objection) throw new CannotFix(objection);
      kept.push(...batch);
      result = edited;
    } catch (error) {
      if (!(error instanceof CannotFix)) throw error;
      if (!second) return void refused.push({ sightings: first.sightings, reason: error.message });
      await add(batch.slice(0, batch.length >> 1));
      await add(batch.slice(batch.length >> 1));
    }
  };
  await add(planned.flatMap((each) => (isRefusal(each) ? [] : [each])));
  if (kept.length === 0) return { tree, repaired: [], refused };
  const after = await bench.reviewAll(result);
  const repaired = kept.map(({ summary, sightings, edits, notes }) => ({
    summary,
    sightings,
    files: [...editedTexts(tree, edits).keys()].sort(),
    notes: notes?.(after) ?? [],
  }));
  return { tree: result, repaired, refused };
}

async function objectionTo(
  bench: Bench,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<string | undefined> {
  const [before, after] = [await bench.reviewAll(tree), await bench.reviewAll(edited)];
  const errorsIn = ({ sightings }: Outcome): Sighting[] => sightings.filter(({ severity }) => severity === "error");
  const known = new Set(errorsIn(before).map(sightingKey));
  const brought = errorsIn(after).find(
    (error) => !known.has(sightingKey(error)) && !attempts.some(({ excuses }) => excuses?.(error)),
  );
  if (brought) return `it would bring a new error, ${brought.rule}: ${await bench.describe(edited, brought)}`;
  const left = new Set(after.sightings.map(sightingKey));
  const remains = attempts.some(({ sightings }) => sightings.some((each) => left.has(sightingKey(each))));
  return remains || edited.digest === tree.digest ? "the finding would still be there after the edit" : undefined;
}
