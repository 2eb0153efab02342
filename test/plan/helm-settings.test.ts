import { describe, expect, test } from "vitest";
import { configMap, crd, fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const CRD = "charts/web/crds/widget.yaml";
const widgets = (shortNames: string[]) => yaml(crd("Widget", { names: { shortNames } }));
const bump = (repository) => repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1");
const added = (spec) => ({ "apps/new.yaml": yaml(helmRelease("apps/new", spec)) });

describe("crds/", () => {
  test.each([
    [{}, true],
    [{ install: { crds: "Skip" } }, false],
  ])("in an install under %j", async (spec, isApplied) => {
    const report = await createRepository({ ...fleet(), [CRD]: widgets([]) })
      .write(added(spec))
      .check();
    expect(report.releases[0].diff.includes("widgets")).toBe(isApplied);
  });

  test("a new CRD under Skip is shown as not deployed", async () => {
    const repository = createRepository(fleet({ release: { upgrade: { crds: "Skip" } } }));
    const report = await bump(repository.write({ [CRD]: widgets([]) })).check();
    expect(report.releases).toMatchObject([{ diff: null, ignoredDiff: expect.stringContaining("widgets") }]);
    expect(report.findings).toEqual([]);
  });

  test("a reinstall does not update a CRD, which the uninstall leaves", async () => {
    const repository = createRepository({ ...fleet(), [CRD]: widgets([]) });
    repository.write({ ...fleet({ release: { releaseName: "shop" } }), [CRD]: widgets(["wd"]) });
    const { findings } = await bump(repository).check();
    expect(findings).toMatchObject([
      { rule: "release-reinstall" },
      { rule: "crd-edit-ignored", help: expect.stringContaining("install.crds") },
    ]);
  });
});

test.each([
  [{}, true],
  [{ upgrade: { disableHooks: true } }, false],
])("an edited hook under %j", async (release, isShown) => {
  const hook = (step) => ({
    "charts/web/templates/hook.yaml": yaml(
      configMap("hook", { step }, { annotations: { "helm.sh/hook": "pre-upgrade" } }),
    ),
  });
  const report = await bump(createRepository({ ...fleet({ release }), ...hook("a") }).write(hook("b"))).check();
  expect(report.releases[0].diff !== null).toBe(isShown);
});

test.each([
  ["install", "install"],
  ["upgrade", "fail"],
])("a new release that breaks the schema, with validation off for %s", async (action, verdict) => {
  const schema = { "charts/web/values.schema.json": '{ "properties": { "replicas": { "maximum": 2 } } }' };
  const spec = { values: { replicas: 3 }, [action]: { disableSchemaValidation: true } };
  const report = await createRepository({ ...fleet(), ...schema })
    .write(added(spec))
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/new": verdict });
});

test.each([{ suspend: true }, { chart: { reconcileStrategy: "ChartVersion" } }])(
  "before Flux 2.2, %j is no edit that runs Helm",
  async (edit) => {
    const at = (spec) => fleet({ flux: "2.1.2", release: { apiVersion: "v2beta1", ...spec } });
    expect(verdictsOf(await createRepository(at({})).write(at(edit)).check())).toEqual({});
  },
);

describe("a suspended release", () => {
  const suspended = (values = {}) => fleet({ release: { suspend: true, values } });

  test("does not hide that an edit to its chart lacks a bump", async () => {
    const report = await createRepository(suspended()).replace("charts/web/values.yaml", "one", "two").check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "held" });
    expect(report.findings.map(({ rule }) => rule)).toEqual(["chart-edit-ignored", "suspended"]);
  });

  function withHistory(...commits) {
    const repository = createRepository(fleet());
    for (const files of [suspended(), ...commits]) repository.write(files).commit();
    return repository;
  }

  test("deploys what has piled up when it is resumed", async () => {
    const repository = withHistory(suspended({ replicas: 3 }), { "README.md": "suspend\n" });
    const report = await repository.write(fleet({ release: { values: { replicas: 3 } } })).check();
    expect(report.releases).toMatchObject([{ verdict: "upgrade", diff: expect.stringContaining("+  replicas: 3") }]);
    expect(report.findings).toEqual([]);
  });

  test("is reinstalled on resuming if it was renamed meanwhile", async () => {
    const renamed = (suspend) => fleet({ release: { suspend, releaseName: "shop" } });
    const { findings } = await withHistory(renamed(true)).write(renamed(false)).check();
    expect(findings).toMatchObject([{ rule: "release-reinstall", help: "set releaseName: web to keep the release" }]);
  });

  test("is unchanged by resuming if only an unbumped edit waits", async () => {
    const repository = withHistory({ "charts/web/values.yaml": "replicas: 1\ntag: two\n" });
    const report = await repository.replace("apps/web.yaml", "suspend: true", "suspend: false").check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{}, []]);
  });
});
