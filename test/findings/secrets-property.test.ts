import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compare } from "../../src/app/commands/compare/compare.js";
import { list } from "../../src/app/commands/list/list.js";
import { values } from "../../src/app/commands/values/values.js";
import { why } from "../../src/app/commands/why/why.js";
import { FORMATS } from "../../src/report/formats.js";
import { bootstrap, fleet } from "../support/fleet.js";
import { createRepository, scratchDirectory } from "../support/repository.js";
import { OPERATIONS, PIPELINES, QUOTINGS, ROUTES } from "../support/secret-routes.js";

const SEEDS = (process.env.SECRETS_SEEDS ?? "1,2").split(",").map(Number);

/** A rare word, by which a leak is found, and then characters that quoting and escaping change. */
const secretValue = fc
  .tuple(
    fc.stringMatching(/^[qxzjkvw]{10}$/),
    fc.constantFrom("", "-7", "!&", " it's", ' "a" b', "\\n", ": #", "é/+", "\nmore"),
  )
  .map(([word, rest]) => word + rest);
const choices = fc.record({
  before: secretValue,
  after: secretValue,
  quoting: fc.constantFrom(...QUOTINGS),
  isBase64: fc.boolean(),
  operation: fc.constantFrom(...OPERATIONS),
  pipeline: fc.constantFrom(...PIPELINES),
});

/** A change that rotates a secret on every route at once. */
function rotation(seed: number) {
  const names = Object.keys(ROUTES);
  const samples = fc
    .sample(choices, { seed, numRuns: names.length, unbiased: true })
    .map((each, index) => ({ ...each, name: names[index] }));
  const files = (side: "before" | "after") =>
    Object.assign(
      fleet(),
      ...samples.map((each) => ROUTES[each.name]({ ...each, value: each[side], tag: `${side}.${each.name}` })),
    );
  return { samples, repository: createRepository(files("before")).write(files("after")) };
}

/** The routes whose secret is in `output`: in any letter case, inside base64 or as a hash. */
function leaks(samples, output: string): string[] {
  const decoded = (output.match(/[A-Za-z0-9+/]{8,}/g) ?? []).flatMap((run) =>
    [0, 1, 2, 3].map((skip) => Buffer.from(run.slice(skip), "base64").toString("latin1")),
  );
  const text = [output, ...decoded].join("\n").toLowerCase();
  const formsOf = (value: string) => [value.slice(1, 7), createHash("sha256").update(value).digest("hex")];
  return samples
    .filter(({ before, after }) => [before, after].flatMap(formsOf).some((form) => text.includes(form)))
    .map(({ name }) => name);
}

test.each(SEEDS)("a report shows what changed beside a secret, and never the secret (seed %i)", async (seed) => {
  const { samples, repository } = rotation(seed);
  const report = JSON.stringify(await repository.check());
  expect(leaks(samples, report)).toEqual([]);
  expect(samples.filter(({ name }) => !report.includes(`after.${name}`)).map(({ name }) => name)).toEqual([]);
  for (const { name } of JSON.parse(report).releases) {
    const explained = await values({ repo: repository.root, offline: true, release: name });
    expect(leaks(samples, JSON.stringify(explained))).toEqual([]);
  }
});

test("compare, list and why show no secret", async () => {
  const { samples, repository } = rotation(4);
  // The staging cluster applies a copy of everything as it was before the rotation.
  const old = repository.git("ls-files").split("\n");
  const copies = old
    .filter((file) => !file.startsWith("clusters/production/flux-system/"))
    .map((file) => [
      file.startsWith("clusters/") ? file.replace("production", "staging") : `old/${file}`,
      `${repository.git("show", `HEAD:${file}`).replace(/("?(?:path|chart)"?: "?)\.\//g, "$1./old/")}\n`,
    ]);
  repository.write({ ...bootstrap("staging"), ...Object.fromEntries(copies) });
  const options = { repo: repository.root, offline: true };
  const compared = JSON.stringify(await compare({ ...options, a: "staging", b: "production" }));
  expect(leaks(samples, compared)).toEqual([]);
  expect(samples.filter(({ name }) => !compared.includes(`after.${name}`)).map(({ name }) => name)).toEqual([]);
  for (const what of ["releases", "images", "kustomizations"])
    expect(leaks(samples, JSON.stringify(await list({ ...options, what }))), what).toEqual([]);
  for (const subject of repository.git("diff", "--name-only").split("\n"))
    expect(leaks(samples, JSON.stringify(await why({ ...options, subject }))), subject).toEqual([]);
});

test("no command shows a secret in any format, and the cache holds none in clear", async () => {
  const { samples, repository } = rotation(3);
  const cache = scratchDirectory();
  const run = async (...args: string[]) => {
    const { all, exitCode } = await repository.cli([...args, "--offline"], {
      all: true,
      env: { PREFLUX_CACHE_DIR: cache },
    });
    expect(exitCode, all).toBeLessThan(2);
    return leaks(samples, all);
  };
  const expectNoLeak = async (command: string[], formats: readonly string[]) => {
    for (const format of formats) expect(await run(...command, "--format", format), `${command} ${format}`).toEqual([]);
  };
  await expectNoLeak(["check"], FORMATS);
  await expectNoLeak(["diff"], ["text", "json", "markdown"]);
  await expectNoLeak(["build", "--charts"], ["text", "json"]);
  await expectNoLeak(["values", "inline-into-secret"], ["text", "json"]);
  expect(await run("build", "--charts", "--show-secrets")).toEqual(Object.keys(ROUTES));
  repository.commit();
  await expectNoLeak(["audit"], FORMATS);

  const entries = fs.readdirSync(cache, { recursive: true }).map((name) => path.join(cache, name));
  const contents = entries.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file, "latin1"));
  expect(contents.length).toBeGreaterThan(samples.length);
  expect(leaks(samples, contents.join("\n"))).toEqual([]);
});
