import { expect, test } from "vitest";
import { CHART, configMap, yaml } from "../support/fleet.js";
import { findingsOf } from "../support/repository.js";
import { namespace, review, unit } from "./scenes.js";

const chartInside = Object.fromEntries(Object.entries(CHART).map(([path, text]) => [`shop/${path}`, text]));
const twoNamespaces = [namespace("eu"), namespace("us")];

test.each([
  ["is part of a Helm chart", "shop/charts/web/Chart.yaml:1", chartInside],
  ["resources holds a string", "shop/kustomization.yaml:1", { "shop/kustomization.yaml": "resources: objects.yaml\n" }],
  [
    "ConfigMap a is listed twice",
    "shop/kustomization.yaml:4",
    {
      "shop/kustomization.yaml": "resources:\n  - objects.yaml\n  - base\n  - base/a.yaml\n",
      "shop/base/kustomization.yaml": "resources: [a.yaml]\n",
      "shop/base/a.yaml": yaml(configMap("shop/a", {})),
    },
  ],
  [
    "renames every Namespace object to shop",
    "clusters/production/shop.yaml:13",
    unit("shop", twoNamespaces, { targetNamespace: "shop" }),
  ],
  [
    "must be local and relative",
    "clusters/production/shop.yaml:14",
    unit("shop", [], { components: ["https://git.example.com/a/b//c"] }),
  ],
])("%s, at %s", async (cause, span, change) => {
  const report = await review(unit("shop", []), change);
  expect(findingsOf(report)).toEqual([`build-failed ${span}`]);
  expect(report.findings[0].message).toContain(cause);
});

test("a file that holds no object is not new for being moved", async () => {
  const files = { ...unit("shop", []), "shop/values.yaml": "replicas: 1\n" };
  const report = await review(files, { "shop/values.yaml": null, "shop/settings.yaml": "replicas: 1\n" });
  expect(report.findings.filter(({ severity }) => severity === "error")).toEqual([]);
});

test("a second file with the same syntax error is new", async () => {
  const report = await review(
    { ...unit("shop", []), "shop/old.yaml": "ports: [\n" },
    { "shop/new.yaml": "hosts: [\n" },
  );
  expect(findingsOf(report)).toContain("yaml-invalid shop/new.yaml:1");
  expect(findingsOf(report)).not.toContain("yaml-invalid shop/old.yaml:1");
});

test.each([
  ["2.1.2", []],
  ["2.2.0", ["build-failed shop/spare/kustomization.yaml:1"]],
])("on Flux %s, a nested kustomization file that lists nothing gives %j", async (flux, findings) => {
  const report = await review(
    unit("shop", []),
    { "shop/spare/kustomization.yaml": "resources:\n# - a.yaml\n" },
    { flux },
  );
  expect(findingsOf(report)).toEqual(findings);
});
