import { describe, expect, test } from "vitest";
import { bootstrap, CHART, configMap, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { review, unit } from "./scenes.js";

const deployment = (name, { image = "web:1", replicas = 1, env = {}, ...container } = {}) =>
  object("apps/v1", "Deployment", `shop/${name}`, {
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name } },
        spec: {
          containers: [
            { name: "web", image, env: Object.entries(env).map(([name, value]) => ({ name, value })), ...container },
          ],
        },
      },
    },
  });
const merge = (name, container) =>
  yaml(object("apps/v1", "Deployment", `shop/${name}`, { spec: { template: { spec: { containers: [container] } } } }));
const overlay = (content) => yaml({ resources: ["../base"], ...content });
const shop = (path = "./overlay", spec = {}) => ({
  "clusters/production/shop.yaml": yaml(kustomization("shop", path, spec)),
});

/** Each finding of a rule as its message and the text of its lines. */
const found = (report, rule) =>
  report.findings
    .filter((each) => each.rule === rule)
    .map(({ message, locations }) => [message, ...locations.map(({ snippet }) => snippet.trim())].join(" | "))
    .sort();

describe("edit-overridden", () => {
  const base = (n) => ({
    "base/kustomization.yaml": yaml({
      namespace: "shop",
      resources: ["objects.yaml"],
      images: [{ name: "inner", newTag: `v${n}` }],
      configMapGenerator: [{ name: "settings", literals: [`mode=m${n}`] }],
      patches: [{ target: { name: "patched" }, patch: `- { op: replace, path: /spec/replicas, value: ${n}0 }\n` }],
    }),
    "base/objects.yaml": yaml(
      deployment("scaled", { replicas: n }),
      deployment("merged", { env: { KEPT: `k${n}`, LOG: `l${n}` } }),
      deployment("tagged", { image: "inner" }),
      deployment("patched"),
    ),
  });
  const overrides = overlay({
    replicas: [
      { name: "scaled", count: 7 },
      { name: "patched", count: 8 },
    ],
    images: [{ name: "inner", newTag: "pinned" }],
    configMapGenerator: [{ name: "settings", namespace: "shop", behavior: "merge", literals: ["mode=live"] }],
    patches: [{ patch: merge("merged", { name: "web", env: [{ name: "LOG", value: "quiet" }] }) }],
  });
  const files = { ...shop(), ...base(1), "overlay/kustomization.yaml": overrides };

  test("points at the line that wins, whatever the route", async () => {
    expect(found(await review(files, base(2)), "edit-overridden")).toEqual([
      expect.stringMatching(/data\.mode .* \| - mode=m2 \| - mode=live$/),
      expect.stringMatching(/shop\/patched .* sets it to 8 \| .*value: 20 } \| count: 8$/),
      expect.stringMatching(/shop\/scaled .* sets it to 7 \| replicas: 2 \| count: 7$/),
      expect.stringMatching(/shop\/merged .* a patch replaces it \| value: l2 \| value: quiet$/),
      expect.stringMatching(/shop\/tagged .* inner:pinned \| newTag: v2 \| newTag: pinned$/),
    ]);
  });

  test("does not quote a value that may go into a Secret", async () => {
    const values = (pin, version) => ({ pin, extra: [{ kind: "Secret", stringData: { version } }] });
    const at = (pin) => ({ "base/web.yaml": yaml(helmRelease("shop/web", { values: values(pin, `v${pin}`) })) });
    const patch = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/web", {
      spec: { values: values(55123456, "s3cret") },
    });
    const patched = {
      "base/kustomization.yaml": "resources: [web.yaml]\n",
      "overlay/kustomization.yaml": overlay({ patches: [{ path: "patch.yaml" }] }),
      "overlay/patch.yaml": yaml(patch),
    };
    const report = await review({ ...shop(), ...CHART, ...patched, ...at(1) }, at(2));
    expect(report.findings.map(({ rule }) => rule)).toEqual(["edit-overridden", "edit-overridden"]);
    expect(JSON.stringify(report)).not.toMatch(/55123456|s3cret/);
  });

  test("is quiet when another cluster gets the edit", async () => {
    const staging = { ...bootstrap("staging"), "clusters/staging/shop.yaml": yaml(kustomization("shop", "./base")) };
    expect(found(await review({ ...files, ...staging }, base(2)), "edit-overridden")).toEqual([]);
  });

  test("is quiet when the override comes with the edit", async () => {
    const pin = { "overlay/kustomization.yaml": overlay({ replicas: [{ name: "web", count: 1 }] }) };
    const at = (replicas) => ({
      "base/kustomization.yaml": "resources: [web.yaml]\n",
      "base/web.yaml": yaml(deployment("web", { replicas })),
    });
    const report = await review(
      { ...shop(), ...at(1), "overlay/kustomization.yaml": overlay({}) },
      { ...at(2), ...pin },
    );
    expect(report.findings).toEqual([]);
  });

  test("reports a namespace that Flux replaces, and an object that a patch deletes", async () => {
    const at = (namespace, replicas) => ({
      "base/kustomization.yaml": yaml({ namespace, resources: ["objects.yaml"] }),
      "base/objects.yaml": yaml(deployment("web"), deployment("debug", { replicas })),
    });
    const patch = yaml(object("apps/v1", "Deployment", "debug", { $patch: "delete" }));
    const deletion = { "overlay/kustomization.yaml": overlay({ patches: [{ target: { name: "debug" }, patch }] }) };
    const report = await review(
      { ...shop("./overlay", { targetNamespace: "live" }), ...at("a", 1), ...deletion },
      at("b", 2),
    );
    expect(found(report, "edit-overridden")).toEqual([
      expect.stringMatching(/shop\/debug .* \| replicas: 2 \| \$patch: delete$/),
      expect.stringMatching(/sets it to live \| namespace: b \| targetNamespace: live$/),
    ]);
  });

  test("follows a value through the chart to a post-renderer", async () => {
    const postRenderers = [{ kustomize: { images: [{ name: "registry.example.com/web", newTag: "pinned" }] } }];
    const at = (tag, replicas) => unit("shop", [helmRelease("shop/web", { postRenderers, values: { tag, replicas } })]);
    expect(found(await review({ ...CHART, ...at("two", 2) }, at("three", 3)), "edit-overridden")).toEqual([
      expect.stringMatching(
        /^the edit to the value tag .* a post-renderer replaces .*\| tag: three \| - name: registry/,
      ),
    ]);
  });
});

describe("a patch on a HelmRelease", () => {
  const env = (...names) => names.map((name) => ({ name, value: "1" }));
  const values = { env: env("A"), extraEnv: env("B"), hosts: [{ name: "a" }], gone: 1 };
  const patch = (values) =>
    overlay({
      patches: [{ patch: yaml(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/web", { spec: { values } })) }],
    });

  test("is reported for a list that it means to extend, and a null that removes nothing", async () => {
    const report = await review(
      {
        ...CHART,
        ...shop(),
        "base/kustomization.yaml": "resources: [web.yaml]\n",
        "base/web.yaml": yaml(helmRelease("shop/web", { values })),
        "overlay/kustomization.yaml": overlay({}),
      },
      {
        "overlay/kustomization.yaml": patch({
          env: env("C"),
          extraEnv: env("B", "D"),
          hosts: [{ name: "b" }],
          gone: null,
          tag: null,
        }),
      },
    );
    expect(found(report, "patch-replaces-list")).toEqual([
      expect.stringContaining("spec.values.env of HelmRelease shop/web whole, which drops A"),
    ]);
    expect(found(report, "values-edit-ignored")).toEqual([expect.stringContaining("the null for tag")]);
  });
});

test("patch-matches-nothing finds near misses, and passes over targets that may be meant to match nothing", async () => {
  const patch = "- { op: add, path: /spec/paused, value: true }";
  const labelled = deployment("web");
  labelled.metadata.labels = { tier: "backend" };
  const report = await review(
    {
      ...shop(),
      "base/kustomization.yaml": yaml({ resources: ["objects.yaml"], images: [{ name: "old", newName: "new" }] }),
      "base/objects.yaml": yaml(
        labelled,
        deployment("second", { image: "old" }),
        deployment("third", { image: "replaced" }),
      ),
      "overlay/kustomization.yaml": overlay({}),
    },
    {
      "overlay/kustomization.yaml": overlay({
        images: [
          { name: "old", newTag: "2" },
          { name: "web", newTag: "1.1" },
          { name: "replaced", newName: "other" },
        ],
        patches: [
          ...[
            { kind: "Deploymet" },
            { labelSelector: "tier=bakend" },
            { labelSelector: "app=web" },
            { kind: "StatefulSet" },
            { labelSelector: "tier=frontend" },
          ].map((target) => ({ target, patch })),
          { patch: merge("web", { name: "webb", image: "web:1.2" }) },
          { patch: merge("third", { name: "proxy", image: "envoy:1" }) },
        ],
      }),
    },
  );
  expect(report.findings.map(({ help }) => help).sort()).toEqual([
    expect.stringContaining("has app only on its pods"),
    "an earlier entry renames the image: use the name new",
    "did you mean kind: Deployment?",
    "did you mean tier=backend?",
    "did you mean web?",
  ]);
});

test("replicas-contested finds an autoscaler in another Kustomization, and spares a fixed one", async () => {
  const autoscaler = (name, maxReplicas) =>
    object("autoscaling/v2", "HorizontalPodAutoscaler", `shop/${name}`, {
      spec: { minReplicas: 2, maxReplicas, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name } },
    });
  const workloads = (replicas) => unit("shop", [deployment("web", { replicas }), deployment("fixed", { replicas })]);
  const report = await review(
    { ...workloads(null), ...unit("scaling", [autoscaler("web", 9), autoscaler("fixed", 2)]) },
    workloads(2),
  );
  expect(found(report, "replicas-contested")).toEqual([expect.stringContaining("Deployment shop/web to 2")]);
});

test("healthChecks beside wait are quiet when wait covers them", async () => {
  const healthChecks = [{ apiVersion: "v1", kind: "ConfigMap", name: "settings", namespace: "shop" }];
  const objects = [configMap("shop/settings", {})];
  expect((await review(unit("shop", objects), unit("shop", objects, { wait: true, healthChecks }))).findings).toEqual(
    [],
  );
});

test("an Ingress is reported only if its certificates cover none of its hosts", async () => {
  const ingress = (name, ...hosts) =>
    object("networking.k8s.io/v1", "Ingress", `shop/${name}`, {
      spec: { rules: [{ host: "www.example.com" }], tls: [{ hosts }] },
    });
  const ingresses = [
    ingress("copied", "app.example.com"),
    ingress("wildcard", "*.example.com"),
    ingress("more", "example.com", "www.example.com"),
  ];
  expect(found(await review(unit("shop", []), unit("shop", ingresses)), "field-ignored")).toEqual([
    expect.stringContaining("shop/copied"),
  ]);
});

test("a CRD whose version annotation alone changes is not reported", async () => {
  const crd = (version) =>
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
      metadata: { annotations: { "controller-gen.kubebuilder.io/version": version } },
      spec: {
        group: "example.com",
        scope: "Namespaced",
        names: { kind: "Widget", plural: "widgets" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    });
  const chart = (version) => ({
    "charts/web/Chart.yaml": yaml({ apiVersion: "v2", name: "web", version }),
    "charts/web/crds/widget.yaml": yaml(crd(version)),
  });
  const report = await review(
    { ...CHART, ...chart("1.0.0"), ...unit("shop", [helmRelease("shop/web")]) },
    chart("1.0.1"),
  );
  expect(report).toMatchObject({ findings: [], releases: [{ verdict: "upgrade" }] });
});

test("a root source on a tag gets a notice when no target branch is given", async () => {
  const sync = "clusters/production/flux-system/gotk-sync.yaml";
  const pinned = { [sync]: bootstrap("production")[sync].replace("branch: main", "tag: v1") };
  const report = await review({ ...pinned, ...unit("shop", []) }, unit("shop", [configMap("shop/new", {})]));
  expect(found(report, "source-pinned")).toEqual([expect.stringContaining("follows tag v1")]);
});

test("a misspelt key in the kustomization file that Flux rewrites is reported", async () => {
  const text = "resources: [objects.yaml]\npathces: []\nx-anchors: {}\ncommonannotations: { since: 1.10 }\n";
  const { findings } = await review(unit("shop", []), { "shop/kustomization.yaml": text });
  expect(findings).toMatchObject([{ rule: "field-ignored", help: "did you mean patches?", locations: [{ line: 2 }] }]);
});

test("commonMetadata overrides an edited label", async () => {
  const commonMetadata = { labels: { team: "shop" } };
  const at = (name) =>
    unit("shop", [configMap("shop/settings", {}, { labels: { team: name, tier: name } })], { commonMetadata });
  expect(found(await review(at("a"), at("b")), "edit-overridden")).toEqual([
    expect.stringMatching(/labels\.team .* commonMetadata replaces it \| team: b \| team: shop$/),
  ]);
});

test("a patch for a container of another name, with no image, is one error at the patch", async () => {
  const patch = merge("web", { name: "app", args: ["--fast"] });
  const report = await review(
    {
      ...shop(),
      "base/kustomization.yaml": "resources: [web.yaml]\n",
      "base/web.yaml": yaml(deployment("web")),
      "overlay/kustomization.yaml": overlay({}),
    },
    { "overlay/kustomization.yaml": overlay({ patches: [{ patch }] }) },
  );
  expect(report.findings).toMatchObject([
    { severity: "error", help: "did you mean web?", locations: [{ file: "overlay/kustomization.yaml" }] },
  ]);
});

test.each([
  ["ConfigMap", [expect.stringContaining("whole, which drops the patch for every Deployment")]],
  ["Deployment", []],
])("a parent's patch that sets a child's patches, for a %s", async (kind, messages) => {
  const patchesFor = (kind) => [{ target: { kind }, patch: "- { op: add, path: /metadata/labels, value: { a: b } }" }];
  const child = (kind) => kustomization("child", "./child", { patches: patchesFor(kind) });
  const parent = (spec) => unit("shop", [child("Deployment")], spec);
  const report = await review(
    { ...parent({}), "child/objects.yaml": yaml(deployment("web")) },
    parent({ patches: [{ patch: yaml(child(kind)) }] }),
  );
  expect(found(report, "patch-replaces-list")).toEqual(messages);
});

test("an edit to replicas that an autoscaler already contested is reported", async () => {
  const autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web", {
    spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" } },
  });
  const at = (settings) => unit("shop", [deployment("web", settings), autoscaler]);
  expect(found(await review(at({}), at({ replicas: 3 })), "replicas-contested")).toHaveLength(1);
  expect((await review(at({}), at({ image: "web:1.1" }))).findings).toEqual([]);
});

test("wait that is added beside healthChecks for other objects is reported", async () => {
  const healthChecks = [{ apiVersion: "apps/v1", kind: "Deployment", name: "db", namespace: "db" }];
  const report = await review(unit("shop", [], { healthChecks }), unit("shop", [], { healthChecks, wait: true }));
  expect(found(report, "field-ignored")).toEqual([expect.stringMatching(/never Deployment db\/db .*wait: true/)]);
});

describe("a variable in a ConfigMap that substitute sets too", () => {
  const substituteFrom = [{ kind: "ConfigMap", name: "settings" }];
  const users = [configMap("shop/web", { zone: "${ZONE}", tier: "${TIER}" })];
  const files = unit("shop", users, { postBuild: { substituteFrom, substitute: { ZONE: "fixed" } } });
  const at = (value) => ({
    "clusters/production/settings.yaml": yaml(configMap("flux-system/settings", { ZONE: value, TIER: value })),
  });

  test("is overridden", async () => {
    expect(found(await review({ ...files, ...at("a") }, at("b")), "edit-overridden")).toEqual([
      expect.stringMatching(/^the edit to the variable ZONE .* \| ZONE: b \| ZONE: fixed$/),
    ]);
  });

  test("is not, if another Kustomization gets the edit", async () => {
    const other = unit("other", [], { postBuild: { substituteFrom } });
    expect((await review({ ...files, ...other, ...at("a") }, at("b"))).findings).toEqual([]);
  });
});
