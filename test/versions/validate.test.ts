import fc from "fast-check";
import { describe, expect, test } from "vitest";
import tables from "../../schemas/flux/schemas.json" with { type: "json" };
import { CROSS_FIELD_RULES } from "../../src/flux/api/validation/cross-field.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { leavesOf } from "../../src/lib/json.js";
import { apiOf, CHART, crdOf, helmRelease, objectOf, problemsOf, summaryOf } from "./objects.js";

async function onlyProblem(flux, object) {
  const problems = await problemsOf(apiOf(flux), object);
  expect(problems.map(({ rule }) => rule)).toEqual(["schema-invalid"]);
  return problems[0];
}

describe("one mistake gives one problem, with help", () => {
  test.each([
    [{ interval: undefined, intervall: "5m" }, "spec.intervall", "Did you mean interval?"],
    [{ interval: undefined }, "spec.interval", "Add interval."],
    [{ chart: undefined, chrat: CHART }, "spec.chrat", "Did you mean chart?"],
    [{ reconcileStrategy: "Revision" }, "spec.reconcileStrategy", "It belongs under spec.chart.spec."],
    [{ install: null, createNamespace: true }, "spec.createNamespace", "It belongs under spec.install."],
    [{ chart: { chart: "web", spec: { sourceRef: CHART.spec.sourceRef } } }, "spec.chart.chart", "spec.chart.spec"],
    [{ replicas: 2 }, "spec.replicas", "spec.values"],
    [{ install: { strategy: { name: "RetryOnFailure" } } }, "spec.install.strategy", "It came with Flux 2.7"],
    [
      { chart: { spec: { ...CHART.spec, valuesFile: "a" } } },
      "spec.chart.spec.valuesFile",
      "first item of valuesFiles",
    ],
    [{ interval: 5 }, "spec.interval", "such as 5m"],
    [{ interval: "1d" }, "spec.interval", "ms, s, m and h"],
    [{ chart: { spec: { ...CHART.spec, version: 1.1 } } }, "spec.chart.spec.version", "in quotes"],
    [{ suspend: "yes" }, "spec.suspend", "true or false"],
    [{ dependsOn: null }, "spec.dependsOn", "Give it a list"],
    [{ install: { crds: "CreateReplce" } }, "spec.install.crds", "Did you mean CreateReplace?"],
    [{ releaseName: "x".repeat(54) }, "spec.releaseName", "at most 53 characters"],
    [{ chartRef: { kind: "OCIRepository", name: "web" } }, "spec.chartRef", "Keep one"],
    [{ chart: undefined }, "spec", "Set one"],
  ])("%j", async (spec, path, help) => {
    const problem = await onlyProblem("2.6.4", helmRelease(spec));
    expect(problem.path.join(".")).toBe(path);
    expect(problem.message).toContain(path);
    expect(problem.help).toContain(help);
  });

  test("a field of a later API version", async () => {
    const release = helmRelease({ driftDetection: {} }, "v2beta1");
    expect((await onlyProblem("2.1", release)).help).toContain("Flux 2.2.1");
    expect((await onlyProblem("2.1", helmRelease({ commonMetadata: {} }, "v2beta1"))).help).toContain(
      "/v2, from Flux 2.7",
    );
  });

  test("a field at the top level, or in metadata", async () => {
    const { body } = helmRelease();
    expect((await onlyProblem("2.6", toKubeObject({ ...body, values: {} }))).help).toBe("It belongs under spec.");
    expect((await onlyProblem("2.6", helmRelease({}, "v2", { label: {} }))).help).toBe("Did you mean labels?");
  });

  test("a bad namespace or annotation key", async () => {
    const annotations = { "Example.com/Some_key.1": "", "a/b/c": "", "${KEY}": "" };
    expect(await summaryOf(apiOf("2.6"), helmRelease({}, "v2", { namespace: "a.b", annotations }))).toEqual([
      "schema-invalid metadata.namespace",
      "schema-invalid metadata.annotations.a/b/c",
    ]);
  });

  test("a bad name, also where the tables hold no schema", async () => {
    expect((await onlyProblem("2.6", helmRelease({}, "v2", { name: "my_app" }))).message).toContain("my_app");
    expect((await onlyProblem("0.30", helmRelease({}, "v2beta1", { name: "MyApp" }))).path).toEqual([
      "metadata",
      "name",
    ]);
  });
});

test.each([
  [
    "unknown strings of any type",
    { interval: "${INTERVAL}", suspend: "${OFF}", install: "ENC[x]", maxHistory: "${N}" },
  ],
  ["null where anything goes", { values: null }],
  ["null where there is a default", { chart: { spec: { ...CHART.spec, version: null } } }],
  ["an unknown string in a cross-field rule", { upgrade: { strategy: { name: "${HOW}", retryInterval: "1m" } } }],
])("accepts %s", async (_, spec) => {
  expect(await summaryOf(apiOf("2.8"), helmRelease(spec))).toEqual([]);
});

test("ignores sops, status and a missing spec", async () => {
  const { spec: _, ...body } = helmRelease().body;
  expect(await summaryOf(apiOf("2.8"), toKubeObject({ ...body, sops: { mac: "x" }, status: null }))).toEqual([]);
});

test("an Alert may name the kinds that Flux Operator adds to its CRD", async () => {
  const alert = (kind) =>
    objectOf("notification.toolkit.fluxcd.io/v1beta3", "Alert", {
      providerRef: { name: "a" },
      eventSources: [{ kind, name: "*" }],
    });
  expect(await summaryOf(apiOf("2.8"), alert("FluxInstance"))).toEqual([]);
  expect(await summaryOf(apiOf("2.8"), alert("Deployment"))).toEqual(["schema-invalid spec.eventSources.0.kind"]);
});

test("follows patch releases", async () => {
  const drift = helmRelease({ driftDetection: {} }, "v2beta1");
  expect(await summaryOf(apiOf("2.2.0"), drift)).toContain("schema-invalid spec.driftDetection");
  expect(await summaryOf(apiOf("2.2.1"), drift)).toEqual(["api-deprecated apiVersion"]);
  const git = { commit: { author: { email: "a@example.com" } }, push: { refspec: "+a:b" } };
  const spec = { interval: "1m", sourceRef: { name: "a" }, git };
  const automation = objectOf("image.toolkit.fluxcd.io/v1", "ImageUpdateAutomation", spec);
  expect(await summaryOf(apiOf("2.9.3"), automation)).toEqual([]);
  expect(await summaryOf(apiOf("2.9"), automation)).toEqual(["schema-invalid spec.git.push.refspec"]);
});

test("a Flux newer than the tables may have new fields and values, but not other types", async () => {
  const release = helmRelease({ novelty: true, install: { crds: "Merge" }, interval: 5 });
  expect(await summaryOf(apiOf("2.10.1"), release)).toEqual(["schema-invalid spec.interval"]);
});

test("with no version known, a removed API is checked as it last was", async () => {
  expect(await summaryOf(apiOf(null), helmRelease({ bogus: 1 }, "v2beta1"))).toEqual([
    "api-deprecated apiVersion",
    "schema-invalid spec.bogus",
  ]);
});

test("cross-field rules see defaults, and hold only in the releases that have them", async () => {
  const bucket = objectOf(
    "source.toolkit.fluxcd.io/v1",
    "Bucket",
    "{ interval: 1m, bucketName: a, endpoint: b, serviceAccountName: c }",
  );
  expect((await onlyProblem("2.7", bucket)).message).toContain("spec.provider is generic");
  const git = objectOf(
    "source.toolkit.fluxcd.io/v1",
    "GitRepository",
    "{ interval: 1m, url: 'https://a', provider: aws, serviceAccountName: c }",
  );
  expect(await summaryOf(apiOf("2.9"), git)).toEqual([]);
  expect((await onlyProblem("2.8", git)).help).toContain("came with Flux 2.9");
});

test("every CEL rule in the tables has a check", () => {
  const rules = [...leavesOf(tables)].filter(([path]) => path.at(-1) === "rule").map(([, rule]) => rule);
  expect(new Set(rules)).toEqual(new Set(CROSS_FIELD_RULES.keys()));
});

test("a problem's detail is the same across versions and list positions", async () => {
  const first = await onlyProblem("2.4", helmRelease({ dependsOn: [{ nme: "a" }] }));
  const second = await onlyProblem("2.8", helmRelease({ dependsOn: [{ name: "b" }, { nme: "a" }] }));
  expect(first.detail).toBe(second.detail);
});

test("no problem quotes a value", async () => {
  const secret = "hunter2".repeat(9);
  const spec = { interval: secret, suspend: secret, releaseName: secret, install: { crds: secret }, token: secret };
  const problems = await problemsOf(apiOf("2.8"), helmRelease(spec));
  expect(problems).toHaveLength(5);
  expect(JSON.stringify(problems)).not.toContain("hunter2");
});

describe("third-party CRDs", () => {
  const crdWith = (field) => crdOf("example.com", "Queue", { v1: { type: "object", properties: { field } } });
  const queue = (field) => objectOf("example.com/v1", "Queue", { field });
  const ruled = (rule, properties = {}) => ({ type: "object", properties, "x-kubernetes-validations": [{ rule }] });
  const either = { type: "object", oneOf: [{ required: ["a"] }, { required: ["b"] }] };

  test.each([
    [{ type: "string", pattern: "^(?i)(get|put)$" }, "GET", true],
    [{ type: "string", pattern: "^[[:alpha:]]+\\z" }, "abc", true],
    [{ type: "string", pattern: "^[[:alpha:]]+\\z" }, "a1", false],
    [{ type: "string", pattern: "(" }, "a", true],
    [{ type: "string", pattern: "^(a+)+$" }, `${"a".repeat(200)}!`, false],
    [{ type: "string", nullable: true }, null, true],
    [{ type: "string", format: "no-such-format" }, "a", true],
    [{ type: "string", oneOf: [{ format: "ipv4" }, { format: "ipv6" }] }, "10.0.0.1", true],
    [{ type: "string", not: { format: "ipv4" } }, "example.com", true],
    [{ type: "number", minimum: 0, exclusiveMinimum: true }, 0, false],
    [{ "x-kubernetes-int-or-string": true }, "http", true],
    [{ "x-kubernetes-int-or-string": true }, true, false],
    [either, { a: 1 }, true],
    [either, { a: 1, b: 1 }, false],
    [{ type: "array", "x-kubernetes-list-type": "set", items: { type: "string" } }, ["a", "a"], false],
    [{ type: "array", "x-kubernetes-list-type": "set", items: { type: "string" } }, ["${A}", "${A}"], true],
    [ruled("has(self.a) || has(self.b)"), {}, false],
    [ruled("has(self.a) || has(self.b)"), { b: "x" }, true],
    [ruled("self.a == 'x'"), { a: "${A}" }, true],
    [ruled("self.a % 2 == 0"), { a: 3 }, false],
    [ruled("self.a.matches('^[[:alpha:]]+$')"), { a: "abc" }, true],
    [ruled("self.a.matches('^[[:alpha:]]+$')"), { a: "a1" }, false],
    [ruled("has(self.dead__dash__letter)", { "dead-letter": {} }), { "dead-letter": "x" }, true],
    [ruled("self.a < self.b", { a: { format: "duration" }, b: {} }), { a: "9m", b: "1h" }, true],
    [ruled("self.a != oldSelf.a && false"), { a: "x" }, true],
    [ruled("isURL(self.a)"), { a: "x" }, true],
    [{ type: "object", required: ["constructor"] }, {}, false],
  ])("%j and %j: accepted is %s", async (schema, value, isAccepted) => {
    expect(await problemsOf(apiOf(null, { crds: [crdWith(schema)] }), queue(value))).toHaveLength(isAccepted ? 0 : 1);
  });

  test("a rule that would run for ever is stopped at the limit", async () => {
    const endless = `${"self.a.all(x, ".repeat(12)}true${")".repeat(12)}`;
    const [problem] = await problemsOf(
      apiOf(null, { crds: [crdWith(ruled(endless))] }),
      queue({ a: Array(50).fill(1) }),
    );
    expect(problem.message).toContain("limit of 5 seconds");
  });

  test("an object passes if either of two copies of its CRD takes it", async () => {
    const api = apiOf(null, { crds: [crdWith({ type: "string" }), crdWith({ type: "integer" })] });
    expect(await summaryOf(api, queue(1))).toEqual([]);
    expect(await summaryOf(api, queue("a"))).toEqual([]);
    expect(await summaryOf(api, queue(true))).toEqual(["schema-invalid spec.field"]);
  });

  test("a malformed schema never makes validation throw", async () => {
    const keywords = `type enum required properties items additionalProperties pattern default nullable minimum
      maxLength minItems multipleOf oneOf anyOf not x-kubernetes-list-type x-kubernetes-validations`.split(/\s+/);
    const json = fc.jsonValue({ maxDepth: 2 });
    const { schema } = fc.letrec((tie) => ({
      schema: fc.dictionary(
        fc.constantFrom(...keywords),
        fc.oneof({ maxDepth: 2 }, json, tie("schema"), fc.array(tie("schema"), { maxLength: 2 })),
        { maxKeys: 3 },
      ),
    }));
    const property = fc.asyncProperty(schema, json, async (field, value) => {
      const problems = await problemsOf(apiOf(null, { crds: [crdWith(field)] }), queue(value));
      for (const { path } of problems) expect(path.slice(0, 2)).toEqual(["spec", "field"]);
    });
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
