import { describe, expect, test } from "vitest";
import {
  configMap,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  OWN_SOURCE,
  object,
  yaml,
} from "../support/fleet.js";
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const release = (spec) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", spec)) });
const valuesFrom = [{ kind: "ConfigMap", name: "values" }];
const values = yaml(configMap("apps/values", { "values.yaml": "tag: old" }));
const suspendedInfra = {
  "clusters/production/infra.yaml": yaml(kustomization("infra", "./infra", { suspend: true })),
  "infra/values.yaml": values,
};

describe("an edit of which only a part waits", () => {
  test("inline values deploy while the chart's source is suspended", async () => {
    const chart = { sourceRef: { ...OWN_SOURCE, name: "charts" } };
    const report = await createRepository({
      ...fleet({ release: { chart } }),
      "clusters/production/charts.yaml": yaml(gitRepository("charts", { suspend: true })),
    })
      .write(release({ chart, values: { replicas: 4 } }))
      .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
      .replace("charts/web/values.yaml", "one", "two")
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "upgrade" });
    expect(changedLines(report.releases[0].diff)).toEqual(["-replicas: 1", "+replicas: 4"]);
    expect(findingsOf(report)).toEqual(["suspended charts/web/Chart.yaml:3"]);
  });

  test("inline values deploy while a ConfigMap of values waits", async () => {
    const report = await createRepository({ ...fleet({ release: { valuesFrom } }), ...suspendedInfra })
      .write(release({ valuesFrom, values: { replicas: 4 } }))
      .replace("infra/values.yaml", "old", "new")
      .check();
    expect(findingsOf(report)).toEqual(["suspended infra/values.yaml:7"]);
    expect(verdictsOf(report)).toEqual({ "apps/web": "upgrade" });
    expect(changedLines(report.releases[0].diff)).toEqual(["-replicas: 1", "+replicas: 4"]);
  });

  test("nothing deploys while the one source of both is suspended", async () => {
    const base = fleet();
    const sync = "clusters/production/flux-system/gotk-sync.yaml";
    base[sync] = base[sync].replace("interval: 1m", "interval: 1m\n  suspend: true");
    const report = await createRepository(base)
      .write(release({ values: { replicas: 4 } }))
      .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "held" });
  });
});

test("a new tag waits in a suspended OCIRepository", async () => {
  const spec = { interval: "1h", url: "oci://registry.example.com/web", ref: { tag: "1.0.0" }, suspend: true };
  const report = await createRepository({
    ...fleet({ release: { chartRef: { kind: "OCIRepository", name: "web" } } }),
    "apps/source.yaml": yaml(object("source.toolkit.fluxcd.io/v1", "OCIRepository", "apps/web", { spec })),
  })
    .replace("apps/source.yaml", "1.0.0", "1.1.0")
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": "held" });
  expect(findingsOf(report)).toContain("suspended apps/source.yaml:10");
});

test.each([
  [{ name: "infra" }, "held"],
  [{ name: "infra", readyExpr: "true" }, "upgrade"],
])("behind the suspended dependency %j an edit is %s", async (dependency, verdict) => {
  const report = await createRepository({
    ...fleet({ flux: "2.7.0", apps: { dependsOn: [dependency] } }),
    ...suspendedInfra,
  })
    .write(release({ values: { replicas: 4 } }))
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
});

test("values that leave Git without being pruned are still read", async () => {
  const report = await createRepository({
    ...fleet({ release: { valuesFrom }, apps: { prune: false } }),
    "apps/values.yaml": values,
  })
    .write({ "apps/values.yaml": null })
    .check();
  expect(verdictsOf(report)).toEqual({});
  expect(findingsOf(report)).toContain("object-orphaned apps/values.yaml:4");
});
