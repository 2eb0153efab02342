import { describe, expect, test } from "vitest";
import { configMap, fleet, gitRepository, kustomization, OWN_SOURCE, yaml } from "../support/fleet.js";
import { fleetFromOciRepository } from "../support/published.js";
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const BUMP = {
  "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n",
  "charts/web/values.yaml": "replicas: 1\ntag: two\n",
};
const NEW_IMAGE = ["-- image: registry.example.com/web:one", "+- image: registry.example.com/web:two"];
const values = { replicas: 4 };

const review = (base, head) => createRepository(base).write(head).check();
const warningsOf = (report) => report.findings.filter(({ severity }) => severity !== "notice");

function expectOutcome(report, verdict, rule?, words = "") {
  expect(verdictsOf(report)["apps/web"]).toBe(verdict);
  expect(warningsOf(report)).toMatchObject(rule ? [{ rule, message: expect.stringContaining(words) }] : []);
}

describe("a HelmRelease that is suspended in the same change", () => {
  test("may get the new chart, though not its own new values", async () => {
    const report = await review(fleet(), { ...fleet({ release: { suspend: true, values } }), ...BUMP });
    expectOutcome(report, "unknown", "suspended", "may arrive too late");
    expect(findingsOf(report)).toContain("suspended apps/web.yaml:15");
    expect(changedLines(report.releases[0].diff)).toEqual(NEW_IMAGE);
    expect(warningsOf(report)[0].help).toContain("two commits");
  });

  test("may be upgraded by that very commit under Revision", async () => {
    const chart = { reconcileStrategy: "Revision" };
    const report = await review(fleet({ release: { chart } }), fleet({ release: { chart, suspend: true } }));
    expectOutcome(report, "unknown", "suspended");
    expect(warningsOf(report)[0].help).toContain("flux suspend");
  });

  test("holds its own edits", async () => {
    expectOutcome(await review(fleet(), fleet({ release: { suspend: true, values } })), "held");
  });

  test("holds a new tag that its own Kustomization applies", async () => {
    const at = (tag) => fleetFromOciRepository({ url: "oci://127.0.0.1/web", ref: { tag } });
    const repository = createRepository(at("1.0.0")).write(at("1.1.0")).append("apps/web.yaml", "  suspend: true\n");
    expectOutcome(await repository.check(), "held");
  });

  test.each([
    ["2.7.0", {}, "unknown", "suspended"],
    ["2.7.0", { dependsOn: [{ name: "apps" }] }, "held", undefined],
    ["2.6.4", {}, "held", undefined],
  ])("on Flux %s, with watched values from a Kustomization %j, is %s", async (flux, infra, verdict, rule) => {
    const labels = { "reconcile.fluxcd.io/watch": "Enabled" };
    const at = (tag, suspend) => ({
      ...fleet({ flux, release: { suspend, valuesFrom: [{ kind: "ConfigMap", name: "values" }] } }),
      "clusters/production/infra.yaml": yaml(kustomization("infra", "./infra", infra)),
      "infra/values.yaml": yaml(configMap("apps/values", { "values.yaml": `tag: ${tag}` }, { labels })),
    });
    expectOutcome(await review(at("old", false), at("new", true)), verdict, rule);
  });
});

test("a suspension from an earlier merge holds a new chart", async () => {
  expectOutcome(await review(fleet({ release: { suspend: true } }), BUMP), "held", "suspended", "waits");
});

describe("a Kustomization that is suspended in the same change", () => {
  test("may apply the edit first", async () => {
    const report = await review(fleet(), fleet({ apps: { suspend: true }, release: { values } }));
    expectOutcome(report, "unknown", "suspended", "Kustomization flux-system/apps may arrive too late");
  });

  test("may prune first", async () => {
    const report = await review(fleet(), { ...fleet({ apps: { suspend: true } }), "apps/web.yaml": null });
    expectOutcome(report, "uninstall", "suspended");
  });

  test("holds the edit if it waits for its parent", async () => {
    const dependsOn = [{ name: "flux-system" }];
    const head = fleet({ apps: { dependsOn, suspend: true }, release: { values } });
    expectOutcome(await review(fleet({ apps: { dependsOn } }), head), "held");
  });

  test("holds an edit to its own spec", async () => {
    const patches = [
      { target: { kind: "HelmRelease" }, patch: yaml([{ op: "add", path: "/spec/values", value: values }]) },
    ];
    expectOutcome(await review(fleet(), fleet({ apps: { suspend: true, patches } })), "held");
  });
});

describe("a source that is suspended in the same change", () => {
  const sync = "clusters/production/flux-system/gotk-sync.yaml";
  const suspendRoot = () => createRepository(fleet()).replace(sync, "interval: 1m", "interval: 1m\n  suspend: true");

  test("has already fetched the commit that suspends it", async () => {
    expectOutcome(await suspendRoot().write(BUMP).check(), "upgrade", "suspended", "arrives too late");
  });

  test("draws no warning when nothing else changes", async () => {
    expectOutcome(await suspendRoot().check(), undefined);
  });

  test("may fetch the commit first, if another source brings the suspension", async () => {
    const at = (suspend) => ({
      ...fleet({ release: { chart: { sourceRef: { ...OWN_SOURCE, name: "charts" } } } }),
      "clusters/production/charts.yaml": yaml(gitRepository("charts", { suspend })),
    });
    expectOutcome(await review(at(false), { ...at(true), ...BUMP }), "unknown", "suspended", "may arrive too late");
  });
});

describe("a forced upgrade", () => {
  const annotations = { "reconcile.fluxcd.io/forceAt": "a", "reconcile.fluxcd.io/requestedAt": "a" };
  const forced = (base, edit) =>
    review(fleet({ release: base }), fleet({ release: { ...base, ...edit, metadata: { annotations } } }));

  test.each([
    [{ chart: { interval: "2m" } }, "HelmChart changes too"],
    [{ interval: "7m" }, "inherits spec.interval"],
  ])("may be lost with %j", async (edit, words) => {
    expectOutcome(await forced({}, edit), "unknown", "force-ignored", words);
  });

  test.each([
    ["the HelmChart has its own interval", { chart: { interval: "2m" } }, { interval: "7m" }],
    ["only a default is spelled out", {}, { chart: { reconcileStrategy: "ChartVersion" } }],
    ["Helm runs anyway", {}, { interval: "7m", values }],
  ])("is safe when %s", async (_, base, edit) => {
    expectOutcome(await forced(base, edit), "upgrade");
  });

  test("may be lost with an edit to its OCIRepository", async () => {
    const at = (interval) => fleetFromOciRepository({ url: "oci://127.0.0.1/web", ref: { tag: "1.0.0" }, interval });
    const repository = createRepository(at("1h")).write(at("2h"));
    repository.replace("apps/web.yaml", "metadata:\n", `metadata:\n  annotations: ${JSON.stringify(annotations)}\n`);
    expectOutcome(await repository.check(), "unknown", "force-ignored", "OCIRepository changes too");
  });
});
