import { describe, expect, test } from "vitest";
import { configMap, fleet, gitRepository, kustomization, yaml } from "../support/fleet.js";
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

test("a directory of Kustomizations beside a bootstrapped cluster is not passed in silence", async () => {
  const added = { "clusters/edge/apps.yaml": yaml(kustomization("apps", "./apps")) };
  const repository = createRepository(fleet()).write(added);
  expect(findingsOf(await repository.check())).toEqual(["not-checked clusters/edge/apps.yaml:1"]);
  repository.write({ ".prefluxrc": "clusters:\n  edge: { path: clusters/edge }\n" });
  const { clusters, findings } = await repository.check();
  expect(clusters.map(({ name }) => name)).toEqual(["edge", "production"]);
  expect(findings.filter(({ rule }) => rule === "not-checked")).toEqual([]);
});

test("whatever the directory of clusters is called", async () => {
  const files = Object.entries(fleet()).map(([path, text]) =>
    [path, text].map((each) => each.replace("clusters/", "envs/")),
  );
  const repository = createRepository(Object.fromEntries(files));
  const report = await repository.write({ "envs/edge/apps.yaml": yaml(kustomization("apps", "./apps")) }).check();
  expect(findingsOf(report)).toEqual(["not-checked envs/edge/apps.yaml:1"]);
});

test("nor is an edit to what another repository includes from this one", async () => {
  const include = [{ repository: { name: "flux-system" }, fromPath: "shared" }];
  const other = gitRepository("other", { url: "https://git.example.com/shop/other", include });
  const repository = createRepository({ ...fleet(), "clusters/production/other.yaml": yaml(other) });
  const report = await repository.write({ "shared/values.yaml": "a: 1\n", "README.md": "Hello\n" }).check();
  expect(findingsOf(report)).toEqual(["not-checked shared/values.yaml:1"]);
});

test("nor an edit that breaks a build behind a pinned source", async () => {
  const pinned = kustomization("shop", "./shop", { sourceRef: { kind: "GitRepository", name: "stable" } });
  const repository = createRepository({
    ...fleet(),
    "clusters/production/shop.yaml": yaml(gitRepository("stable", { ref: { tag: "v1" } }), pinned),
    "shop/settings.yaml": yaml(configMap("shop/settings", {})),
  });
  repository.git("tag", "v1");
  const { findings } = await repository.append("shop/settings.yaml", "  broken: [\n").check();
  expect(findings).toMatchObject([{ rule: "source-pinned", message: expect.stringContaining("shop/settings") }]);
});
