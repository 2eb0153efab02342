import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { configMap, fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository, verdictsOf } from "../support/repository.js";

const bump = (repository) => repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1");
const rulesOf = async (repository) =>
  (await repository.check()).findings.map(({ severity, rule }) => `${severity} ${rule}`);
const LOST = ["warning values-edit-ignored"];

describe("values", () => {
  const inline = { values: { replicas: 2 } };
  const reading = (data, entry = {}) => ({
    ...fleet({ release: { ...inline, valuesFrom: [{ kind: "ConfigMap", name: "tuning", ...entry }] } }),
    "apps/tuning.yaml": yaml(configMap("apps/tuning", data)),
  });

  test.each([
    ["replicas: 5", LOST],
    ["replicas: 5\ntag: two", []],
  ])("in a new layer that holds %j", async (content, rules) => {
    const repository = createRepository(fleet({ release: inline }));
    expect(await rulesOf(repository.write(reading({ "values.yaml": content })))).toEqual(rules);
  });

  test("set to null beneath inline values", async () => {
    const repository = createRepository(reading({ "values.yaml": "tag: two" }));
    expect(await rulesOf(repository.write(reading({ "values.yaml": "tag: two\nreplicas: null" })))).toEqual(LOST);
  });

  test.each([
    ["values.yml", LOST],
    ["notes.txt", []],
  ])("under the key %s, for an optional entry", async (key, rules) => {
    const repository = createRepository(fleet({ release: inline }));
    expect(await rulesOf(repository.write(reading({ [key]: "tag: two" }, { optional: true })))).toEqual(rules);
    repository.commit();
    expect(await rulesOf(repository.replace("apps/web.yaml", "replicas: 2", "replicas: 3"))).toEqual([]);
    expect(await rulesOf(repository.replace("apps/tuning.yaml", "two", "three"))).toEqual(rules);
  });

  test("that are chart defaults, under preserveValues", async () => {
    const repository = createRepository(fleet({ release: { upgrade: { preserveValues: true } } }));
    expect(await rulesOf(bump(repository).replace("charts/web/values.yaml", "one", "two"))).toEqual(LOST);
  });
});

describe("a chart's file that Flux's artifact lacks", () => {
  const EXTRA = "charts/web/templates/extra.yaml";
  const reader = { [EXTRA]: yaml(configMap("extra", { size: 'is {{ len (.Files.Get "logo.png") }}' })) };

  test.each([
    ["an image that a template reads", reader, "charts/web/logo.png", ["warning file-not-applied"]],
    ["an image that none reads", reader, "charts/web/icon.png", []],
    ["a template in .sourceignore", { ".sourceignore": "extra.yaml\n" }, EXTRA, ["notice file-not-applied"]],
  ])("%s", async (_, files, added, rules) => {
    const repository = createRepository({ ...fleet(), ...files }).write({ [added]: "content\n" });
    expect(await rulesOf(repository)).toEqual(rules);
  });

  test("a template that is a symlink", async () => {
    const repository = createRepository(fleet());
    fs.symlinkSync("deployment.yaml", path.join(repository.root, EXTRA));
    expect(await rulesOf(bump(repository))).toEqual(["warning file-not-applied"]);
  });
});

describe("a field", () => {
  test("that selects no version is only a notice where editing it ships the chart", async () => {
    const at = (version) => fleet({ release: { chart: { version, valuesFiles: ["charts/web/values.yaml"] } } });
    expect(await rulesOf(createRepository(at("1.0.0")).write(at("2.0.0")))).toEqual(["notice field-ignored"]);
  });

  test("of postRenderers that is removed on Flux 2.2", async () => {
    const postRenderers = [{ kustomize: { images: [{ name: "registry.example.com/web", newTag: "two" }] } }];
    const at = (spec) => fleet({ flux: "2.2.3", release: { apiVersion: "v2beta2", ...spec } });
    expect(await rulesOf(createRepository(at({ postRenderers })).write(at({})))).toEqual(["warning field-ignored"]);
  });
});

test("a label that renders as a number fails the release", async () => {
  const labelled = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    tag: {{ .Values.tag }}\n";
  const repository = createRepository({ ...fleet(), "charts/web/templates/a.yaml": labelled });
  const report = await repository.write(fleet({ release: { values: { tag: "1.2" } } })).check();
  expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  expect(report.findings).toMatchObject([{ rule: "label-invalid", help: "put it in quotes in the template" }]);
});

describe("a Helm release that another HelmRelease takes over", () => {
  const heir = { "apps/new.yaml": yaml(helmRelease("apps/new", { releaseName: "web" })) };

  test.each([
    ["gets another name", fleet({ release: { releaseName: "shop" } }), /two HelmReleases must not share one/],
    ["is deleted", { "apps/web.yaml": null }, /rename it in a later merge/],
  ])("while its own %s", async (_, edit, help) => {
    const { findings } = await createRepository(fleet())
      .write({ ...edit, ...heir })
      .check();
    expect(findings[0]).toMatchObject({ rule: "release-reinstall", help: expect.stringMatching(help), fixable: false });
    expect(findings[0].notes[0]).toMatch(/^apps\/new takes over the Helm release web, so the uninstall may remove/);
  });
});

test("a release name that passes to a HelmRelease with other storage is not advised back", async () => {
  const heir = helmRelease("apps/new", { releaseName: "web", storageNamespace: "helm" });
  const edit = { ...fleet({ release: { releaseName: "shop" } }), "apps/new.yaml": yaml(heir) };
  const [finding] = (await createRepository(fleet()).write(edit).check()).findings;
  expect(finding.help).toMatch(/^give apps\/new the name web only in a later merge/);
  expect(finding.notes[0]).toMatch(/stored elsewhere, so the uninstall may remove any object that both charts have$/);
});

describe("a default", () => {
  const PROD = "charts/web/values-prod.yaml";

  test.each([
    [PROD, "tag: prod\nextra: 2\n", LOST],
    ["charts/web/values.yaml", "replicas: 1\ntag: one\nextra: 2\n", []],
  ])("that is added to %s beneath an inline value", async (path, content, rules) => {
    const release = { chart: { valuesFiles: ["charts/web/values.yaml", PROD] }, values: { extra: 1 } };
    const repository = createRepository({ ...fleet({ release }), [PROD]: "tag: prod\n" });
    expect(await rulesOf(bump(repository).write({ [path]: content }))).toEqual(rules);
  });

  test.each([
    ["alone", "replicas: 1\ntag: prod\n", LOST],
    ["along with the listed file", "replicas: 5\ntag: prod\n", []],
  ])("that valuesFiles leaves out, edited %s", async (_, listed, rules) => {
    const files = { ...fleet({ release: { chart: { valuesFiles: [PROD] } } }), [PROD]: "replicas: 1\ntag: prod\n" };
    const edit = { "charts/web/values.yaml": "replicas: 2\ntag: one\n", [PROD]: listed };
    expect(await rulesOf(bump(createRepository(files)).write(edit))).toEqual(rules);
  });

  const CACHE = "charts/web/charts/cache";
  const withSubchart = (repository, parentValues) => ({
    ...fleet(),
    "charts/web/Chart.yaml": yaml({
      apiVersion: "v2",
      name: "web",
      version: "1.0.0",
      dependencies: [{ name: "cache", alias: "store", version: "2.0.0", repository }],
    }),
    "charts/web/values.yaml": yaml({ replicas: 1, tag: "one", ...parentValues }),
    [`${CACHE}/Chart.yaml`]: "apiVersion: v2\nname: cache\nversion: 2.0.0\n",
    [`${CACHE}/values.yaml`]: "port: 1\nsize: small\n",
    [`${CACHE}/templates/settings.yaml`]: yaml(configMap("cache", { size: "is {{ .Values.size }}" })),
  });
  const enlarge = (files) => bump(createRepository(files)).replace(`${CACHE}/values.yaml`, "small", "large");

  test("of a subchart is lost beneath its parent's", async () => {
    const { findings } = await enlarge(withSubchart("", { store: { size: "tiny" } })).check();
    expect(findings).toMatchObject([{ rule: "values-edit-ignored", message: expect.stringContaining("store.size") }]);
    expect(findings[0].locations[0]).toMatchObject({ file: `${CACHE}/values.yaml`, line: 2 });
  });

  test.each([
    ["that its parent leaves alone", "", { store: { port: 2 } }],
    ["that is a copy of a published one", "https://charts.example.com", { store: { size: "tiny" } }],
  ])("of a subchart %s draws nothing", async (_, repository, parentValues) => {
    expect(await rulesOf(enlarge(withSubchart(repository, parentValues)))).toEqual([]);
  });
});

test("an unbumped chart edit is reported beside values that break", async () => {
  const repository = createRepository({
    ...fleet({ release: { valuesFrom: [{ kind: "ConfigMap", name: "tuning" }] } }),
    "apps/tuning.yaml": yaml(configMap("apps/tuning", { "values.yaml": "replicas: 5" })),
  }).replace("apps/tuning.yaml", "values.yaml", "settings.yaml");
  expect(await rulesOf(repository.write({ "charts/web/README.md": "A shop\n" }))).toEqual([
    "error values-from-invalid",
  ]);
  const report = await repository.replace("charts/web/values.yaml", "one", "two").check();
  expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  expect(report.findings.map(({ rule }) => rule).sort()).toEqual(["chart-edit-ignored", "values-from-invalid"]);
});

test("a chart's values.yaml in UTF-16 is invalid YAML", async () => {
  const values = Buffer.from("\uFEFFreplicas: 1\ntag: one\n", "utf16le");
  const repository = bump(createRepository(fleet())).write({ "charts/web/values.yaml": values });
  expect(await rulesOf(repository)).toEqual(["error yaml-invalid"]);
});
