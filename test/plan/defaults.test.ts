import { expect, test } from "vitest";
import { fleet, gitRepository, object, yaml } from "../support/fleet.js";
import { createRepository, objectsOf, verdictsOf } from "../support/repository.js";

const widget = (spec) => object("example.com/v1", "Widget", "apps/one", { spec });

function widgetCrd(size) {
  const part = { type: "object", properties: { name: { type: "string" }, size: { type: "integer", default: size } } };
  const spec = { type: "object", properties: { parts: { type: "array", items: part } } };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
}

const service = (port) => object("v1", "Service", "apps/one", { spec: { ports: [{ port: 80, ...port }] } });

function deployment(container, more = {}) {
  const labels = { app: "one" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "one", image: "one:1", ...container }] } };
  return object("apps/v1", "Deployment", "apps/one", {
    spec: { selector: { matchLabels: labels }, template, ...more },
  });
}

async function changedObjects(before, after, crds = [widgetCrd(3), widgetCrd(3)]) {
  const files = (each, crd) => ({ "apps/one.yaml": yaml(each), "clusters/production/crd.yaml": yaml(crd) });
  const repository = createRepository({ ...fleet(), ...files(before, crds[0]) });
  return (await repository.write(files(after, crds[1])).check()).objects.map(({ kind }) => kind);
}

test.each([
  ["a Flux kind", gitRepository("other"), gitRepository("other", { timeout: "60s" })],
  ["a CRD in Git", widget({ parts: [{ name: "a" }] }), widget({ parts: [{ name: "a", size: 3 }] })],
  ["a Service", service({ protocol: "TCP", targetPort: 80 }), service({})],
  ["a Deployment", deployment({}), deployment({ imagePullPolicy: "IfNotPresent" }, { revisionHistoryLimit: 10 })],
])("to add or drop a default of %s is no update", async (_, before, after) => {
  expect(await changedObjects(before, after)).toEqual([]);
});

test.each([
  ["another value", service({}), service({ targetPort: 8080 })],
  [
    "the default of another image",
    deployment({ image: "one" }),
    deployment({ image: "one", imagePullPolicy: "IfNotPresent" }),
  ],
  ["replicas, which an autoscaler may have moved", deployment({}), deployment({}, { replicas: 1 })],
])("to write %s is an update", async (_, before, after) => {
  expect(await changedObjects(before, after)).toEqual([before.kind]);
});

test("an object keeps the default that it was given, when its CRD gets another", async () => {
  const [before, after] = [widget({ parts: [{}] }), widget({ parts: [{ size: 4 }] })];
  expect(await changedObjects(before, after, [widgetCrd(3), widgetCrd(4)])).toContain("Widget");
});

test("before Flux 2.2, a default does not run Helm, and any other edit to the spec does", async () => {
  const at = (verify, spec = {}) =>
    fleet({ flux: "2.1.2", release: { apiVersion: "v2beta1", chart: { verify }, ...spec } });
  const repository = createRepository(at({}));
  const report = await repository.write(at({ provider: "cosign" })).check();
  expect([verdictsOf(report), objectsOf(report)]).toEqual([{}, {}]);
  expect(verdictsOf(await repository.write(at({}, { maxHistory: 10 })).check())).toEqual({ "apps/web": "upgrade" });
});

test.each([
  [1, []],
  [2, ["Deployment"]],
])("a misspelt replicas, which Flux drops, in place of replicas: %i updates %j", async (replicas, updated) => {
  expect(await changedObjects(deployment({}, { replicas }), deployment({}, { replica: 3 }))).toEqual(updated);
});
