import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startChartRepository } from "../support/chart-repository.js";
import {
  bootstrap,
  configMap,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  object,
  yaml,
} from "../support/fleet.js";
import { createRepository, findingsOf, scratchDirectory, verdictsOf } from "../support/repository.js";
import { TANGLED_FLEET } from "../support/tangled-fleet.js";
import { wrapTool } from "../support/wrapped-tool.js";

/** Returns a function that lists the directories that kustomize has built, and "helm" if helm has run. */
function recordTools() {
  const log = join(scratchDirectory(), "log");
  fs.writeFileSync(log, "");
  wrapTool("kustomize", `for last; do :; done; echo "\${last#"$PWD"/}" >> '${log}'; exec "$REAL" "$@"`);
  wrapTool("helm", `echo helm >> '${log}'; exec "$REAL" "$@"`);
  return () => [...new Set(fs.readFileSync(log, "utf8").split("\n").filter(Boolean))].sort();
}

function tangled(files = {}) {
  const repository = createRepository({ ...TANGLED_FLEET, ...files });
  repository.git("tag", "v1");
  return repository;
}

// A chart that renders Flux objects has to be rendered to find all the Kustomizations and releases.
const WITHOUT_NESTED_CHART = { "apps/nested/release.yaml": yaml(configMap("shop/nested", {})) };
/** These hold Kustomizations, CRDs, or the sources and variables that Kustomizations and charts in Git read. */
const DISCOVERY = ["clusters/production", "clusters/staging", "crds", "settings", "sources", "teams"];

test("a change to no input runs neither kustomize nor helm beyond discovery, and still counts every release", async () => {
  const repository = tangled(WITHOUT_NESTED_CHART).write({ "README.md": "Edited\n", "apps/shop/NOTES.md": "New\n" });
  const built = recordTools();
  const report = await repository.check({ base: "HEAD" });
  expect(built()).toEqual(DISCOVERY);
  expect(report.findings).toEqual([]);
  expect(report.clusters.map(({ kustomizations, helmReleases }) => [kustomizations, helmReleases])).toEqual([
    [16, 6],
    [4, 2],
  ]);
});

test("an edit to a release's values builds only its own Kustomization", async () => {
  const repository = tangled(WITHOUT_NESTED_CHART).replace("apps/cache/release.yaml", "tag: one", "tag: two");
  const built = recordTools();
  expect(verdictsOf(await repository.check({ base: "HEAD" }))).toEqual({ "shop/cache": "upgrade" });
  expect(built()).toEqual(["apps/cache", ...DISCOVERY]);
});

test.each([
  ["a chart that a patch selects", "charts/blog/Chart.yaml", "1.0.0", "1.0.1", "blog/blog"],
  ["a values file outside the chart", "values/blog.yaml", "2", "3", "blog/blog"],
  ["a generated ConfigMap of values", "apps/tuning/values.yaml", "one", "two", "shop/shop"],
  ["a variable's ConfigMap", "settings/variables.yaml", '"2"', '"3"', "shop/shop"],
  ["a component", "components/backup/kustomization.yaml", "5m", "6m", "shop/shop"],
  ["a parent's patch", "clusters/production/apps.yaml", '"value":"shop"', '"value":"blog"', "blog/shop"],
])("an edit to %s reaches the release", async (_, file, from, to, release) => {
  const report = await tangled(WITHOUT_NESTED_CHART)
    .replace(file, from, to)
    .check({ base: "HEAD", clusters: ["production"] });
  const reached = [...report.releases, ...report.objects].map(({ namespace, name }) => `${namespace}/${name}`);
  expect(reached).toContain(release);
});

test("a chart's edit reaches a release whose sourceRef kustomize renames", async () => {
  const sourceRef = { kind: "GitRepository", name: "charts" };
  const fieldSpecs = [{ kind: "HelmRelease", path: "spec/chart/spec/sourceRef/name" }];
  const report = await createRepository({
    ...fleet(),
    "clusters/production/namesake.yaml": yaml(gitRepository("charts", { url: "https://git.example.com/other.git" })),
    "apps/web.yaml": yaml(gitRepository("charts"), helmRelease("flux-system/web", { chart: { sourceRef } })),
    "clusters/production/plain.yaml": yaml(helmRelease("flux-system/plain")),
    "apps/names.yaml": yaml({ nameReference: [{ kind: "GitRepository", fieldSpecs }] }),
    "apps/kustomization.yaml": yaml({ namePrefix: "live-", resources: ["web.yaml"], configurations: ["names.yaml"] }),
  })
    .replace("charts/web/values.yaml", "replicas: 1", "replicas: 2")
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .check({ base: "HEAD" });
  expect(verdictsOf(report)).toEqual({ "flux-system/live-web": "upgrade", "flux-system/plain": "upgrade" });
});

test("a deleted source is missed by a release whose Kustomization the change does not touch", async () => {
  const report = await tangled(WITHOUT_NESTED_CHART).write({ "sources/store.yaml": null }).check({ base: "HEAD" });
  expect(findingsOf(report).join()).toContain("reference-missing");
  expect(verdictsOf(report)).toEqual({ "shop/cache": "fail" });
});

test("the Secrets of Kustomizations that were not built are hidden", async () => {
  const copy = yaml(configMap("shop/copy", { one: "written-s3cret", other: "generated-s3cret" }));
  const repository = tangled(WITHOUT_NESTED_CHART).write({ "apps/tools/copy.yaml": copy });
  const built = recordTools();
  const report = await repository.check({ base: "HEAD" });
  expect(built().filter((directory) => /secrets|tuning/.test(directory))).toEqual([]);
  expect(report.objects.map(({ name }) => name)).toEqual(["copy"]);
  expect(JSON.stringify(report)).not.toContain("s3cret");
});

test("a quoted literal of a secretGenerator that was not built is hidden", async () => {
  const literals = ["single='it's-s3cret'", 'double="say "s3cret" twice"'];
  const report = await createRepository({
    ...fleet(),
    "clusters/production/secrets.yaml": yaml(kustomization("secrets", "./secrets")),
    "secrets/kustomization.yaml": yaml({ secretGenerator: [{ name: "login", namespace: "apps", literals }] }),
  })
    .write({ "apps/copy.yaml": yaml(configMap("apps/copy", { one: "it's-s3cret", other: 'say "s3cret" twice' })) })
    .check({ base: "HEAD" });
  expect(report.objects.map(({ name }) => name)).toEqual(["copy"]);
  expect(JSON.stringify(report)).not.toContain("s3cret");
});

test("online, a change pulls only the chart that it needs", async () => {
  const server = await startChartRepository();
  const names = ["first", "second", "third"];
  const sourceRef = { kind: "HelmRepository", name: "store" };
  const release = (name, values) =>
    yaml(helmRelease(`apps/${name}`, { chart: { chart: name, version: "1.0.0", sourceRef }, values }));
  for (const name of names) server.publish(name, "1.0.0");
  const repository = createRepository({
    ...bootstrap("production"),
    "clusters/production/apps.yaml": yaml(
      object("source.toolkit.fluxcd.io/v1", "HelmRepository", "apps/store", { spec: { url: server.url } }),
      kustomization("one", "./one"),
      kustomization("other", "./other"),
    ),
    "one/first.yaml": release("first", { size: 1 }),
    "one/second.yaml": release("second", { size: 1 }),
    "other/third.yaml": release("third", { size: 1 }),
  }).write({ "one/first.yaml": release("first", { size: 2 }) });
  expect(verdictsOf(await repository.check({ base: "HEAD", offline: false }))).toEqual({ "apps/first": "upgrade" });
  const archives = server.requests.map(({ path }) => path).filter((path) => path.endsWith(".tgz"));
  expect(archives).toEqual(["/archives/first-1.0.0.tgz"]);
});

test("builds that differ only in a patch with nothing to match share a run of kustomize, unless it is malformed", async () => {
  const patched = (name, metadata) =>
    kustomization(name, "./apps", {
      patches: [{ target: { kind: "Service" }, patch: yaml({ apiVersion: "v1", kind: "Service", metadata }) }],
    });
  const repository = createRepository({
    ...bootstrap("production"),
    "clusters/production/apps.yaml": yaml(
      patched("one", { name: "a" }),
      patched("two", { name: "b" }),
      patched("bad", {}),
    ),
    "apps/settings.yaml": yaml(configMap("flux-system/settings", {})),
  });
  const activities = [];
  recordTools();
  const report = await repository.check({ all: true, onProgress: (activity) => activities.push(activity) });
  expect(report.findings.map(({ rule, message }) => [rule, message.includes("bad")])).toEqual([["build-failed", true]]);
  repository.write({ "clusters/production/apps.yaml": yaml(patched("one", { name: "c" })) });
  activities.length = 0;
  await repository.check({ all: true, onProgress: (activity) => activities.push(activity) });
  expect(activities).toContain("building clusters/production");
  expect(activities).not.toContain("building apps");
});
