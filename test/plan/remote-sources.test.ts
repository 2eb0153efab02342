import { beforeEach, describe, expect, test, vi } from "vitest";
import { startChartRepository } from "../support/chart-repository.js";
import {
  CHART,
  configMap,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  OWN_SOURCE,
  yaml,
} from "../support/fleet.js";
import { startGitServer } from "../support/git-server.js";
import { chartFiles, fleetFromHelmRepository, NEW_TAG } from "../support/published.js";
import {
  changedLines,
  createRepository,
  findingsOf,
  objectsOf,
  scratchDirectory,
  verdictsOf,
} from "../support/repository.js";

const ONLINE = { offline: false };

// Downloads are cached by digest, so one test's would serve the next.
beforeEach(() => {
  vi.stubEnv("PREFLUX_CACHE_DIR", scratchDirectory());
  return () => vi.unstubAllEnvs();
});

async function publishing() {
  const server = await startChartRepository();
  server.publish("web", "1.0.0", chartFiles("one"));
  server.publish("web", "2.1.0", chartFiles("two"));
  const asking = (version, more = {}) => fleetFromHelmRepository({ url: server.url }, { version, ...more });
  return { server, asking };
}

describe("a chart from an HTTP repository", () => {
  test("shows the diff of a bump, and from then on also offline", async () => {
    const { server, asking } = await publishing();
    const repository = createRepository(asking("1.0.0")).write(asking("2.x"));
    const online = await repository.check(ONLINE);
    expect(changedLines(online.releases[0].diff)).toEqual(NEW_TAG);
    const asked = server.requests.length;
    expect(await repository.check()).toEqual(online);
    expect(server.requests).toHaveLength(asked);
  });

  test("is unchanged when another range picks the same version", async () => {
    const { asking } = await publishing();
    expect(verdictsOf(await createRepository(asking("2.1.0")).write(asking(">=2.0.0")).check(ONLINE))).toEqual({});
  });

  test("fails on a version that the repository lacks", async () => {
    const { asking } = await publishing();
    const report = await createRepository(asking("1.0.0")).write(asking("3.0.0")).check(ONLINE);
    expect([verdictsOf(report), findingsOf(report)]).toEqual([
      { "apps/web": "fail" },
      ["render-failed apps/web.yaml:14"],
    ]);
  });

  test("cannot take valuesFiles from this repository", async () => {
    const { asking } = await publishing();
    const report = await createRepository(asking("1.0.0"))
      .write({ ...asking("1.0.0", { valuesFiles: ["live.yaml"] }), "live.yaml": "tag: two\n" })
      .check(ONLINE);
    expect(report.findings).toMatchObject([
      { rule: "values-file-missing", help: expect.stringContaining("valuesFrom") },
    ]);
  });

  test("is skipped, and neither passes nor fails, when the server goes away mid-download", async () => {
    const { server, asking } = await publishing();
    server.fail(/2\.1\.0\.tgz/, "drop");
    const report = await createRepository(asking("1.0.0")).write(asking("2.1.0")).check(ONLINE);
    expect(report.releases).toMatchObject([{ verdict: "upgrade", diff: null }]);
    expect([report.findings.map(({ rule }) => rule), report.skipped.length]).toEqual([
      ["not-checked", "version-jump"],
      1,
    ]);
  });

  test("is not fetched for a change that does not touch it", async () => {
    const { server, asking } = await publishing();
    await createRepository(asking("1.0.0"))
      .write({ "apps/other.yaml": yaml(configMap("apps/other", {})) })
      .check(ONLINE);
    expect(server.requests).toEqual([]);
  });

  test("as a dependency follows Chart.lock", async () => {
    const { server } = await publishing();
    const dependencies = (version) => yaml({ dependencies: [{ name: "web", version, repository: server.url }] });
    const umbrella = (version, locked) => ({
      "charts/shop/Chart.yaml": `apiVersion: v2\nname: shop\nversion: ${version}\n${dependencies("*")}`,
      "charts/shop/Chart.lock": dependencies(locked),
    });
    const repository = createRepository({
      ...fleet({ release: { chart: { chart: "charts/shop" } } }),
      ...umbrella("1.0.0", "1.0.0"),
    });
    const unbumped = await repository.write(umbrella("1.0.0", "2.1.0")).check(ONLINE);
    expect([verdictsOf(unbumped), changedLines(unbumped.releases[0].ignoredDiff)]).toEqual([
      { "apps/web": "ignored" },
      NEW_TAG,
    ]);
  });
});

describe("another Git repository", () => {
  async function partner() {
    const server = await startGitServer();
    for (const [tag, version, mode] of [
      ["v1", "1.0.0", "one"],
      ["v2", "1.1.0", "two"],
      ["v2-unbumped", "1.0.0", "two"],
    ]) {
      server.commit({
        ...CHART,
        "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: ${version}\n`,
        "charts/web/values.yaml": chartFiles(mode)["values.yaml"],
        "deploy/kustomization.yaml": "resources: [settings.yaml]\n",
        "deploy/settings.yaml": yaml(configMap("partner/settings", { mode })),
      });
      server.git("tag", tag);
    }
    const at = (tag) => ({
      "clusters/production/partner.yaml": yaml(gitRepository("partner", { url: server.url, ref: { tag } })),
    });
    return { server, at };
  }
  const sourceRef = { ...OWN_SOURCE, name: "partner" };

  test.each([
    ["v2", "upgrade"],
    ["v2-unbumped", "ignored"],
    ["v9", "fail"],
  ])("gives a chart: moving to %s is %s", async (tag, verdict) => {
    const { at } = await partner();
    const repository = createRepository({
      ...fleet(),
      "apps/web.yaml": yaml(helmRelease("apps/web", { chart: { sourceRef } })),
      ...at("v1"),
    });
    expect(verdictsOf(await repository.write(at(tag)).check(ONLINE))).toEqual({ "apps/web": verdict });
  });

  test("gives a Kustomization, and is fetched only when the change needs it", async () => {
    const { server, at } = await partner();
    const repository = createRepository({
      ...fleet(),
      ...at("v1"),
      "apps/partner.yaml": yaml(kustomization("partner", "./deploy", { sourceRef })),
    });
    await repository.write({ "apps/other.yaml": yaml(configMap("apps/other", {})) }).check(ONLINE);
    expect(server.requests).toEqual([]);
    expect(objectsOf(await repository.write(at("v2")).check(ONLINE))).toMatchObject({
      "ConfigMap partner/settings": "update",
    });
  });

  test("gives a remote base, whose objects are not taken for deleted while it cannot be read", async () => {
    const { server } = await partner();
    const listing = (tag) => ({
      "apps/kustomization.yaml": yaml({
        resources: ["namespace.yaml", "web.yaml", `${server.url}//deploy?ref=${tag}`],
      }),
    });
    const repository = createRepository({ ...fleet(), ...listing("v1") });
    expect(changedLines((await repository.write(listing("v2")).check(ONLINE)).objects[0].diff)).toEqual([
      "-mode: one",
      "+mode: two",
    ]);
    const offline = await repository.write(listing("v2-unbumped")).check();
    expect([objectsOf(offline), offline.findings.map(({ rule }) => rule)]).toEqual([
      {},
      expect.arrayContaining(["not-checked"]),
    ]);
  });
});
