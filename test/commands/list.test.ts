import { expect, test } from "vitest";
import { doctor } from "../../src/app/commands/doctor/doctor.js";
import { list } from "../../src/app/commands/list/list.js";
import { values } from "../../src/app/commands/values/values.js";
import { imageFieldsIn, imageText } from "../../src/flux/images.js";
import { valueAt } from "../../src/lib/json.js";
import { formatDoctor } from "../../src/report/terminal/doctor.js";
import { formatList } from "../../src/report/terminal/inventory/list.js";
import { colorsFor } from "../../src/report/terminal/parts.js";
import { ENVIRONMENTS } from "../support/environments.js";
import { configMap, fleet, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const run = (repository, what, options = {}) => list({ repo: repository.root, offline: true, what, ...options });

test("lists releases, images and Kustomizations", async () => {
  const repository = createRepository(ENVIRONMENTS);
  const only = { clusters: ["staging"] };
  expect((await run(repository, "releases", only)).releases).toMatchObject([
    { name: "db", chart: "db", version: "2.0.0", source: "HelmRepository apps/charts" },
    { name: "web", chart: "./charts/web", version: "1.0.0", location: "apps/base/web.yaml:4" },
  ]);
  const report = await run(repository, "images", only);
  expect(report.images.map(({ image, usedBy, foundIn }) => `${image} ${usedBy.name} ${foundIn}`)).toEqual([
    // Its tag comes from a Secret, and every command hides such a field whole.
    "<hidden> private manifest",
    "example.com/cache:2.0.0 cache manifest",
    "example.com/db:2.0.0 db values",
    "registry.example.com/web:2 worker manifest",
    "registry.example.com/web:three web chart",
  ]);
  expect(report.skipped.map(({ subject }) => subject)).toEqual(["HelmRelease apps/db"]);
  expect(formatList(report, colorsFor(false))).toMatch(/db:2\.0\.0 +values of HelmRelease apps\/db$/m);
  expect((await run(repository, "kustomizations", only)).kustomizations).toMatchObject([
    { name: "apps", path: "./apps/staging", objects: 9, appliedBy: "Kustomization flux-system/flux-system" },
    { name: "flux-system", state: "built" },
  ]);
  await expect(run(repository, "image")).rejects.toMatchObject({ nextStep: "Did you mean images?" });
});

test("finds images in the usual shapes of values", () => {
  const given = {
    image: { registry: "r.example.com", repository: "a", tag: 1, digest: "sha256:0" },
    b: { image: "b", tag: "2" },
    c: [{ initImage: "c:3" }, { image: { tag: "4" } }],
    none: [{ image: "https://example.com/logo.png" }, { image: { pullPolicy: "Always" } }, { image: "" }],
  };
  expect(imageFieldsIn(given).map((path) => imageText(valueAt(given, ...path)))).toEqual([
    "r.example.com/a:1@sha256:0",
    "b:2",
    "c:3",
    "<chart default>:4",
  ]);
});

test("unapplied lists forgotten objects with their cause, and nothing that only looks like one", async () => {
  const repository = createRepository({
    ...ENVIRONMENTS,
    "apps/base/forgotten.yaml": yaml(configMap("apps/forgotten", {})),
    "apps/base/stray.yaml": yaml(
      object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "apps/web", { spec: { values: {} } }),
    ),
    "old/sync.yaml": yaml(kustomization("old", "./retired")),
    "retired/release.yaml": yaml(helmRelease("apps/retired")),
    "charts/unused/Chart.yaml": "apiVersion: v2\nname: unused\nversion: 1.0.0\n",
    "charts/unused/templates/plain.yaml": yaml(configMap("apps/template", {})),
    "kind.yaml": yaml(object("kind.x-k8s.io/v1alpha4", "Cluster", "test")),
    "talos/link.yaml": yaml(object("v1alpha1", "LinkConfig", "eth0")),
    ".github/job.yaml": yaml(configMap("apps/ci", {})),
    "tests/fixture.yaml": yaml(configMap("apps/fixture", {})),
  });
  expect((await run(repository, "unapplied")).unapplied.map(({ name, reason }) => `${name}: ${reason}`)).toEqual([
    "forgotten: apps/base/kustomization.yaml does not list the file",
    "paused: the entry at apps/base/kustomization.yaml:4 is commented out",
    "old: no Flux Kustomization or kustomization file includes old",
    "retired: no Flux Kustomization or kustomization file includes old",
  ]);
  const options = { repo: repository.root, offline: true };
  expect(formatDoctor(await doctor(options), false)).toContain(
    "2 HelmReleases that no cluster applies: paused and retired",
  );
  await expect(values({ ...options, release: "paused" })).rejects.toThrow("is applied by no cluster: the entry at");
  await expect(values({ ...options, release: "nope" })).rejects.toMatchObject({
    nextStep: expect.stringContaining("2 HelmReleases that no cluster applies"),
  });
});

test("what a Kustomization that does not build would reach is not called unapplied", async () => {
  const repository = createRepository({
    ...fleet(),
    "apps/kustomization.yaml": yaml({
      resources: ["web.yaml", "namespace.yaml", "child.yaml"],
      patches: [{ path: "gone.yaml" }],
    }),
    "apps/child.yaml": yaml(kustomization("child", "./child")),
    "child/a.yaml": yaml(configMap("apps/a", {})),
  });
  const { unapplied, skipped } = await run(repository, "unapplied");
  expect(unapplied).toEqual([]);
  expect(skipped).toMatchObject([{ subject: "Kustomization flux-system/apps", code: "build-failed" }]);
});
