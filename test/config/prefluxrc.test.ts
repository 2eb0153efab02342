import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import schema from "../../schemas/prefluxrc.schema.json" with { type: "json" };
import { Facts } from "../../src/load/cluster-facts/facts.js";
import { NO_CONFIG } from "../../src/load/config/config-source.js";
import { parseConfig, RULE_IDS } from "../../src/load/config/prefluxrc.js";
import { makeSettings } from "../../src/load/config/settings.js";
import { PROJECT_ROOT } from "../support/repository.js";

const parse = (text: string | Buffer) => parseConfig(Buffer.from(text));
const settingsOf = async (text: string, options = {}) =>
  makeSettings(options, { ...NO_CONFIG, config: await parse(text) });

test.each([
  ["exclud: [a]", '.prefluxrc:1: unknown key "exclud"', 'Did you mean "exclude"?'],
  ["rules: {no-retry: off}", 'unknown key "no-retry"', '"no-retries"'],
  ["clusters: {a: {kube: 1.30}}", 'unknown key "kube"', '"kubeVersion"'],
  ["exclud:\n  # - a", 'unknown key "exclud"', 'Did you mean "exclude"?'],
  ["fluxVersion: 2.6", 'unknown key "fluxVersion"', "clusters.NAME.fluxVersion"],
  ["clusters: {a: {exclude: [b]}}", 'unknown key "exclude"', "at the top level"],
  ["zzz: 1", '.prefluxrc:1: unknown key "zzz"', "The keys here are clusters,"],
  ["clusters:\n  a/b:\n    fluxversion: 2.6", '.prefluxrc:3: unknown key "fluxversion"', '"fluxVersion"'],
  ["rules:\n  data-los: off", '.prefluxrc:2: unknown key "data-los"', '"data-loss"'],
  ["rules:\n  data-loss: false", '.prefluxrc:2: rules.data-loss cannot be "false"', "off, notice, warning, error"],
  ["\nfluxCliVersion: latest", '.prefluxrc:2: fluxCliVersion cannot be "latest"', "a version such as"],
  ["clusters:\n  a:\n    fluxVersion: 1.30", '.prefluxrc:3: clusters.a.fluxVersion cannot be "1.30"', "such as 2.6"],
  ["clusters:\n  a:\n    kubeVersion: 2.6", '.prefluxrc:3: clusters.a.kubeVersion cannot be "2.6"', "such as 1.30"],
  ["external:\n  - Secret/a/b\n  - db", '.prefluxrc:3: external[1] cannot be "db"', "Kind/namespace/name"],
  ["exclude: archive", ".prefluxrc:1: exclude must be a list", "docs/configuration.md"],
  ["- a", ".prefluxrc:1: the file must be a map", "docs/configuration.md"],
  ["exclude: []\nexclude: []", '.prefluxrc:2: the key "exclude" is repeated', "Correct the YAML"],
  ["rules:\n\tdata-loss: off", ".prefluxrc:2: tabs are not allowed", "Correct the YAML"],
  ["exclude: []\n---\nrules: {}", ".prefluxrc:3: a second YAML document", "Remove the ---"],
])("%j is refused", async (text, message, nextStep) => {
  await expect(parse(text)).rejects.toMatchObject({
    message: expect.stringContaining(message),
    nextStep: expect.stringContaining(nextStep),
  });
});

test("scalars are read as typed, and a flag beats the file", async () => {
  const text = "clusters:\n  a: {kubeVersion: 1.30, fluxVersion: 2.6, variables: {N: 010, B: yes}}";
  const { kube, flux } = (await settingsOf(text, { fluxVersion: "v2.7.1" })).forCluster("a");
  const { variables } = new Facts(await parse(text), "a");
  expect([kube.version.minor, flux.version.minor, variables]).toEqual([30, 7, { N: "010", B: "yes" }]);
});

test("an empty file, or keys whose entries are commented out, set nothing", async () => {
  for (const text of ["", "---\n# later\n", "rules:\n  # data-loss: off\n"]) expect(await parse(text)).toEqual({});
});

test("exclude takes globs and directories", async () => {
  const { isExcluded } = await settingsOf("exclude: [./archive/, '**/*.test.yaml']");
  const paths = ["archive", "archive/a/.b", "apps/a.test.yaml", "archived", "apps/archive/a"];
  expect(paths.filter(isExcluded)).toEqual(paths.slice(0, 3));
});

test("external takes objects with and without a namespace", async () => {
  const facts = new Facts(await parse("external: [Secret/apps/db, ConfigMap/settings]"), "a");
  const answers = [
    facts.isExternal({ kind: "Secret", namespace: "apps", name: "db" }),
    facts.isExternal({ kind: "Secret", namespace: "x", name: "db" }),
    facts.isExternal({ kind: "ConfigMap", namespace: "x", name: "settings" }),
  ];
  expect(answers).toEqual([true, false, true]);
});

test("the schema knows every rule, and the manual's example has every key", async () => {
  expect(schema.properties.rules.propertyNames.enum.toSorted()).toEqual(RULE_IDS.toSorted());
  const manual = fs.readFileSync(path.join(PROJECT_ROOT, "docs/configuration.md"), "utf8");
  const example = await parse(/```yaml\n(.*?)```/s.exec(manual)[1]);
  expect(Object.keys(example)).toEqual(Object.keys(schema.properties));
  expect(Object.keys(example.clusters.production)).toEqual(
    Object.keys(schema.properties.clusters.additionalProperties.properties),
  );
});

test("a 1.30 that lost its zero is refused", async () => {
  await expect(settingsOf("", { kubeVersion: "1.3" })).rejects.toThrow("--kube-version gives Kubernetes 1.3,");
  const settings = await settingsOf("clusters: {a: {kubeVersion: 1.3}}");
  expect(() => settings.forCluster("a")).toThrow(".prefluxrc gives Kubernetes 1.3,");
});
