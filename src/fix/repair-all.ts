import type { Tree } from "../git/tree.js";
import type { Refusal } from "./attempt.js";
import { planBumps } from "./bump.js";
import { planMigrations } from "./migration/plan.js";
import { otherDifferences } from "./migration/proof.js";
import { keepProven, type Repaired, type Repairs, type Reviewer } from "./prove.js";
import { planSmallRepairs } from "./small-repairs.js";

/** One repair can bring the next to light, but never for long. */
const MOST_PASSES = 20;

/** Repairs until nothing more can be, so that a second run finds nothing to do. */
export async function repairAll(reviewer: Reviewer, start: Tree): Promise<Repairs> {
  const repaired: Repaired[] = [];
  let tree = start;
  for (let pass = 1; ; pass++) {
    const refused: Refusal[] = [];
    const before = tree;
    for (const step of [smallRepairs, migrations, bumps]) {
      const result = await step(reviewer, tree);
      repaired.push(...result.repaired);
      refused.push(...result.refused);
      tree = result.tree;
    }
    if (tree === before) return { tree, repaired, refused };
    if (pass === MOST_PASSES) throw new Error("the repairs keep undoing each other");
  }
}

async function smallRepairs(reviewer: Reviewer, tree: Tree): Promise<Repairs> {
  const { wanted } = await reviewer.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind !== "migrate-api" && repair?.kind !== "bump-chart");
  return keepProven(reviewer, tree, planSmallRepairs(own, tree));
}

async function migrations(reviewer: Reviewer, tree: Tree): Promise<Repairs> {
  const { outcome, wanted } = await reviewer.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind === "migrate-api");
  const clusters = own.length > 0 ? await reviewer.buildAll(tree) : [];
  return keepProven(reviewer, tree, planMigrations(own, outcome, clusters), async (edited, attempts) =>
    otherDifferences(
      clusters,
      await reviewer.buildAll(edited),
      attempts.flatMap(({ moved }) => moved),
    ),
  );
}

async function bumps(reviewer: Reviewer, tree: Tree): Promise<Repairs> {
  const { outcome, wanted } = await reviewer.findings(tree);
  const own = wanted.filter(({ repair }) => repair?.kind === "bump-chart");
  return keepProven(reviewer, tree, planBumps(own, outcome, own.length > 0 ? await reviewer.tips() : []));
}
