import { expect, test } from "vitest";
import { fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

test.each([
  [{ interval: 5 }, { "apps/web": "fail" }, ["schema-invalid charts/web/templates/child.yaml:7"]],
  [
    { bogus: true, dependsOn: null },
    { "apps/web": "upgrade", "apps/child": "install" },
    ["field-dropped charts/web/templates/child.yaml:15", "no-retries charts/web/templates/child.yaml:4"],
  ],
])("a chart that renders a Flux object with %j gives %j", async (spec, verdicts, findings) => {
  const report = await createRepository(fleet())
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .write({ "charts/web/templates/child.yaml": yaml(helmRelease("apps/child", spec)) })
    .check();
  expect([verdictsOf(report), findingsOf(report)]).toEqual([verdicts, findings]);
});
