import { execa } from "execa";
import fc from "fast-check";
import { beforeAll, expect, it } from "vitest";
import { substitute } from "../../src/flux/substitution/envsubst.js";
import { SubstitutionError } from "../../src/flux/substitution/error.js";
import { groupBy } from "../../src/lib/collections.js";

const VALUES = { A: "abcabc", B: "a/b.c-B*", E: "", N: "-2", G: "*b", D: "$${A}\\", W: "éßİ€a" };
const FAILURES_PER_MESSAGE = 12;

const noise = fc
  .array(fc.constantFrom(..."abcB012-./\\*?[]^$:#%,={} é", "$$", "${", "[a-c]", "[^a]", "\\/"), { maxLength: 3 })
  .map((pieces) => pieces.join(""));
const operator = fc.constantFrom(..."= := :- :+ :? : : # ## % %% / // /# /% ^ ^^ , ,, ^, -".split(" "), "");
const { line } = fc.letrec((tie) => ({
  operand: fc.oneof({ maxDepth: 3 }, noise, fc.constantFrom(..."ab12*", "*b", "b*", "-1", "${N}"), tie("expression")),
  tail: fc.oneof(fc.constant([]), fc.tuple(fc.constantFrom("/", ":", ""), tie("operand"))),
  expression: fc
    .oneof(
      { weight: 6, arbitrary: fc.tuple(fc.constantFrom(..."AABBDEU"), operator, tie("operand"), tie("tail")) },
      fc.tuple(fc.constantFrom(..."ABEUW"), operator),
      fc.tuple(fc.constantFrom("", "", "#"), fc.constantFrom(..."ABDEGNU"), fc.constant([])),
    )
    .map((pieces) => `\${${pieces.flat().join("")}}`),
  line: fc.tuple(noise, tie("expression"), noise).map((pieces) => pieces.join("")),
}));

function predict(text) {
  try {
    const { text: output, uses } = substitute(text, (name) =>
      Object.hasOwn(VALUES, name) ? { known: true, value: VALUES[name] } : undefined,
    );
    return { text, output, uses };
  } catch (error) {
    if (!(error instanceof SubstitutionError)) throw error;
    return { text, error: error.message };
  }
}

/** The command works line by line and stops at the first error, so only sound lines can share a run. */
function flux(lines, ...flags) {
  const options = { env: { PATH: process.env.PATH, ...VALUES }, extendEnv: false, stripFinalNewline: false };
  return execa("flux", ["envsubst", ...flags], { ...options, input: `${lines.join("\n")}\n`, reject: false });
}

async function expectSameOutput(cases, ...flags) {
  const { stdout, stderr } = await flux(
    cases.map(({ text }) => text),
    ...flags,
  );
  const lines = stdout.split("\n");
  const differing = cases.findIndex(({ output }, index) => output !== lines[index]);
  expect({ ours: cases[differing], theirs: lines[differing], stderr }).toEqual({ stderr: "" });
}

const cases = [...new Set(fc.sample(line, { seed: 7, numRuns: 30_000 }))].map(predict);
// Flux cuts a wide character in half where a glob has `?` or a lone `*`, which gives no YAML that it could read.
const sound = cases.filter(({ error, text }) => !error && !(/[^ -~]|W/.test(text) && /[#%]/.test(text)));
let coversAllForms = false;

beforeAll(async () => {
  await execa("flux", ["--version"]);
  coversAllForms = (await flux(["${U^^}"], "--strict")).failed;
});

const failingStrictly = ({ uses }) =>
  uses.some(({ failsWhenStrict }) => (coversAllForms ? failsWhenStrict !== "never" : failsWhenStrict === "always"));

it("gives the text that flux gives", async () => {
  expect(sound.length).toBeGreaterThan(5000);
  await expectSameOutput(sound);
});

it("fails where flux fails, in the same words", async () => {
  const failures = groupBy(
    cases.filter(({ error }) => error),
    ({ error }) => error,
  );
  expect(failures.size).toBe(5);
  for (const [message, group] of failures) {
    for (const { text } of group.slice(0, FAILURES_PER_MESSAGE)) {
      expect((await flux([text])).stderr, text).toContain(message);
    }
  }
});

it("knows what strict mode rejects", async () => {
  await expectSameOutput(
    sound.filter((sample) => !failingStrictly(sample)),
    "--strict",
  );
  const rejected = groupBy(sound.filter(failingStrictly), ({ uses }) => uses.some((use) => use.outcome === "unused"));
  expect(rejected.size).toBe(2);
  for (const { text } of [...rejected.values()].flatMap((group) => group.slice(0, FAILURES_PER_MESSAGE))) {
    expect((await flux([text], "--strict")).stderr, text).toContain("variable not set (strict mode)");
  }
});
