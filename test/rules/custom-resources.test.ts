import { describe, expect, test } from "vitest";
import { apiQuestionsOf } from "../../src/build/helm/rendering/api-questions.js";
import { ClusterApi } from "../../src/flux/api/cluster-api.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { memoryFile, Tree } from "../../src/lib/git/tree.js";
import { configMap, fleet, gitRepository, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

function crd({ versions = { v1: true, v1beta1: true }, fields = ["size"] } = {}) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "integer" }]));
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } };
  return yaml(
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "queues.broker.test", {
      spec: {
        group: "broker.test",
        scope: "Namespaced",
        names: { kind: "Queue", plural: "queues" },
        versions: Object.entries(versions).map(([name, served]) => ({ name, served, storage: name === "v1", schema })),
      },
    }),
  );
}

const queue = (spec = { size: 1 }, version = "v1", kind = "Queue") =>
  yaml(object(`broker.test/${version}`, kind, "apps/orders", { spec }));
const chart = (version) => ({ "charts/mq/Chart.yaml": `apiVersion: v2\nname: mq\nversion: ${version}\n` });
const release = (spec = {}) => ({
  "apps/mq.yaml": yaml(helmRelease("apps/mq", { chart: { chart: "./charts/mq" }, ...spec })),
});
const operator = (directory, spec = {}) => ({
  ...chart("1.0.0"),
  ...release(spec),
  [`charts/mq/${directory}/crd.yaml`]: crd(),
});
const queues = (text = queue(), spec = { dependsOn: [{ name: "apps" }] }) => ({
  "clusters/production/queues.yaml": yaml(kustomization("queues", "./queues", spec)),
  "queues/orders.yaml": text,
});
const check = (base, change, options = {}) =>
  createRepository({ ...fleet(), ...base })
    .write(change)
    .check(options);
const alarmsIn = (report) => findingsOf({ findings: report.findings.filter(({ severity }) => severity !== "notice") });

describe("a CRD in a chart", () => {
  test("validates an edited object, and a misspelt kind", async () => {
    const report = await check(
      { ...operator("crds"), ...queues() },
      { "queues/orders.yaml": queue({ sise: 4 }), "queues/other.yaml": queue({}, "v1", "Queeu") },
    );
    expect(alarmsIn(report).sort()).toEqual([
      "api-not-served queues/other.yaml:2",
      "schema-invalid queues/orders.yaml:7",
    ]);
  });

  test("that stops serving a version is checked against unedited objects, in Git and in other charts", async () => {
    const old = queue({ size: 1 }, "v1beta1");
    const report = await check(
      {
        ...operator("templates"),
        "apps/orders.yaml": old,
        "charts/web/templates/q.yaml": old.replace("orders", "web"),
      },
      { ...chart("1.1.0"), "charts/mq/templates/crd.yaml": crd({ versions: { v1: true, v1beta1: false } }) },
    );
    expect(report.findings.map(({ rule }) => rule)).toEqual(["api-not-served"]);
    expect(report.findings[0].locations.map(({ file }) => file)).toEqual(
      expect.arrayContaining(["apps/orders.yaml", "charts/web/templates/q.yaml", "charts/mq/templates/crd.yaml"]),
    );
    expect(verdictsOf(report)).toEqual({ "apps/mq": "upgrade" });
  });

  test.each([
    ["Create", ["crd-edit-ignored charts/mq/crds/crd.yaml", "schema-invalid queues/orders.yaml"]],
    ["CreateReplace", []],
  ])("in crds/ gains a field under the policy %s", async (crds, expected) => {
    const report = await check(
      { ...operator("crds", { upgrade: { crds } }), ...queues() },
      {
        ...chart("1.1.0"),
        "charts/mq/crds/crd.yaml": crd({ fields: ["size", "ttl"] }),
        "queues/orders.yaml": queue({ ttl: 1 }),
      },
    );
    expect(
      alarmsIn(report)
        .map((line) => line.split(":")[0])
        .sort(),
    ).toEqual(expected);
  });

  test("that an upgrade deletes strands its objects", async () => {
    const report = await check(
      { ...operator("templates"), "charts/mq/templates/c.yaml": yaml(configMap("c", {})), ...queues() },
      { ...chart("1.1.0"), "charts/mq/templates/crd.yaml": null },
    );
    expect(report.findings[0].message).toBe("Queue apps/orders uses broker.test/v1, whose CRD this change deletes");
  });

  test("is in another chart's capabilities, and validates what that renders", async () => {
    const template = `{{- if .Capabilities.APIVersions.Has "broker.test/v1/Queue" }}\n${queue({ size: "big" })}{{- end }}\n`;
    const bumped = "apiVersion: v2\nname: web\nversion: 1.1.0\n";
    const report = await check(operator("crds"), {
      "charts/web/templates/q.yaml": template,
      "charts/web/Chart.yaml": bumped,
    });
    expect(alarmsIn(report)).toEqual(["schema-invalid charts/web/templates/q.yaml:8"]);
    expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  });

  test("that the release skips does not count, and the kind is listed once as not checked", async () => {
    const report = await check(
      { ...operator("crds", { install: { crds: "Skip" } }), ...queues() },
      { "queues/orders.yaml": queue({ sise: 4 }), "apps/other.yaml": queue().replace("orders", "other") },
    );
    expect(report.findings.map(({ rule }) => rule)).toEqual(["not-checked"]);
    expect(report.skipped.map(({ subject }) => subject)).toEqual(["the schema of Queue.broker.test"]);
  });

  test("is looked for in only so many charts", async () => {
    const many = Array.from({ length: 9 }, (_, index) => helmRelease(`apps/broker-${index}`));
    const report = await check({ "apps/many.yaml": yaml(...many) }, { "apps/orders.yaml": queue() });
    expect(report.skipped.map(({ code }) => code)).toEqual(["over-budget"]);
  });
});

describe("ordering", () => {
  test("an object beside the new release that brings its CRD blocks it", async () => {
    const report = await check({}, { ...operator("crds"), "apps/orders.yaml": queue() });
    expect(alarmsIn(report)).toEqual(["dependency-cycle apps/orders.yaml:1"]);
  });

  test("so does one that needs what the upgrade beside it brings", async () => {
    const template = `{{- if .Values.crds }}\n${crd()}{{- end }}\n`;
    const report = await check(
      { ...operator("templates"), "charts/mq/templates/crd.yaml": template },
      { ...release({ values: { crds: true } }), "apps/orders.yaml": queue() },
    );
    expect(alarmsIn(report)).toEqual(["dependency-cycle apps/orders.yaml:1"]);
  });

  test("it does not if the kind is in use already", async () => {
    const report = await check(queues(), { ...operator("crds"), "apps/more.yaml": queue().replace("orders", "more") });
    expect(alarmsIn(report)).toEqual([]);
  });

  test.each([
    [{}, ["notice"]],
    [{ dependsOn: [{ name: "apps" }] }, []],
  ])("in another Kustomization with %j it heals", async (spec, expected) => {
    const report = await check(fleet({ apps: { wait: true } }), { ...operator("crds"), ...queues(queue(), spec) });
    expect(report.findings.filter(({ rule }) => rule !== "no-retries").map(({ severity }) => severity)).toEqual(
      expected,
    );
  });

  test("a chart cannot bring a CRD in templates/ together with an object of it", async () => {
    const report = await check({}, { ...operator("templates"), "charts/mq/templates/q.yaml": queue() });
    expect(alarmsIn(report)).toEqual(["dependency-cycle charts/mq/templates/q.yaml:2"]);
    expect(verdictsOf(report)).toEqual({ "apps/mq": "fail" });
  });

  test("a new account, namespace or source can come too late", async () => {
    const spec = {
      serviceAccountName: "probe",
      containers: [{ name: "probe", image: "registry.example.com/probe:1" }],
    };
    const sourceRef = { kind: "GitRepository", name: "charts", namespace: "flux-system" };
    const report = await check(
      {},
      {
        "clusters/production/more.yaml": yaml(
          kustomization("a", "./a"),
          kustomization("b", "./b"),
          kustomization("c", "./c", { dependsOn: [{ name: "b" }] }),
          kustomization("d", "./d", { wait: true }),
          kustomization("e", "./e", { dependsOn: [{ name: "d" }] }),
        ),
        "a/all.yaml": yaml(object("v1", "Pod", "apps/probe", { spec }), object("v1", "ServiceAccount", "apps/probe")),
        "b/all.yaml": yaml(configMap("late/settings", {})),
        "c/all.yaml": yaml(object("v1", "Namespace", "late")),
        "d/all.yaml": yaml(helmRelease("apps/second", { chart: { sourceRef } })),
        "e/all.yaml": yaml(gitRepository("charts")),
      },
    );
    expect(
      alarmsIn(report)
        .map((line) => line.split(":")[0])
        .sort(),
    ).toEqual([
      "dependency-cycle a/all.yaml",
      "dependency-cycle b/all.yaml",
      "dependency-cycle clusters/production/more.yaml",
    ]);
  });
});

test.each([
  ['{{ if .Capabilities.APIVersions.Has "a.test/v1" }}{{ .Capabilities.KubeVersion }}{{ end }}', ["a.test/v1"], false],
  ['{{ if .Capabilities.APIVersions.Has (printf "%s/B" "a.test/v1") }}{{ end }}', ["a.test/v1"], true],
  ["{{ toYaml .Capabilities }}", [], true],
  ["apiVersion: a.test/v1", [], false],
])("the APIs that %s asks for", (template, named, isOpenEnded) => {
  const files = new Tree([["templates/a.yaml", memoryFile(template)]]);
  expect(apiQuestionsOf({ files }, {})).toEqual({ named, isOpenEnded });
});

test("a CEL rule of Flux's that has no check of its own is evaluated", async () => {
  const validations = [{ rule: "self.a < self.b", message: "a must be below b" }];
  const spec = { type: "object", properties: { a: { type: "integer" }, b: { type: "integer" } } };
  const openAPIV3Schema = {
    type: "object",
    properties: { spec: { ...spec, "x-kubernetes-validations": validations } },
  };
  const versions = [{ name: "v2", served: true, storage: true, schema: { openAPIV3Schema } }];
  const definition = { spec: { group: "helm.toolkit.fluxcd.io", names: { kind: "HelmRelease" }, versions } };
  const api = new ClusterApi({ flux: null, components: null, kube: null, crds: [toKubeObject(definition)] });
  const body = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "apps/web", { spec: { a: 2, b: 1 } });
  const problems = await api.problemsOf(toKubeObject(body), () => false);
  expect(problems.map(({ message }) => message)).toEqual(["breaks a rule of its CRD at spec: a must be below b"]);
});
