import { describe, expect, it } from "vitest";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { expandResourceSet } from "../../src/flux/resourceset/expand.js";

const apiVersion = "fluxcd.controlplane.io/v1";

const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});

function provider(name, defaultValues, labels = {}, type = "Static") {
  const metadata = { name, namespace: "apps", labels };
  return toKubeObject({ apiVersion, kind: "ResourceSetInputProvider", metadata, spec: { type, defaultValues } });
}

function expand(spec, providers = []) {
  const before = JSON.stringify([spec, providers]);
  const metadata = { name: "my-set", namespace: "apps" };
  const expansion = expandResourceSet(toKubeObject({ apiVersion, kind: "ResourceSet", metadata, spec }), providers);
  expect(JSON.stringify([spec, providers])).toBe(before);
  return expansion;
}

const namesOf = (expansion) => expansion.objects?.map(({ body }) => body.metadata.name) ?? expansion;
const named = (name) => `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;

describe("templates", () => {
  it("renders once without inputs, and changes nothing that is not a template", () => {
    const data = { on: "yes", n: 1, text: "{{ a }}\n  b \n", regex: "^a\\.b$", day: "2024-01-02", e: "1e3", none: "" };
    expect(expand({ resources: [configMap("a", data)] })).toEqual({
      status: "expanded",
      objects: [{ body: configMap("a", data), path: ["spec", "resources", 0] }],
    });
  });

  it("reads the rendered text as YAML, so that only quotes keep a string", () => {
    const data = {
      plain: "<< inputs.tag >>",
      quoted: "<< inputs.tag | quote >>",
      inText: "tag: << inputs.tag >>",
      unknown: "./<< inputs.env >>",
      nested: "<< inputs.values | toYaml | nindent 4 >>",
    };
    const values = { a: ["1", { b: true }] };
    const { objects } = expand({ inputs: [{ tag: "1.10", env: "${ENV}", values }], resources: [configMap("a", data)] });
    expect(objects[0].body.data).toEqual({
      plain: 1.1,
      quoted: "1.10",
      inText: "tag: 1.10",
      unknown: "./${ENV}",
      nested: values,
    });
  });

  it("renders resourcesTemplate and steps, and says where each object is written", () => {
    const resourcesTemplate = `<<- range inputs.names >>\n${named("<< . >>")}<<- end >>\n---\n# nothing\n`;
    const inputs = [{ names: ["a", "b"] }];
    expect(namesOf(expand({ inputs, resourcesTemplate }))).toEqual(["a", "b"]);
    const { objects } = expand({ inputs, steps: [{ resources: [configMap("first")] }, { resourcesTemplate }] });
    expect(objects.map(({ path }) => path.join("."))).toEqual([
      "spec.steps.0.resources.0",
      "spec.steps.1.resourcesTemplate",
      "spec.steps.1.resourcesTemplate",
    ]);
  });

  it("keeps the first rendering of a duplicate, and drops disabled objects", () => {
    const annotations = {
      "fluxcd.controlplane.io/reconcile": '<< if eq inputs.v "a" >>disabled<< else >>enabled<< end >>',
    };
    const { objects } = expand({
      inputs: [{ v: "a" }, { v: "b" }],
      resources: [configMap("shared", { v: "<< inputs.v >>" }), configMap("<< inputs.v >>", {}, { annotations })],
      resourcesTemplate: named("shared"),
    });
    expect(objects.map(({ body }) => [body.metadata.name, body.data.v])).toEqual([
      ["shared", "a"],
      ["b", undefined],
    ]);
  });

  it("adds commonMetadata, and marks what is copied in the cluster", () => {
    const annotations = { "fluxcd.controlplane.io/copyFrom": "flux-system/info" };
    const { objects } = expand({
      commonMetadata: { labels: { team: "common" } },
      resources: [configMap("a", {}, { labels: { team: "own", tier: "web" }, annotations })],
    });
    expect(objects[0].body.metadata).toEqual({ name: "a", labels: { team: "common", tier: "web" }, annotations });
    expect(objects[0].copyFrom).toBe("flux-system/info");
  });
});

describe("inputs", () => {
  const providers = [
    provider("zone.b", { v: "b" }, { env: "prod" }),
    provider("zone-a", { v: "a" }, { env: "prod", first: "yes" }),
    provider("pulls", {}, { env: "preview" }, "GitHubPullRequest"),
  ];
  const resourcesTemplate = named("<< inputs.v >>-<< inputs.provider.name >>");

  it.each([
    [[{ name: "zone.b" }], ["b-zone.b"]],
    [
      [{ selector: { matchLabels: { env: "prod" } } }, { name: "zone-a" }],
      ["a-zone-a", "b-zone.b"],
    ],
    [[{ selector: { matchExpressions: [{ key: "first", operator: "Exists" }] } }], ["a-zone-a"]],
    [
      [{ selector: { matchExpressions: [{ key: "env", operator: "NotIn", values: ["preview"] }] } }],
      ["a-zone-a", "b-zone.b"],
    ],
  ])("follow the inline ones with %j", (inputsFrom, names) => {
    const expansion = expand({ inputs: [{ v: "i" }], inputsFrom, resourcesTemplate }, providers);
    expect(namesOf(expansion)).toEqual(["i-my-set", ...names]);
  });

  it("are permuted under the normalised names of their sources", () => {
    const spec = {
      inputStrategy: { name: "Permute" },
      inputs: [{ v: "x" }, { v: "z" }],
      inputsFrom: [{ name: "zone-a" }, { name: "zone.b" }],
      resourcesTemplate: named("<< inputs.my_set.v >><< inputs.zone_a.v >><< inputs.zone_b.v >>"),
    };
    expect(namesOf(expand(spec, providers))).toEqual(["xab", "zab"]);
  });

  it.each([
    [{ inputsFrom: [{ name: "pulls" }] }, "the input provider pulls reads live data (type GitHubPullRequest)"],
    [{ inputsFrom: [{ name: "absent" }] }, "the input provider absent is not in the repository"],
    [{ inputsFrom: [{ selector: { matchLabels: { a: "b" } } }] }, "matches no input provider"],
    [{ inputs: [{}], inputStrategy: { name: "Zip" } }, "the input strategy Zip"],
    [{ inputs: [{}], resourcesTemplate: named("a-<< inputs.id >>") }, "inputs.id"],
    [{ inputs: [{ v: "a: b" }] }, "the result is not YAML"],
    [{ resourcesTemplate: "kind: ConfigMap" }, "lacks its apiVersion, kind or name"],
  ])("skip %j", (spec, reason) => {
    expect(expand({ resourcesTemplate, ...spec }, providers)).toEqual({
      status: "skipped",
      reason: expect.stringContaining(reason),
    });
  });
});
