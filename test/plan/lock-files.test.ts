import { expect, test } from "vitest";
import { CHART, fleet } from "../support/fleet.js";
import { createRepository, verdictsOf } from "../support/repository.js";

const METADATA = "charts/web/Chart.yaml";
const CACHE = { "charts/cache/Chart.yaml": "apiVersion: v2\nname: cache\nversion: 1.2.0\n" };
const needing = (...names: string[]) =>
  `dependencies:\n${names.map((name) => `  - { name: ${name}, version: 1.2.0, repository: "file://../${name}" }\n`).join("")}`;
const locked = () =>
  createRepository({
    ...fleet(),
    ...CACHE,
    [METADATA]: CHART[METADATA] + needing("cache"),
    "charts/web/Chart.lock": needing("cache"),
  });
const outcomeOf = async (repository) => {
  const report = await repository.replace(METADATA, "1.0.0", "1.0.1").check();
  return [verdictsOf(report)["apps/web"], ...report.findings.map(({ rule, message }) => `${rule}: ${message}`)];
};

test("a dependency that only Chart.yaml drops is still deployed", async () => {
  expect(await outcomeOf(locked().write({ [METADATA]: CHART[METADATA] }))).toEqual([
    "upgrade",
    `chart-lock-stale: ${METADATA} does not ask for cache, but Flux follows the lock file and deploys it`,
  ]);
});

test("a build that fails over a stale lock is one finding", async () => {
  const repository = locked().replace(METADATA, "1.2.0", "1.3.0").replace("charts/cache/Chart.yaml", "1.2.0", "1.3.0");
  expect(await outcomeOf(repository)).toEqual(["fail", expect.stringMatching(/^chart-lock-stale: .* uses 1\.2\.0$/)]);
});

test("a chart of apiVersion v1 renders without a requirement that its lock lacks", async () => {
  const repository = createRepository({
    ...fleet(),
    ...CACHE,
    [METADATA]: CHART[METADATA].replace("v2", "v1"),
    "charts/web/requirements.yaml": needing("cache"),
    "charts/web/requirements.lock": needing("cache"),
  }).write({ "charts/web/requirements.yaml": needing("cache", "queue") });
  expect(await outcomeOf(repository)).toEqual([
    "upgrade",
    expect.stringMatching(/^chart-lock-stale: .* leaves it out$/),
  ]);
});
