import { expect, test } from "vitest";
import { fleet, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

test("a change lists as not checked only what it touches, and --all lists everything", async () => {
  const chart = { spec: { chart: "db", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "absent" } } };
  const release = (name, values) =>
    yaml(
      object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `shop/${name}`, { spec: { interval: "1h", chart, values } }),
    );
  const vendor = kustomization("vendor", "./", { sourceRef: { kind: "GitRepository", name: "vendor" } });
  const repository = createRepository({
    ...fleet(),
    "clusters/production/vendor.yaml": yaml(vendor),
    "clusters/production/edited.yaml": release("edited", { size: 1 }),
    "clusters/production/other.yaml": release("other", { size: 1 }),
  }).write({ "clusters/production/edited.yaml": release("edited", { size: 2 }) });
  const subjects = async (options) => new Set((await repository.check(options)).skipped.map(({ subject }) => subject));

  expect(await subjects({})).toEqual(new Set(["HelmRelease shop/edited"]));
  expect(await subjects({ all: true })).toEqual(
    new Set(["HelmRelease shop/edited", "HelmRelease shop/other", "Kustomization flux-system/vendor"]),
  );
});
