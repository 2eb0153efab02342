// For a long run: TEST_CHANGES=1000 npx vitest run test/cluster/deferral-property.test.ts
// To repeat the changes around one that failed: TEST_SEED=N TEST_CHANGES=4.
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { createRepository } from "../support/repository.js";
import { randomEdit, TANGLED_FLEET } from "../support/tangled-fleet.js";

/** Each change of a series starts from the result of the last, so that the base has mistakes too. */
const SERIES_LENGTH = 4;
const FIRST_SEED = Number(process.env.TEST_SEED ?? 1);
const SEEDS = Array.from(
  { length: Math.ceil(Number(process.env.TEST_CHANGES ?? 12) / SERIES_LENGTH) },
  (_, index) => FIRST_SEED + index,
);

function picker(seed) {
  let count = 0;
  return (items) => items[createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() % items.length];
}

/** Only the list of what was not checked may differ: it leaves out the Kustomizations that were not built. */
function outcome(checking) {
  return checking.then(
    ({ skipped: _, ...report }) => report,
    (error) => ({ error: error.message }),
  );
}

test.each(SEEDS)("random changes give the same report as when everything is built (seed %i)", async (seed) => {
  const pick = picker(seed);
  const repository = createRepository(TANGLED_FLEET);
  repository.git("tag", "v1");
  const files = { ...TANGLED_FLEET };
  for (let step = 0; step < SERIES_LENGTH; step++) {
    for (let edits = pick([1, 1, 1, 2, 3]); edits > 0; edits--) {
      const edit = randomEdit(files, pick);
      repository.write(edit);
      Object.assign(files, edit);
      for (const path of Object.keys(edit)) if (edit[path] === null) delete files[path];
    }
    const options = { base: "HEAD~", head: repository.commit(), all: false };
    const full = await outcome(repository.check({ ...options, buildEverything: true }));
    expect(await outcome(repository.check(options)), repository.git("show", "--format=")).toEqual(full);
  }
});
