import path from "node:path";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/load/config/prefluxrc.js";
import { weakenings } from "../../src/report/findings/weakened-config.js";
import { FORMATS, formatReport } from "../../src/report/formats.js";
import { bootstrap, fleet, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, scratchDirectory, TestRepository } from "../support/repository.js";

const OFF = "rules: { chart-edit-ignored: off }\n";
const IGNORED = "chart-edit-ignored charts/web/values.yaml:2";
const editChart = (files = {}) =>
  createRepository({ ...fleet(), ...files }).replace("charts/web/values.yaml", "one", "two");
const parse = (text: string) => parseConfig(Buffer.from(text));

test.each([
  ["", "rules: { data-loss: off }", ["switches off data-loss"]],
  ["", "rules: { data-loss: error, build-failed: notice }", ["lowers build-failed from error to notice"]],
  ["rules: { data-loss: error }", "", ["lowers data-loss from error to warning"]],
  ["rules: { data-loss: off }", "rules: { data-loss: notice }", []],
  ["", "clusters: { eu: { rules: { suspended: off } } }", ["switches off suspended in eu"]],
  ["rules: { suspended: off }", "clusters: { eu: { rules: { suspended: off } } }", []],
  ["exclude: [a]", "exclude: [b, a]\nexternal: [Secret/db]", ["excludes b", "declares Secret/db external"]],
  ["clusters: { eu: { path: eu } }", "", ["removes the settings of the cluster eu"]],
  ["clusters: { eu: { path: eu } }", "clusters: { eu: { path: ./eu/, kubeVersion: 1.30 } }", []],
  [
    "clusters: { eu: { path: a, kubeVersion: 1.30 } }",
    "clusters: { eu: { path: b } }",
    ["removes the kubeVersion of eu", "points eu at b"],
  ],
  ["sources: { Bucket/a: a }", "", ["removes the stand-in for Bucket/a"]],
])("from `%s` to `%s` weakens %j", async (before, after, labels) => {
  expect(weakenings(await parse(before), await parse(after)).map(({ label }) => label)).toEqual(labels);
});

test("a cluster's rules are validated like the others", async () => {
  await expect(parse("clusters:\n  eu:\n    rules: { data-los: off }")).rejects.toMatchObject({
    message: '.prefluxrc:3: unknown key "data-los"',
    nextStep: 'Did you mean "data-loss"?',
  });
});

describe("--config-from base", () => {
  test("a change cannot switch off its own check, even if the base has no config", async () => {
    const repository = editChart().write({ ".prefluxrc": OFF });
    const [own, gated] = [await repository.check(), await repository.check({ configFrom: "base" })];
    expect([findingsOf(own), findingsOf(gated)]).toEqual([[], [IGNORED]]);
    expect(gated.notes).toEqual([expect.stringContaining("The base has no .prefluxrc")]);
    for (const { policyEdits } of [own, gated])
      expect(policyEdits).toMatchObject([
        { file: ".prefluxrc", label: "switches off chart-edit-ignored", weakens: true },
      ]);
  });

  test("every format points out a weaker config and a new ignore comment", async () => {
    const repository = editChart()
      .write({ ".prefluxrc": OFF })
      .append("apps/web.yaml", "# preflux-ignore: suspended\n");
    const report = await repository.check();
    for (const format of FORMATS) {
      const text = formatReport(report, format, { color: false, toolVersion: "0", rules: [] });
      expect(text, format).toMatch(/switches off chart-edit-ignored.*silences suspended/s);
    }
  });

  test("without a base, or with an invalid config at the head, the run fails", async () => {
    const repository = editChart({ ".prefluxrc": OFF });
    await expect(repository.check({ configFrom: "base", baseCommit: null })).rejects.toThrow("needs a base");
    repository.write({ ".prefluxrc": "rule: {}" });
    await expect(repository.check({ configFrom: "base" })).rejects.toThrow('unknown key "rule"');
  });

  test("a cluster can be removed along with its entry", async () => {
    const config = "clusters: { old: { path: clusters/old } }\n";
    const repository = createRepository({ ...fleet(), ...bootstrap("old"), ".prefluxrc": config });
    const report = await repository.write({ "clusters/old": null, ".prefluxrc": null }).check({ configFrom: "base" });
    expect(report.clusters.map(({ name }) => name)).toEqual(["production"]);
    expect(report.policyEdits).toMatchObject([{ label: "removes the settings of the cluster old", side: "base" }]);
  });
});

describe("--config", () => {
  test("a file outside the repository replaces .prefluxrc, and errors name it", async () => {
    const outside = new TestRepository(scratchDirectory()).write({ "gate.yaml": "", "bad.yaml": "rule: {}" });
    const repository = editChart().write({ ".prefluxrc": OFF });
    const using = (name: string) => repository.check({ config: path.join(outside.root, name), configFrom: "base" });
    expect(findingsOf(await using("gate.yaml"))).toEqual([IGNORED]);
    await expect(using("bad.yaml")).rejects.toThrow("bad.yaml:1: unknown key");
    await expect(using("none.yaml")).rejects.toThrow("none.yaml is not a file");
  });

  test("a file inside the repository is read at the revision", async () => {
    const repository = editChart({ "ci/gate": "exclude: []\n" }).write({ "ci/gate": OFF });
    const report = await repository.check({ config: "ci/gate", configFrom: "base" });
    expect(findingsOf(report)).toEqual([IGNORED]);
    expect(report.policyEdits).toMatchObject([{ file: "ci/gate", weakens: true }]);
  });
});

test("severities can differ by cluster", async () => {
  const repository = editChart({
    ...bootstrap("staging"),
    "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")),
    ".prefluxrc": `${OFF}clusters: { staging: { rules: { chart-edit-ignored: warning } } }\n`,
  });
  expect((await repository.check()).findings).toMatchObject([{ severity: "warning", clusters: ["staging"] }]);
});

test("a copied cluster reports its own mistakes and what is fatal, but not the original's other problems", async () => {
  const old = (name: string) =>
    helmRelease(`flux-system/${name}`, { apiVersion: "v2beta2", install: { remediation: { retries: 1 } } });
  const folder = (name: string) => ({
    ...bootstrap(name),
    [`clusters/${name}/apps.yaml`]: yaml(kustomization("apps", "./apps")),
    [`clusters/${name}/old.yaml`]: yaml(old("old")),
    [`clusters/${name}/broken.yaml`]: yaml(kustomization("broken", "./broken")),
  });
  const broken = { "broken/settings.yaml": yaml(object("v1", "ConfigMap", "settings")) };
  const repository = createRepository({ ...fleet(), ...folder("production"), ...broken });
  const report = await repository.write({ ...folder("eu"), "clusters/eu/own.yaml": yaml(old("own")) }).check();
  expect(findingsOf(report)).toEqual([
    "namespace-missing broken/settings.yaml:4",
    "api-deprecated clusters/eu/own.yaml:1",
  ]);
  expect(report.notes).toEqual([expect.stringMatching(/^The new cluster eu shares \d problems with production/)]);
});
