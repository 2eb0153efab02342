import { describe, expect, test } from "vitest";
import { configMap, fleet, kustomization, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";

const brokenWith = (...resources) => ({
  "apps/kustomization.yaml": yaml({ resources: [...resources, "missing.yaml"] }),
  "apps/child.yaml": yaml(kustomization("child", "./child")),
  "child/settings.yaml": yaml(configMap("apps/settings", { a: "1" })),
});

describe("under a Kustomization that builds on neither side", () => {
  test("an edit to the chart of a hidden release is not checked, and says so", async () => {
    const repository = createRepository({ ...fleet(), ...brokenWith("web.yaml") });
    const report = await repository.replace("charts/web/values.yaml", "one", "two").check();
    expect(findingsOf(report)).toEqual(["not-checked charts/web/values.yaml:2"]);
    expect(report.findings[0].message).toContain("Kustomization flux-system/apps does not build");
    expect(report.skipped.map(({ subject }) => subject)).toEqual(["Kustomization flux-system/apps"]);
  });

  test("so is an edit to what a hidden Kustomization may apply", async () => {
    const repository = createRepository({ ...fleet(), ...brokenWith("child.yaml") });
    const report = await repository.replace("child/settings.yaml", '"1"', '"2"').check();
    expect(findingsOf(report)).toEqual(["not-checked child/settings.yaml:7"]);
  });

  test("an edit that nothing hidden can read draws no notice", async () => {
    const repository = createRepository({ ...fleet(), ...brokenWith("web.yaml") });
    repository.replace("child/settings.yaml", '"1"', '"2"').write({ "README.md": "Hello\n", "ci.yaml": "steps: []\n" });
    expect(findingsOf(await repository.check())).toEqual([]);
  });
});
