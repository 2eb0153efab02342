import { describe, expect, test } from "vitest";
import { CHART, configMap, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { objectsOf, verdictsOf } from "../support/repository.js";
import { claim, namespace, PROTECTED, review, rulesOf, unit } from "./scenes.js";

const UPLOADS = "PersistentVolumeClaim shop/uploads";
const CHART_WITH_CLAIM = { ...CHART, "charts/web/templates/claim.yaml": yaml(claim("data")) };
const removeShop = { "clusters/production/shop.yaml": null };

describe("deleting a Kustomization", () => {
  test.each([
    [{ prune: true }, "delete"],
    [{ prune: false }, "orphan"],
    [{ prune: true, deletionPolicy: "MirrorPrune" }, "delete"],
    [{ prune: false, deletionPolicy: "MirrorPrune" }, "orphan"],
    [{ prune: false, deletionPolicy: "Delete" }, "delete"],
    [{ prune: false, deletionPolicy: "WaitForTermination" }, "delete"],
    [{ prune: true, deletionPolicy: "Orphan" }, "orphan"],
    [{ prune: true, deletionPolicy: "Delete", suspend: true }, "orphan"],
  ])("with %j: %s", async (spec, fate) => {
    const report = await review(unit("shop", [claim("shop/uploads")], spec), removeShop);
    expect(objectsOf(report)[UPLOADS]).toBe(fate);
    expect(rulesOf(report)).toEqual([fate === "delete" ? "warning data-loss" : "notice object-orphaned"]);
  });

  const nested = (metadata?) => ({
    ...CHART_WITH_CLAIM,
    ...unit("shop", [
      { ...kustomization("inner", "./inner"), metadata: { name: "inner", namespace: "flux-system", ...metadata } },
    ]),
    "inner/objects.yaml": yaml(claim("shop/uploads"), helmRelease("shop/web")),
  });

  test("cascades through a child and its release, as one finding", async () => {
    const report = await review(nested(), removeShop);
    expect(verdictsOf(report)).toEqual({ "shop/web": "uninstall" });
    expect(report.findings).toMatchObject([
      { rule: "data-loss", message: `Flux will delete ${UPLOADS} and PersistentVolumeClaim shop/data` },
    ]);
  });

  test("stops at a protected child", async () => {
    const report = await review(nested(PROTECTED), removeShop);
    expect(verdictsOf(report)).toEqual({ "shop/web": "orphan" });
    expect(report.findings).toMatchObject([
      { rule: "object-orphaned", message: expect.stringContaining("Kustomization inner is marked against pruning") },
    ]);
  });
});

describe("protection", () => {
  test.each([
    ["a label, in any case", { labels: { "kustomize.toolkit.fluxcd.io/prune": "Disabled" } }, "orphan"],
    [
      "a marker that stops the apply",
      { annotations: { "kustomize.toolkit.fluxcd.io/reconcile": "disabled" } },
      "delete",
    ],
    ["IfNotPresent", { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent" } }, "delete"],
    ["Flux Operator's marker", { annotations: { "fluxcd.controlplane.io/prune": "disabled" } }, "delete"],
    ["Helm's marker", { annotations: { "helm.sh/resource-policy": "keep" } }, "delete"],
  ])("by %s", async (_, metadata, fate) => {
    const report = await review(unit("shop", [claim("shop/uploads", metadata)]), unit("shop", []));
    expect(objectsOf(report)).toEqual({ [UPLOADS]: fate });
  });

  test("comes too late in the same merge", async () => {
    const report = await review(unit("shop", [claim("shop/uploads")]), unit("shop", [], { prune: false }));
    expect(rulesOf(report)).toEqual(["warning data-loss"]);
  });
});

describe("a deleted Namespace", () => {
  test("takes protected claims and releases along, and the advice is about the Namespace", async () => {
    const files = {
      ...CHART_WITH_CLAIM,
      ...unit("apps", [claim("shop/uploads", PROTECTED), helmRelease("shop/web")]),
      ...unit("spaces", [namespace("shop")]),
    };
    const report = await review(files, unit("spaces", []));
    expect(objectsOf(report)[UPLOADS]).toBe("delete");
    expect(verdictsOf(report)).toEqual({ "shop/web": "uninstall" });
    expect(report.findings).toMatchObject([
      { rule: "data-loss", message: expect.stringMatching(/^Flux will delete Namespace shop, .*uploads.*data$/) },
    ]);
  });

  test("deletes the Kustomizations in it, which prune elsewhere", async () => {
    const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
    const tenant = {
      ...kustomization("inner", "./inner", { sourceRef }),
      metadata: { name: "inner", namespace: "team" },
    };
    const files = {
      ...unit("tenants", [tenant]),
      ...unit("spaces", [namespace("team")]),
      "inner/objects.yaml": yaml(claim("shop/uploads"), claim("shop/spared", PROTECTED)),
    };
    const report = await review(files, unit("spaces", []));
    expect(objectsOf(report)).toEqual({
      "Namespace team": "delete",
      "Kustomization team/inner": "delete",
      [UPLOADS]: "delete",
    });
    expect(rulesOf(report)).toEqual(["warning data-loss"]);
  });

  test("is reported while another Kustomization still applies it", async () => {
    const files = { ...unit("one", [namespace("shop")]), ...unit("two", [namespace("shop")]) };
    const { findings } = await review(files, unit("two", []));
    expect(findings).toMatchObject([{ rule: "data-loss", message: expect.stringContaining("one still applies it") }]);
  });
});

describe("kubeConfig", () => {
  const remote = { kubeConfig: { secretRef: { name: "edge" } } };
  const crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
    spec: { group: "example.com", names: { kind: "Widget", plural: "widgets" }, scope: "Namespaced", versions: [] },
  });

  test("keeps a remote Namespace and CRD from taking local objects along", async () => {
    const files = {
      ...unit("edge", [namespace("flux-system"), namespace("shop"), crd], remote),
      ...unit("shop", [claim("shop/uploads"), object("example.com/v1", "Widget", "other/one")]),
    };
    const report = await review(files, { "clusters/production/edge.yaml": null });
    expect(Object.keys(objectsOf(report)).filter((each) => /Widget|Claim/.test(each))).toEqual([]);
    expect(rulesOf(report)).toEqual(["warning data-loss"]);
  });

  test("makes a move to another cluster a deletion, not a race", async () => {
    const report = await review(
      { ...unit("edge", [], remote), ...unit("shop", [claim("shop/uploads")]) },
      { ...unit("edge", [claim("shop/uploads")], remote), ...unit("shop", []) },
    );
    expect(rulesOf(report)).toEqual(["warning data-loss"]);
  });
});

describe("a parent", () => {
  const child = kustomization("inner", "./inner");
  const inner = { "inner/objects.yaml": yaml(claim("shop/uploads")) };
  const rename = { "clusters/production/shop.yaml": yaml(kustomization("store", "./shop")) };

  test("that is renamed recreates what its children applied", async () => {
    const { findings } = await review({ ...unit("shop", [child]), ...inner }, rename);
    expect(findings).toMatchObject([{ rule: "objects-recreated", severity: "error" }]);
    expect(findings[0].notes).toContain(`data may be lost with ${UPLOADS}`);
  });

  test("that is renamed along with its child is one finding", async () => {
    const change = { ...rename, "shop/objects.yaml": yaml(kustomization("core", "./inner")) };
    expect(rulesOf(await review({ ...unit("shop", [child]), ...inner }, change))).toEqual(["error objects-recreated"]);
  });

  test("that is renamed under deletionPolicy: Orphan is safe", async () => {
    const files = { ...unit("shop", [child], { deletionPolicy: "Orphan" }), ...inner };
    expect(rulesOf(await review(files, rename))).toEqual([]);
  });

  test("that is renamed does not bring its old warnings anew", async () => {
    const spec = { prune: false, patches: [{ target: { name: "gone" }, patch: "- { op: remove, path: /data }" }] };
    const renamed = { "clusters/production/shop.yaml": yaml(kustomization("store", "./shop", spec)) };
    expect(rulesOf(await review(unit("shop", [], spec), renamed))).toEqual([]);
  });

  test("that moves its children to another namespace with one line is one finding", async () => {
    const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
    const children = ["eu", "us"].map((name) => kustomization(name, `./${name}`, { sourceRef }));
    const listing = (space) => ({ "shop/kustomization.yaml": `namespace: ${space}\nresources: [objects.yaml]\n` });
    const claims = { "eu/claim.yaml": yaml(claim("eu/uploads")), "us/claim.yaml": yaml(claim("us/uploads")) };
    const report = await review({ ...unit("shop", children), ...claims, ...listing("shop") }, listing("store"));
    expect(rulesOf(report)).toEqual(["error objects-recreated"]);
    expect(report.findings[0].notes[0]).toBe("the same goes for Kustomization shop/us");
  });

  test("that hands a child to another risks the child's data", async () => {
    const { findings } = await review(
      { ...unit("shop", [child]), ...unit("store", []), ...inner },
      { ...unit("shop", []), ...unit("store", [child]) },
    );
    expect(findings).toMatchObject([{ rule: "ownership-race" }]);
    expect(findings[0].notes).toContain(`data may be lost with ${UPLOADS}`);
  });

  test("that still lists a removed child fails once, and deletes nothing", async () => {
    const files = {
      ...unit("shop", [claim("shop/uploads")]),
      "clusters/production/kustomization.yaml": yaml({
        resources: ["flux-system/gotk-components.yaml", "flux-system/gotk-sync.yaml", "shop.yaml"],
      }),
    };
    const report = await review(files, { ...removeShop, shop: null });
    expect(rulesOf(report)).toEqual(["error build-failed"]);
    expect(objectsOf(report)).toEqual({});
  });
});

test("copies that differ only in Flux's owner labels have no duplicate-owner", async () => {
  const labels = { "kustomize.toolkit.fluxcd.io/name": "one", "kustomize.toolkit.fluxcd.io/namespace": "flux-system" };
  const files = { ...unit("one", [configMap("shop/settings", { a: "1" }, { labels })]), ...unit("two", []) };
  expect(rulesOf(await review(files, unit("two", [configMap("shop/settings", { a: "1" })])))).toEqual([]);
});

describe("a release", () => {
  const withRelease = (release) => ({ ...CHART_WITH_CLAIM, ...unit("apps", [release]) });
  const retries = { install: { remediation: { retries: 1 } } };

  test.each([
    ["in the same file", unit("apps", [helmRelease("shop/site", retries)])],
    ["with its file", { ...unit("apps", []), "apps/site.yaml": yaml(helmRelease("shop/site", retries)) }],
    ["into another namespace", unit("apps", [helmRelease("store/web", retries)])],
    ["with its release name pinned", unit("apps", [helmRelease("shop/site", { ...retries, releaseName: "web" })])],
  ])("that is renamed %s is one reinstall", async (_, change) => {
    const report = await review(withRelease(helmRelease("shop/web", retries)), change);
    expect(Object.values(verdictsOf(report)).sort()).toEqual(["install", "uninstall"]);
    expect(rulesOf(report)).toEqual(["error release-reinstall"]);
    expect(report.findings[0].notes).toContain("data may be lost with PersistentVolumeClaim shop/data");
  });

  test("that was suspended first is renamed safely", async () => {
    const change = unit("apps", [helmRelease("shop/site", { ...retries, releaseName: "web" })]);
    const report = await review(withRelease(helmRelease("shop/web", { suspend: true })), change);
    expect(rulesOf(report)).toEqual(["notice object-orphaned"]);
  });

  test("that stops rendering its claim loses it", async () => {
    const change = {
      "charts/web/templates/claim.yaml": null,
      "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n",
    };
    expect(rulesOf(await review(withRelease(helmRelease("shop/web")), change))).toEqual(["warning data-loss"]);
  });
});

test("ssa: Merge does not keep two owners from overwriting each other", async () => {
  const merging = configMap(
    "shop/a",
    { mode: "safe" },
    { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "Merge" } },
  );
  const report = await review(unit("shop", [configMap("shop/a", { mode: "fast" })]), unit("other", [merging]));
  expect(rulesOf(report)).toEqual(["warning duplicate-owner"]);
});

describe("handing Flux over to Flux Operator", () => {
  const distribution = { version: "2.6.4", registry: "example.com" };
  const instance = {
    "clusters/production/flux.yaml": yaml(
      object("fluxcd.controlplane.io/v1", "FluxInstance", "flux-system/flux", { spec: { distribution } }),
    ),
  };
  const removal = { "clusters/production/flux-system/gotk-components.yaml": null };

  test("the bootstrap files may go once the FluxInstance is in place", async () => {
    expect(rulesOf(await review(instance, removal))).toEqual([]);
  });

  test("in one merge, Flux may delete itself first", async () => {
    const { findings } = await review({}, { ...instance, ...removal });
    expect(findings).toMatchObject([{ rule: "data-loss", severity: "error" }]);
    expect(findings[0].notes.join()).toContain("merge or apply the FluxInstance first");
  });
});
