import { randomBytes } from "node:crypto";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { chartArchive } from "../support/archives.js";
import { startChartRepository } from "../support/chart-repository.js";
import { fleet, object, yaml } from "../support/fleet.js";
import { chartFiles, fleetFromHelmRepository, fleetFromOciRepository } from "../support/published.js";
import { createRepository, scratchDirectory, verdictsOf } from "../support/repository.js";

const ONLINE = { offline: false };
const MiB = 1024 * 1024;

beforeEach(() => {
  vi.stubEnv("PREFLUX_CACHE_DIR", scratchDirectory());
  return () => vi.unstubAllEnvs();
});

function sourceController(...args) {
  const containers = [{ name: "manager", image: "ghcr.io/fluxcd/source-controller:v1.6.2", args }];
  const labels = { app: "source-controller" };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
  const deployment = object("apps/v1", "Deployment", "flux-system/source-controller", { spec });
  return { "clusters/production/source-controller.yaml": yaml(deployment) };
}

/** Bumps a release to a version that is published with these files and this entry in the index. */
async function bump({ files = {}, entry = {}, chart = {}, around = {} }) {
  const server = await startChartRepository();
  server.publish("web", "1.0.0", chartFiles("one"));
  server.publish("web", "1.1.0", { ...chartFiles("two"), ...files }, entry);
  const asking = (version) => {
    const all = { ...fleetFromHelmRepository({ url: server.url }, { version, ...chart }), ...around };
    return Object.fromEntries(Object.entries(all).filter(([, content]) => content !== null));
  };
  return createRepository(asking("1.0.0")).write(asking("1.1.0")).check(ONLINE);
}

function expectFailure(report, help) {
  expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  expect(report.findings).toMatchObject([{ rule: "render-failed", help: expect.stringContaining(help) }]);
}

test("a chart that an HTTP index lists at an oci:// URL fails", async () => {
  const report = await bump({ entry: { urls: ["oci://127.0.0.1/charts/web:1.1.0"] } });
  expectFailure(report, "type: oci and url: oci://127.0.0.1/charts");
});

test("an OCIRepository's tag with + fails, even offline", async () => {
  const at = (tag) => fleetFromOciRepository({ url: "oci://127.0.0.1/charts/web", ref: { tag } });
  const repository = createRepository(at("1.0.0"));
  expectFailure(await repository.write(at("1.1.0+b")).check(), "write 1.1.0_b");
  expect(verdictsOf(await repository.write(at("1.1.0_b")).check())).toEqual({ "apps/web": "upgrade" });
});

describe("Flux's size limits", () => {
  const noise = Object.fromEntries(["a", "b", "c"].map((name) => [`${name}.bin`, randomBytes(3.5 * MiB)]));
  const tinyLimit = sourceController("--helm-chart-max-size=100");

  test("a chart over 10 MiB fails until the flag is raised", async () => {
    expectFailure(await bump({ files: noise }), "--helm-chart-max-size");
    const raised = await bump({ files: noise, around: sourceController(`--helm-chart-max-size=${20 * MiB}`) });
    expect(verdictsOf(raised)).toEqual({ "apps/web": "upgrade" });
  });

  test("it is not checked when Flux's flags are not in Git", async () => {
    const around = { "clusters/production/flux-system/gotk-components.yaml": null };
    const report = await bump({ files: noise, around });
    expect(verdictsOf(report)).toEqual({ "apps/web": "upgrade" });
    expect(JSON.stringify(report.skipped)).toContain("unless --helm-chart-max-size is set outside Git");
  });

  test("Flux does not measure a chart that it packages again with valuesFiles", async () => {
    const chart = { valuesFiles: ["values.yaml", "values.yaml"] };
    expect(verdictsOf(await bump({ chart, around: tinyLimit }))).toEqual({ "apps/web": "upgrade" });
  });

  test("an archive in Git is measured too", async () => {
    const report = await createRepository({ ...fleet(), ...tinyLimit })
      .write(fleet({ release: { chart: { chart: "./web.tgz" } } }))
      .write({ "web.tgz": chartArchive("web", "1.1.0", chartFiles("two")) })
      .check();
    expectFailure(report, "--helm-chart-max-size");
  });

  test("an index over the limit fails its releases", async () => {
    const report = await bump({ around: sourceController("--helm-index-max-size", "100") });
    expect(report.releases).toMatchObject([{ verdict: "fail", reason: expect.stringContaining("the index of") }]);
  });

  test("and the charts in Git that depend on it", async () => {
    const server = await startChartRepository();
    server.publish("cache", "1.0.0");
    const report = await createRepository({ ...fleet(), ...sourceController("--helm-index-max-size=100") })
      .replace("charts/web/Chart.yaml", "1.0.0", "1.1.0")
      .append(
        "charts/web/Chart.yaml",
        yaml({ dependencies: [{ name: "cache", version: "1.0.0", repository: server.url }] }),
      )
      .check(ONLINE);
    expectFailure(report, "--helm-index-max-size");
  });
});
