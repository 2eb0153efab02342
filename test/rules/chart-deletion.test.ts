import { expect, test } from "vitest";
import { fleet, helmRelease, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";

const TEMPLATE = "charts/web/templates/extra.yaml";

test("a CRD that moves from templates/ to crds/ is deleted", async () => {
  const crd = yaml(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "carts.example.com"));
  const report = await createRepository({ ...fleet(), [TEMPLATE]: crd })
    .write({ [TEMPLATE]: null, "charts/web/crds/carts.yaml": crd })
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .check();
  expect(findingsOf(report)).toEqual([`data-loss ${TEMPLATE}:2`]);
});

test("a claim that a value turns off is blamed on that value", async () => {
  const claim = yaml(object("v1", "PersistentVolumeClaim", "data"));
  const report = await createRepository({ ...fleet(), [TEMPLATE]: `{{ if not .Values.stateless }}\n${claim}{{ end }}` })
    .write({ "apps/web.yaml": yaml(helmRelease("apps/web", { values: { stateless: true } })) })
    .check();
  expect(findingsOf(report)).toEqual(["data-loss apps/web.yaml:16"]);
});
