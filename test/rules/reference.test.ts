import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import configSchema from "../../schemas/prefluxrc.schema.json" with { type: "json" };
import { referencePage } from "../../src/report/rule-reference/page.js";
import { EXAMPLE_REPOSITORY, EXAMPLE_URL } from "../../src/rules/examples/repository.js";
import { RULES, ruleOf } from "../../src/rules/index.js";
import { createRepository, PROJECT_ROOT, scratchDirectory, TestRepository } from "../support/repository.js";
import { applyEdits, validChange } from "./examples.js";

async function findingsIn({ merged = [], change = [], flags = {} }) {
  const base = applyEdits(EXAMPLE_REPOSITORY, merged);
  const head = applyEdits(base, change);
  const repository = createRepository(base);
  repository.git("remote", "set-url", "origin", EXAMPLE_URL);
  repository.write(Object.fromEntries(Object.keys({ ...base, ...head }).map((file) => [file, head[file] ?? null])));
  const { findings } = await repository.check(flags);
  return findings.map(({ rule, severity, message, locations: [first] }) => ({
    rule,
    severity,
    message,
    at: first && `${first.file}:${first.line}`,
  }));
}

const RULE_IDS = RULES.map(({ id }) => id);

test("the example repository has no findings of its own", async () => {
  expect(await findingsIn({})).toEqual([]);
});

// The examples that need a live cluster run in test/system/live-cluster.test.ts.
describe.each(RULES.filter(({ examples }) => !examples.invalid.inCluster))("$id", ({ id, severity, examples }) => {
  test("fires on its invalid example, and nothing else does", async () => {
    const { at, names } = examples.invalid;
    expect(await findingsIn(examples.invalid)).toEqual([
      { rule: id, severity, at, message: expect.stringContaining(names) },
    ]);
  });

  test("is quiet on its valid example", async () => {
    const { leaves } = examples.valid;
    expect((await findingsIn(validChange(examples))).map(({ rule }) => rule)).toEqual(leaves ? [leaves] : []);
  });
});

test("each rule is a file named after it, and helpers are in folders of their own", () => {
  const files = ["effect", "versions", "failures", "destruction"].flatMap((folder) =>
    fs.readdirSync(path.join(PROJECT_ROOT, "src", "rules", folder)).filter((name) => name.endsWith(".ts")),
  );
  expect(files.sort()).toEqual(RULE_IDS.map((id) => `${id}.ts`).sort());
});

test("the config schema has the ids that `npm run docs` writes", () => {
  expect(configSchema.properties.rules.propertyNames.enum).toEqual(RULE_IDS);
});

test("docs/rules.md is what `npm run docs` writes", () => {
  const page = fs.readFileSync(path.join(PROJECT_ROOT, "docs", "rules.md"), "utf8");
  expect(page.replaceAll("\r\n", "\n")).toBe(referencePage());
});

describe("preflux rules, outside any repository", () => {
  const run = (...args) => new TestRepository(scratchDirectory()).cli(["rules", ...args]);

  test("lists every rule under its family", async () => {
    const { stdout, exitCode } = await run();
    expect(exitCode).toBe(0);
    expect(stdout.match(/(?<=^ {2})\S+/gm)).toEqual(RULE_IDS);
    expect(stdout).toMatch(/^Destroys\n {2}release-reinstall +error /m);
  });

  test("explains one with its example", async () => {
    const { stdout } = await run("objects-recreated");
    expect(stdout.replace(/\s+/g, " ")).toContain(ruleOf("objects-recreated").why);
    expect(stdout).toContain("+metadata: { name: shop, namespace: flux-system }");
    expect(stdout).toContain("+  prune: false");
  });

  test("gives JSON", async () => {
    const [all, one] = await Promise.all([run("--format", "json"), run("cli-skew", "--format", "json")]);
    expect(JSON.parse(all.stdout).map(({ id }) => id)).toEqual(RULE_IDS);
    expect(JSON.parse(one.stdout)).toMatchObject({
      id: "cli-skew",
      severity: "warning",
      example: "# Fires with no change, checked with --flux-version 2.3 --flux-cli-version 2.6",
    });
  });

  test.each([
    [["data-los"], "Did you mean data-loss?"],
    [["constructor"], "`preflux rules` lists them."],
    [["--format", "sarif"], "Use --format text or --format json."],
  ])("refuses %j", async (args, nextStep) => {
    expect(await run(...args)).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining(nextStep) });
  });
});
