import { describe, expect, test } from "vitest";
import { CHART, configMap, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { alarmsOf, expectAlarms, review, unit } from "./scenes.js";

describe("file-not-applied", () => {
  const shop = { ...unit("shop", []), "shop/kustomization.yaml": "resources: [objects.yaml]\n" };
  const unlisted = yaml(configMap("shop/extra", {}));

  test.each([
    ["a file that holds no object", "replicas: 1\n", ["warning file-not-applied"]],
    ["a child that may lead anywhere", yaml(kustomization("inner", "./shop/inner"), { replicas: 1 }), []],
  ])("while another Kustomization fails on %s", async (_, broken, alarms) => {
    const files = { ...shop, ...unit("other", []), "other/broken.yaml": broken };
    expect(alarmsOf(await review(files, { "shop/extra.yaml": unlisted }))).toEqual(alarms);
  });

  test.each([
    ["gone.yaml", ["warning file-not-applied"]],
    ["../extra.yaml", []],
  ])("while another Kustomization lists %s, which is absent", async (entry, alarms) => {
    const files = {
      ...shop,
      ...unit("other", []),
      "other/kustomization.yaml": `resources: [objects.yaml, ${entry}]\n`,
    };
    expect(alarmsOf(await review(files, { "shop/extra.yaml": unlisted }))).toEqual(alarms);
  });

  test("tells switched-off apps, unused components, fixtures and unreached lists apart", async () => {
    const edited = yaml(configMap("shop/extra", { a: "b" }));
    const report = await review(
      {
        ...shop,
        "shop/kustomization.yaml": "resources:\n  - objects.yaml\n  - apps\n  # - apps/off\n",
        "shop/apps/kustomization.yaml": "resources: []\n",
        "shop/apps/off/extra.yaml": unlisted,
        "shop/debug/kustomization.yaml": "kind: Component\nresources: [extra.yaml]\n",
        "shop/debug/extra.yaml": unlisted,
        "clusters/production/db.yaml": yaml(kustomization("db", "./platform/db")),
        "platform/kustomization.yaml": "resources:\n  - db\n",
        "platform/db/kustomization.yaml": "resources: [db.yaml]\n",
        "platform/db/db.yaml": yaml(configMap("shop/db", {})),
      },
      {
        "shop/apps/off/extra.yaml": edited,
        "shop/debug/extra.yaml": edited,
        "shop/policy/kyverno-test.yaml": "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\nmetadata: { name: a }\n",
        "shop/policy/resource.yaml": unlisted,
        "platform/kustomization.yaml": "resources:\n  - db\n  - cache\n",
        "platform/cache/kustomization.yaml": "resources: [extra.yaml]\n",
        "platform/cache/extra.yaml": unlisted,
      },
    );
    const lines = report.findings.map(({ severity, locations }) =>
      [severity, ...locations.slice(0, 2).map(({ file, line }) => `${file}:${line}`)].join(" "),
    );
    expect(lines.sort()).toEqual([
      "notice shop/debug/extra.yaml:1",
      "warning platform/cache/extra.yaml:1 platform/kustomization.yaml:3",
      "warning shop/apps/off/extra.yaml:1 shop/kustomization.yaml:4",
    ]);
  });

  test.each([
    ["a/b:2", "fast", []],
    ["a/b:2", "slow", ["warning file-not-applied"]],
  ])("passes over an update of marked lines alone: %s, %s", async (image, mode, alarms) => {
    const at = (image, mode) => ({
      "shop/extra.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: extra }\ndata:\n  mode: ${mode}\n  image: ${image} # {"$imagepolicy": "shop:web"}\n`,
    });
    expect(alarmsOf(await review({ ...shop, ...at("a/b:1", "fast") }, at(image, mode)))).toEqual(alarms);
  });

  test("passes over an edit to comments", async () => {
    const report = await review(
      { ...shop, "shop/extra.yaml": unlisted },
      { "shop/extra.yaml": `# By hand\n${unlisted}` },
    );
    expect(report.findings).toEqual([]);
  });

  test.each(["", "---\n"])("is silenced from the top of the file, before %j", async (start) => {
    const text = `# preflux-ignore: file-not-applied applied by hand\n${start}${unlisted}`;
    expect(await review(shop, { "shop/extra.yaml": text })).toMatchObject({ findings: [], silenced: 1 });
  });
});

describe("a post-renderer's patch", () => {
  const PAUSE = "- { op: add, path: /spec/paused, value: true }";
  const DELETE = "$patch: delete\napiVersion: apps/v1\nkind: Deployment\nmetadata: { name: web }\n";
  const patched = (target, patch, files = {}) =>
    review(
      { ...CHART, ...files, ...unit("shop", [helmRelease("shop/web")]) },
      unit("shop", [helmRelease("shop/web", { postRenderers: [{ kustomize: { patches: [{ target, patch }] } }] })]),
    );

  test.each([
    [{ kind: "Deployment", name: "website" }, "the chart renders web"],
    [{ kind: "Deployment", name: "web", namespace: "shop" }, "leave the namespace out"],
  ])("for %j matches nothing", async (target, help) => {
    const report = await patched(target, PAUSE);
    expect(report.findings).toMatchObject([
      { rule: "patch-matches-nothing", locations: [{ snippet: expect.stringContaining(`name: ${target.name}`) }] },
    ]);
    expect(report.findings[0].help).toContain(help);
  });

  const monitor = '{{ if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}kind: PodMonitor{{ end }}';
  test.each([
    ["that matches", { kind: "Deployment", name: "web" }, PAUSE, {}],
    ["that deletes what it matches", { kind: "Deployment", name: "web" }, DELETE, {}],
    [
      "for what only some clusters get",
      { kind: "PodMonitor", name: "web" },
      PAUSE,
      { "charts/web/templates/monitor.yaml": monitor },
    ],
  ])("%s is left alone", async (_, target, patch, files) => {
    expect(alarmsOf(await patched(target, patch, files))).toEqual([]);
  });
});

test("a plain manifest among the templates of a chart under an applied path is the chart's", async () => {
  const chart = Object.entries(CHART).map(([path, text]) => [path.replace("charts/web", "shop/chart"), text]);
  const files = {
    ...unit("shop", [helmRelease("shop/web", { chart: { chart: "./shop/chart" } })]),
    "shop/kustomization.yaml": "resources: [objects.yaml]\n",
    ...Object.fromEntries(chart),
  };
  const report = await review(files, { "shop/chart/templates/extra.yaml": yaml(configMap("extra", {})) });
  expect(alarmsOf(report)).toEqual(["error chart-edit-ignored"]);
});

test("a custom resource of a well-known namespaced kind needs a namespace, though its CRD is not in Git", async () => {
  const custom = (kind) => object("cert-manager.io/v1", kind, "web", { spec: {} });
  const report = await review(unit("shop", []), unit("shop", [custom("Certificate"), custom("ClusterIssuer")]));
  expectAlarms(report, /^error namespace-missing: Certificate web has no namespace/);
});
