import { describe, expect, test } from "vitest";
import { audit } from "../../src/app/commands/audit/audit.js";
import { fix } from "../../src/app/commands/fix/fix.js";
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
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";
import { APP, APP_URL, CHARTS, CHARTS_URL, fleetOfSeveral } from "../support/several-repositories.js";

function cloneOf(url: string, files) {
  const repository = createRepository(files);
  repository.git("remote", "set-url", "origin", url);
  repository.git("branch", "production");
  repository.git("tag", "v1");
  return repository.branch();
}

const fleetWith = (files = {}, options = {}) => createRepository({ ...fleetOfSeveral(options), ...files }).root;
const byCluster = (report) => Object.fromEntries(report.releases.map(({ cluster, verdict }) => [cluster, verdict]));
const PROD_VALUES = "charts/web/values-prod.yaml";

describe("--fleet in a chart repository", () => {
  test("an unbumped edit is found, fixed, and audited once merged", async () => {
    const charts = cloneOf(CHARTS_URL, CHARTS).write({ [PROD_VALUES]: "tag: next\n" });
    const options = { repo: charts.root, offline: true, fleet: fleetWith({}, { productionRef: { tag: "v1" } }) };
    const report = await charts.check(options);
    expect(report.clusters.map(({ name, fluxVersion }) => `${name} ${fluxVersion}`)).toEqual([
      "production 2.6.4",
      "staging 2.6.4",
    ]);
    expect(byCluster(report)).toEqual({ production: "held", staging: "ignored" });
    expect(findingsOf(report)).toEqual([`chart-edit-ignored ${PROD_VALUES}:1`, `source-pinned ${PROD_VALUES}:1`]);
    expect(report.findings[1].notes).toEqual([
      expect.stringMatching(/^in the fleet, see clusters\/production\/sources.yaml:\d/),
    ]);
    expect((await fix({ ...options, dryRun: true })).patch).toContain("+version: 1.0.1");
    charts.commit();
    expect(byCluster(await audit(options))).toEqual({ staging: "ignored" });
  });

  test("--base names the target only if a cluster follows that branch", async () => {
    const charts = cloneOf(CHARTS_URL, CHARTS)
      .branch("stacked")
      .write({ [PROD_VALUES]: "tag: next\n" });
    const fleet = fleetWith();
    expect(byCluster(await charts.check({ fleet, base: "production" }))).toEqual({
      production: "ignored",
      staging: "held",
    });
    expect(byCluster(await charts.check({ fleet, base: "change" }))).toEqual({
      production: "held",
      staging: "ignored",
    });
  });

  test("a chart that refuses the fleet's values is reported at the edit", async () => {
    const schema = JSON.stringify({ properties: { replicas: { maximum: 2 } } });
    const charts = cloneOf(CHARTS_URL, CHARTS).replace("charts/web/Chart.yaml", "1.0.0", "1.1.0");
    const report = await charts
      .write({ "charts/web/values.schema.json": schema })
      .check({ fleet: fleetWith(), clusters: ["staging"] });
    expect(byCluster(report)).toEqual({ staging: "fail" });
    expect(findingsOf(report)).toEqual(["render-failed charts/web/values.schema.json:1"]);
    expect(report.findings[0].notes).toContainEqual(
      expect.stringContaining("in the fleet, see clusters/staging/web.yaml:"),
    );
  });

  test("the fleet's own problems are not reported, even with --all", async () => {
    const own = yaml(helmRelease("apps/old", { apiVersion: "v2beta2" }), kustomization("broken", "./nowhere"));
    const fleet = fleetWith({ "clusters/staging/own.yaml": own });
    expect(findingsOf(await cloneOf(CHARTS_URL, CHARTS).check({ fleet, all: true }))).toEqual([]);
  });
});

test("an app is built with the fleet's patches, variables and config", async () => {
  const fleet = fleetWith({ ".prefluxrc": "clusters: { staging: { rules: { variable-undefined: error } } }" });
  const app = cloneOf(APP_URL, APP).write({
    "deploy/more.yaml": yaml(configMap("more", { a: "${DOMAIN}", b: "x${TYPO}" })),
  });
  const report = await app.replace("deploy/settings.yaml", "shop.", "store.").check({ fleet, clusters: ["staging"] });
  expect(report.findings).toMatchObject([
    { rule: "variable-undefined", severity: "error", locations: [{ file: "deploy/more.yaml" }] },
  ]);
  const { diff } = report.objects.find(({ name }) => name === "settings");
  expect(changedLines(diff)).toEqual(["-host: shop.staging.example.com", "+host: store.staging.example.com"]);
  expect(diff).toContain("cluster: staging");
});

test("renaming what the fleet patches is reported here", async () => {
  const app = cloneOf(APP_URL, APP).replace("deploy/settings.yaml", "name: settings", "name: config");
  const report = await app.check({ fleet: fleetWith(), clusters: ["staging"] });
  expect(findingsOf(report)).toEqual(["patch-matches-nothing deploy/settings.yaml:4"]);
});

test("a run that cannot match the repository to a fleet says why", async () => {
  const charts = cloneOf("https://git.example.com/someone/else", CHARTS);
  await expect(charts.check()).rejects.toMatchObject({ nextStep: expect.stringContaining("--fleet") });
  await expect(charts.check({ fleet: "nowhere" })).rejects.toThrow("--fleet nowhere is not a directory");
  await expect(charts.check({ fleet: "charts" })).rejects.toThrow("is part of the repository that is being checked");
  await expect(charts.check({ fleet: createRepository(CHARTS).root })).rejects.toThrow("holds no Flux objects");
  await expect(charts.check({ fleet: fleetWith() })).rejects.toMatchObject({
    message: expect.stringContaining("reads this repository, git.example.com/someone/else"),
    nextStep: expect.stringContaining("git.example.com/shop/app, git.example.com/shop/charts and"),
  });
});

describe("a chart that is kept here and published", () => {
  const source = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "apps/internal", {
    spec: { interval: "1h", url: "https://charts.example.com" },
  });
  const asking = (name: string, version: string) =>
    helmRelease(`apps/${name}`, {
      chart: { chart: "web", version, sourceRef: { kind: "HelmRepository", name: "internal" } },
    });
  const releases = yaml(source, asking("pinned", "1.0.0"), asking("range", "1.x"), asking("older", "0.9.0"));
  const config = { ".prefluxrc": "sources: { HelmRepository/apps/internal: charts }" };

  test("an edit needs a bump, which reaches only the releases that ask for the new version", async () => {
    const repository = createRepository({ ...fleet(), "apps/web.yaml": releases, ...config });
    const unbumped = await repository.replace("charts/web/values.yaml", "one", "two").check();
    expect(verdictsOf(unbumped)).toEqual({ "apps/pinned": "ignored", "apps/range": "ignored" });
    expect(findingsOf(unbumped)).toEqual(["chart-edit-ignored charts/web/values.yaml:2"]);
    const bumped = await repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").check();
    expect([verdictsOf(bumped), findingsOf(bumped)]).toEqual([{ "apps/range": "upgrade" }, []]);
  });

  test("also when the releases are in a fleet", async () => {
    const charts = cloneOf("https://git.example.com/shop/published", { ...CHARTS, ...config });
    const fleet = createRepository({ ...bootstrap("eu"), "clusters/eu/web.yaml": releases }).root;
    const report = await charts.replace("charts/web/values.yaml", "one", "two").check({ fleet });
    expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/web/values.yaml:2"]);
  });
});

test("with a branch for each environment, --base implies the target branch", async () => {
  const sync = yaml(
    gitRepository("flux-system", { ref: { branch: "staging" } }),
    kustomization("flux-system", "./clusters/staging"),
  );
  const repository = createRepository({
    ...fleet(),
    ...bootstrap("staging"),
    "clusters/staging/flux-system/gotk-sync.yaml": sync,
    "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")),
  });
  repository.git("update-ref", "refs/remotes/origin/staging", "HEAD");
  repository.branch("feature").branch("stacked").replace("charts/web/Chart.yaml", "1.0.0", "1.0.1");
  const verdicts = async (base: string) => byCluster(await repository.check({ base }));
  expect(await verdicts("origin/staging")).toEqual({ production: "held", staging: "upgrade" });
  expect(await verdicts("main")).toEqual({ production: "upgrade", staging: "held" });
  expect(await verdicts("feature")).toEqual({ production: "upgrade", staging: "upgrade" });
});
