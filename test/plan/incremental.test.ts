import fc from "fast-check";
import { expect, test } from "vitest";
import { configMap, fleet, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

const setReplicas = (value) => ({
  target: { kind: "HelmRelease" },
  patch: yaml([{ op: "add", path: "/spec/values/replicas", value }]),
});
const apps = (replicas) => ({
  patches: [setReplicas(replicas)],
  components: ["../parts"],
  postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "variables" }] },
});
const component = (team) => yaml({ kind: "Component", commonAnnotations: { team } });
const variables = (data) => yaml(configMap("flux-system/variables", data));

const BASE = {
  ...fleet({ apps: apps(2), release: { values: { tag: "${TAG}" } } }),
  "parts/kustomization.yaml": component("shop"),
  "clusters/production/variables.yaml": variables({ TAG: "one", ZONE: "east" }),
  "apps/child.yaml": yaml(kustomization("child", "./sites/${ZONE}")),
  "apps/extra.yaml": yaml(configMap("apps/extra", { zone: "${ZONE}" })),
  "sites/east/site.yaml": yaml(configMap("apps/site", { at: "east" })),
  "sites/west/site.yaml": yaml(configMap("apps/site", { at: "west" })),
  // A fault that every change finds in place.
  "sites/east/old.yaml": yaml(
    object("source.toolkit.fluxcd.io/v1beta2", "HelmRepository", "apps/old", {
      spec: { interval: "1h", url: "https://charts.example.com" },
    }),
  ),
};

const EDITS = {
  "a parent's patch": (n) => ({ "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", apps(3 + n))) }),
  "a component": (n) => ({ "parts/kustomization.yaml": component(`team-${n}`) }),
  "a variable": (n) => ({
    "clusters/production/variables.yaml": variables(
      [{ TAG: "two", ZONE: "east" }, { TAG: "one", ZONE: "west" }, { ZONE: "east" }][n],
    ),
  }),
  "an ignore file": (n) => ({ ".sourceignore": ["extra.yaml\n", "/sites/\n", "*.md\n"][n] }),
  "a .helmignore": (n) => ({ "charts/web/.helmignore": ["values.yaml\n", "deployment.yaml\n", "*.md\n"][n] }),
  "an added file": (n) => ({
    "apps/added.yaml": yaml(
      [configMap("apps/added", {}), helmRelease("apps/added", { values: {} }), configMap("added", {})][n],
    ),
  }),
  "a deleted file": (n) => ({ [["apps/extra.yaml", "apps/child.yaml", "apps/web.yaml"][n]]: null }),
  "a chart": (n) => ({
    "charts/web/values.yaml": `replicas: 1\ntag: one\nround: ${n}\n`,
    "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: 1.0.${n}\n`,
  }),
};
const KINDS = Object.keys(EDITS);

test("a cached, changed-only run gives what a full run on an empty cache gives", async () => {
  const repository = createRepository(BASE);
  const run = async (cache, ...flags) =>
    (await repository.cli(["--offline", "--format=json", ...flags], { env: { PREFLUX_CACHE_DIR: cache } })).stdout;
  const shared = scratchDirectory();
  const standing = new Set(JSON.parse(await run(shared, "--all")).findings.map(({ fingerprint }) => fingerprint));
  expect(standing.size).toBe(1);

  // Each kind of edit leads once, and random others come with it.
  const companions = fc.sample(fc.tuple(fc.nat(2), fc.subarray(KINDS, { maxLength: 2 })), {
    seed: 20261225,
    numRuns: KINDS.length,
  });
  for (const [index, [n, others]] of companions.entries()) {
    const kinds = [...new Set([KINDS[index], ...others])];
    repository.git("reset", "--quiet", "--hard");
    repository.git("clean", "--quiet", "-fd");
    for (const kind of kinds) repository.write(EDITS[kind](n));

    const [cached, uncached] = await Promise.all([run(shared), run(scratchDirectory())]);
    expect(cached, `${kinds} (${n})`).toBe(uncached);
    const [changed, full] = [JSON.parse(cached), JSON.parse(await run(shared, "--all"))];
    const brought = full.findings.filter(({ fingerprint }) => !standing.has(fingerprint));
    expect([changed.releases, changed.objects, changed.findings], `${kinds} (${n})`).toEqual([
      full.releases,
      full.objects,
      brought,
    ]);
  }
});
