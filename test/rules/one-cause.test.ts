import { describe, expect, test } from "vitest";
import { bootstrap, CHART, configMap, fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";
import { review, rulesOf, unit } from "./scenes.js";

describe("two charts", () => {
  const SHARED = "settings/shared.yaml";
  const release = (name) => {
    const chart = { chart: `./charts/${name}`, valuesFiles: [`charts/${name}/values.yaml`, SHARED] };
    return yaml(helmRelease(`apps/${name}`, { chart }));
  };
  const files = {
    ...fleet(),
    ...Object.fromEntries(Object.entries(CHART).map(([path, text]) => [path.replace("web", "api"), text])),
    "apps/web.yaml": release("web"),
    "apps/api.yaml": release("api"),
    [SHARED]: "tag: two\n",
  };

  test("that lose an edit to a file that they share give one finding", async () => {
    const { findings } = await createRepository(files).replace(SHARED, "two", "three").check();
    expect(findings).toMatchObject([{ rule: "chart-edit-ignored", fixable: true }]);
    expect(findings[0].help).toMatch(/^raise the version in charts\/api\/Chart.yaml and charts\/web\/Chart.yaml/);
  });

  test("that lose an edit each give two", async () => {
    const repository = createRepository(files);
    for (const name of ["web", "api"]) repository.replace(`charts/${name}/values.yaml`, "replicas: 1", "replicas: 2");
    expect(rulesOf(await repository.check())).toEqual(["error chart-edit-ignored", "error chart-edit-ignored"]);
  });
});

test("an apiVersion that one cluster refuses is not also reported as deprecated in another", async () => {
  const staging = {
    ...bootstrap("staging", "2.8.8"),
    "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")),
  };
  const report = await review({ ...fleet(), ...staging }, fleet({ release: { apiVersion: "v2beta2" } }));
  expect(report.findings).toMatchObject([{ rule: "api-not-served", clusters: ["staging"] }]);
});

test("a variable that is retyped in many objects gives one finding", async () => {
  const quoting = (name) => `${yaml(configMap(`shop/${name}`, undefined))}data:\n  build: "\${BUILD}"\n`;
  const building = (BUILD) => unit("apps", [], { postBuild: { substitute: { BUILD } } });
  const files = { ...building("next"), "apps/a.yaml": quoting("a"), "apps/b.yaml": quoting("b") };
  expect(rulesOf(await review(files, building("12")))).toEqual(["error variable-retyped"]);
});

test("a forceAt that one line gives to many releases gives one finding", async () => {
  const files = { ...fleet(), "apps/api.yaml": yaml(helmRelease("apps/api")) };
  const forced = fleet({ apps: { commonMetadata: { annotations: { "reconcile.fluxcd.io/forceAt": "now" } } } });
  expect(rulesOf(await review(files, forced))).toEqual(["warning force-ignored"]);
});
