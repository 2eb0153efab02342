import { expect, test } from "vitest";
import { crd, fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";
import { claim } from "./scenes.js";

const TEMPLATE = "charts/web/templates/extra.yaml";

test("a CRD that moves from templates/ to crds/ is deleted", async () => {
  const carts = yaml(crd("Cart"));
  const report = await createRepository({ ...fleet(), [TEMPLATE]: carts })
    .write({ [TEMPLATE]: null, "charts/web/crds/carts.yaml": carts })
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .check();
  expect(findingsOf(report)).toEqual([`data-loss ${TEMPLATE}:2`]);
});

test("a claim that a value turns off is blamed on that value", async () => {
  const data = yaml(claim("data"));
  const report = await createRepository({ ...fleet(), [TEMPLATE]: `{{ if not .Values.stateless }}\n${data}{{ end }}` })
    .write({ "apps/web.yaml": yaml(helmRelease("apps/web", { values: { stateless: true } })) })
    .check();
  expect(findingsOf(report)).toEqual(["data-loss apps/web.yaml:16"]);
});
