import { describe, expect, test } from "vitest";
import { CHART, configMap, fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, objectsOf, verdictsOf } from "../support/repository.js";

const chart = (name, version, template) => ({
  [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
  [`charts/${name}/templates/objects.yaml`]: template,
});

describe("a chart that renders Flux objects", () => {
  const child = (tag, more = {}) => yaml(helmRelease("apps/shop", { values: { tag }, ...more }));
  const umbrella = (template) =>
    createRepository({
      ...fleet({ release: { chart: { chart: "./charts/umbrella" } } }),
      ...chart("umbrella", "1.0.0", template),
    });

  test("has an unbumped edit to the inner chart reported, though the outer release is untouched", async () => {
    const report = await umbrella(child("one")).replace("charts/web/values.yaml", "replicas: 1", "replicas: 2").check();
    expect(verdictsOf(report)).toEqual({ "apps/shop": "ignored" });
    expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/web/values.yaml:1"]);
  });

  test("upgrades the inner release when the outer one ships new values for it", async () => {
    const report = await umbrella(child("one"))
      .write(chart("umbrella", "1.0.1", child("two")))
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "upgrade", "apps/shop": "upgrade" });
    expect(report.releases.find(({ name }) => name === "shop").diff).toContain("web:two");
    expect(objectsOf(report)).toEqual({});
  });

  test("leaves the inner release alone when the outer chart is not bumped", async () => {
    const report = await umbrella(child("one"))
      .write(chart("umbrella", "1.0.0", child("two")))
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "ignored" });
  });

  test("uninstalls the inner release with the outer one", async () => {
    const report = await umbrella(child("one")).write({ "apps/web.yaml": null }).check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "uninstall", "apps/shop": "uninstall" });
  });

  test("has its Kustomizations built", async () => {
    const repository = umbrella(yaml(kustomization("extra", "./extra")));
    repository.write({ "extra/settings.yaml": yaml(configMap("apps/settings", { mode: "fast" })) }).commit();
    const report = await repository.replace("extra/settings.yaml", "fast", "safe").check();
    expect(objectsOf(report)).toEqual({ "ConfigMap apps/settings": "update" });
  });
});

describe("a reference to what a chart renders", () => {
  const settings = (name) => yaml(configMap(name, { "values.yaml": "tag: two" }));
  const repository = (files = {}) =>
    createRepository({
      ...fleet({ release: { valuesFrom: [{ kind: "ConfigMap", name: "shared-values" }] } }),
      "apps/shared.yaml": yaml(helmRelease("apps/shared", { chart: { chart: "./charts/shared" } })),
      ...chart("shared", "1.0.0", settings("shared-values")),
      ...CHART,
      ...files,
    });

  test("is missing once the chart stops rendering it", async () => {
    const report = await repository()
      .write(chart("shared", "1.0.1", settings("other")))
      .check();
    expect(report.findings.map(({ rule }) => rule)).toEqual(["reference-missing"]);
    expect(report.findings[0].message).toContain("ConfigMap apps/shared-values");
  });

  test("is not taken for a misspelling of a similar name in Git", async () => {
    const report = await repository({ "apps/similar.yaml": settings("apps/shared-value") }).check();
    expect(findingsOf(report)).toEqual([]);
  });
});
