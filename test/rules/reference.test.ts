import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import configSchema from "../../schemas/prefluxrc.schema.json" with { type: "json" };
import { RULE_IDS } from "../../src/core/rule-ids.js";
import { RULES, ruleOf } from "../../src/rules/catalog.js";
import { applyEdits } from "../../src/rules/reference/edits.js";
import { EXPLANATIONS } from "../../src/rules/reference/entries.js";
import { EXAMPLE_REPOSITORY, EXAMPLE_URL } from "../../src/rules/reference/example-repository.js";
import { nearMissExample } from "../../src/rules/reference/explanation.js";
import { referencePage } from "../../src/rules/reference/page.js";
import { createRepository, PROJECT_ROOT, scratchDirectory, TestRepository } from "../support/repository.js";

async function findingsIn({ merged = [], change = [], flags = {} }) {
  const base = applyEdits(EXAMPLE_REPOSITORY, merged);
  const head = applyEdits(base, change);
  const repository = createRepository(base);
  repository.git("remote", "set-url", "origin", EXAMPLE_URL);
  repository.write(Object.fromEntries(Object.keys({ ...base, ...head }).map((file) => [file, head[file] ?? null])));
  const { findings } = await repository.check(flags);
  return findings.map(({ rule, severity }) => `${severity} ${rule}`);
}

const atDefaultSeverity = (id) => `${ruleOf(id).severity} ${id}`;

test("the example repository has no findings of its own", async () => {
  expect(await findingsIn({})).toEqual([]);
});

describe.each(RULE_IDS)("%s", (id) => {
  const explanation = EXPLANATIONS[id];

  test("fires on its example, and nothing else does", async () => {
    expect(await findingsIn(explanation.example)).toEqual([atDefaultSeverity(id)]);
  });

  test("is quiet on its near miss", async () => {
    const { leaves } = explanation.nearMiss;
    expect(await findingsIn(nearMissExample(explanation))).toEqual(leaves ? [atDefaultSeverity(leaves)] : []);
  });
});

test("the ids, the catalog, the reference and the config schema name the same rules", () => {
  expect(RULES.map(({ id }) => id)).toEqual(RULE_IDS);
  expect(Object.keys(EXPLANATIONS)).toEqual(RULE_IDS);
  expect(configSchema.properties.rules.propertyNames.enum).toEqual(expect.arrayContaining([...RULE_IDS]));
  expect(configSchema.properties.rules.propertyNames.enum).toHaveLength(RULE_IDS.length);
});

test("docs/rules.md is what `node scripts/write-rule-reference.mjs` writes", () => {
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
    expect(stdout.replace(/\s+/g, " ")).toContain(EXPLANATIONS["objects-recreated"].fluxDoes);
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
