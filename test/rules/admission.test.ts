import { describe, expect, test } from "vitest";
import { immutableEdits } from "../../src/flux/api/validation/immutable-fields.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import {
  CHART,
  configMap,
  deployment,
  gitRepository,
  helmRelease,
  kustomization,
  object,
  secret,
  yaml,
} from "../support/fleet.js";
import { findingsOf, verdictsOf } from "../support/repository.js";
import { alarmsOf, claim, review, rulesOf, unit } from "./scenes.js";

const selecting = (app) => ({ selector: { matchLabels: { app } } });
const running = (container, pod = {}) => ({ template: { spec: { containers: [container], ...pod } } });
const sized = (storage) => ({ resources: { requests: { storage } } });
const claiming = (spec) => ({ volumeClaimTemplates: [{ metadata: { name: "data" }, spec }] });

describe("immutable fields", () => {
  const [job, pvc, set] = ["batch/v1 Job", "v1 PersistentVolumeClaim", "apps/v1 StatefulSet"];
  const [one, two] = [running({ image: "one" }), running({ image: "two" })];
  const refused = (type, before, after) => {
    const [apiVersion, kind] = type.split(" ");
    const [old, now] = [before, after].map((fields) => toKubeObject({ apiVersion, kind, ...fields }));
    return immutableEdits(old, now, (text) => text.includes("${"))[0]?.field.join(".");
  };

  test.each([
    ["apps/v1 Deployment", selecting("a"), selecting("b"), "spec.selector"],
    ["apps/v1 DaemonSet", selecting("a"), selecting("b"), "spec.selector"],
    ["apps/v1 Deployment", selecting("a"), selecting("${UNSEEN}"), undefined],
    ["apps/v1 Deployment", one, two, undefined],
    [set, selecting("a"), selecting("b"), "spec.selector"],
    [set, { serviceName: "a" }, { serviceName: "b" }, "spec.serviceName"],
    [set, {}, { podManagementPolicy: "Parallel" }, "spec.podManagementPolicy"],
    [set, {}, { podManagementPolicy: "OrderedReady" }, undefined],
    [set, {}, claiming(sized("1Gi")), "spec.volumeClaimTemplates"],
    [set, claiming(sized("1Gi")), claiming(sized("2Gi")), "spec.volumeClaimTemplates"],
    [set, claiming(sized("1Gi")), claiming({ ...sized("1024Mi"), volumeMode: "Filesystem" }), undefined],
    [job, one, two, "spec.template"],
    [job, { ...one, ttlSecondsAfterFinished: 60 }, two, undefined],
    [job, { ...one, suspend: true }, two, "spec.template"],
    [job, { ...one, suspend: true }, running({ image: "one" }, { nodeSelector: { disk: "ssd" } }), undefined],
    [job, running({ resources: { cpu: 0.5 } }), running({ resources: { cpu: "500m" } }), undefined],
    [job, running({ image: "a:1" }), running({ image: "a:1", imagePullPolicy: "IfNotPresent" }), undefined],
    [job, running({ image: "a" }), running({ image: "a", imagePullPolicy: "IfNotPresent" }), "spec.template"],
    [job, one, running({ image: "one" }, { dnsPolicy: "ClusterFirst" }), undefined],
    [job, { completions: 1 }, { completions: 2 }, "spec.completions"],
    [job, { backoffLimit: 1 }, { backoffLimit: 2 }, undefined],
    ["batch/v1 CronJob", { jobTemplate: { spec: one } }, { jobTemplate: { spec: two } }, undefined],
    [pvc, { storageClassName: "a" }, { storageClassName: "b" }, "spec.storageClassName"],
    [pvc, { storageClassName: "a" }, {}, "spec.storageClassName"],
    [pvc, {}, { storageClassName: "a" }, undefined],
    [pvc, { accessModes: ["ReadWriteOnce"] }, { accessModes: ["ReadWriteMany"] }, "spec.accessModes"],
    [pvc, sized("2Gi"), sized("1Gi"), "spec.resources.requests.storage"],
    [pvc, sized("1Gi"), sized("2Gi"), undefined],
    ["v1 PersistentVolume", { nfs: { path: "/a" } }, { nfs: { path: "/b" } }, "spec.nfs"],
    ["v1 Service", { clusterIP: "10.0.0.1" }, { clusterIP: "10.0.0.2" }, "spec.clusterIP"],
    ["v1 Service", {}, { clusterIP: "None" }, "spec.clusterIP"],
    ["v1 Service", { clusterIP: "10.0.0.1" }, {}, undefined],
    ["v1 Service", { type: "ExternalName" }, { clusterIP: "None" }, undefined],
    ["networking.k8s.io/v1 IngressClass", { controller: "a" }, { controller: "b" }, "spec.controller"],
    ["example.com/v1 Deployment", selecting("a"), selecting("b"), undefined],
  ])("%s with spec %j to %j: %s", (type, before, after, field) => {
    expect(refused(type, { spec: before }, { spec: after })).toBe(field);
  });

  test.each([
    [
      "rbac.authorization.k8s.io/v1 RoleBinding",
      { roleRef: { name: "a" } },
      { roleRef: { name: "b" } },
      "roleRef.name",
    ],
    ["v1 Secret", {}, { type: "kubernetes.io/tls" }, "type"],
    ["v1 Secret", {}, { type: "Opaque" }, undefined],
    ["v1 ConfigMap", { immutable: true, data: { a: "1" } }, { immutable: true, data: { a: "2" } }, "data"],
    ["v1 ConfigMap", { immutable: true }, {}, "immutable"],
    ["v1 ConfigMap", { data: { a: "1" } }, { immutable: true, data: { a: "2" } }, undefined],
    ["storage.k8s.io/v1 StorageClass", {}, { reclaimPolicy: "Retain" }, "reclaimPolicy"],
    ["storage.k8s.io/v1 StorageClass", {}, { allowVolumeExpansion: true }, undefined],
    ["scheduling.k8s.io/v1 PriorityClass", { value: 1 }, { value: 2 }, "value"],
  ])("%s from %j to %j: %s", (type, before, after, field) => {
    expect(refused(type, before, after)).toBe(field);
  });

  test.each([
    [{}, ["error immutable-field"]],
    [{ "kustomize.toolkit.fluxcd.io/force": "Enabled" }, ["warning data-loss"]],
    [{ "kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent" }, []],
  ])("a claim's new class, annotated %j", async (annotations, rules) => {
    const inClass = (storageClassName) => unit("apps", [claim("shop/uploads", { annotations }, { storageClassName })]);
    expect(rulesOf(await review(inClass("slow"), inClass("fast")))).toEqual(rules);
  });
});

describe("one line that breaks many objects is one finding", () => {
  const deployments = ["a", "b"].map((name) => deployment(`shop/${name}`));
  const encrypted = ["a", "b"].map((name) => ({ ...secret(`shop/${name}`, { key: "x" }), sops: { mac: "x" } }));
  const bare = [configMap("a", {}), configMap("b", {})];
  const labels = [{ pairs: { team: "shop" }, includeSelectors: true }];

  test.each([
    [
      "immutable-field",
      unit("apps", deployments),
      { "apps/kustomization.yaml": yaml({ resources: ["objects.yaml"], labels }) },
    ],
    ["sops-not-decrypted", unit("apps", encrypted, { decryption: { provider: "sops" } }), unit("apps", encrypted)],
    ["namespace-missing", unit("apps", bare, { targetNamespace: "shop" }), unit("apps", bare)],
    [
      "label-invalid",
      unit("apps", deployments),
      unit("apps", deployments, { commonMetadata: { labels: { team: "a b" } } }),
    ],
  ])("%s", async (rule, files, change) => {
    expect(rulesOf(await review(files, change))).toEqual([`error ${rule}`]);
  });

  test("in a chart that two releases share", async () => {
    const template = "charts/web/templates/deployment.yaml";
    const report = await review(
      { ...CHART, ...unit("apps", [helmRelease("shop/web"), helmRelease("shop/api")]) },
      {
        [template]: CHART[template].replaceAll("app: web", "app: site"),
        "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n",
      },
    );
    expect(rulesOf(report)).toEqual(["error immutable-field"]);
    expect(verdictsOf(report)).toEqual({ "shop/api": "fail", "shop/web": "fail" });
  });
});

test("mending a build brings the errors behind it, but not the old warnings", async () => {
  const files = {
    ...CHART,
    ...unit("apps", [helmRelease("shop/web", { apiVersion: "v2beta2" })]),
    "apps/bare.yaml": yaml(configMap("bare", {})),
    "apps/stray.yaml": "replicas: 2\n",
  };
  expect(alarmsOf(await review(files, { "apps/stray.yaml": null }))).toEqual(["error namespace-missing"]);
});

test.each([
  [1, ["error label-invalid"]],
  ["1", []],
  ["${VERSION}", ["error variable-retyped"]],
])("a pod label of %j", async (version, expected) => {
  const web = deployment("shop/web");
  web.spec.template.metadata.labels = { app: "web", version };
  const postBuild = { substitute: { VERSION: "1" } };
  const change = unit("shop", [web], { postBuild });
  change["shop/objects.yaml"] = change["shop/objects.yaml"].replace("${VERSION}", '"$&"');
  expect(rulesOf(await review({}, change))).toEqual(expected);
});

describe("patch-matches-nothing", () => {
  const patch = '[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]';
  const patching = (resources, name) => yaml({ resources, patches: [{ target: { name }, patch }] });

  test("waits for flux bootstrap to fill in its placeholders", async () => {
    const directory = "clusters/production/flux-system";
    const resources = ["gotk-components.yaml", "gotk-sync.yaml"];
    const change = { [`${directory}/kustomization.yaml`]: patching(resources, "kustomize-controller") };
    const placeholder = { [`${directory}/gotk-components.yaml`]: "# Written by flux bootstrap.\n" };
    expect(rulesOf(await review(placeholder, change))).toEqual([]);
    expect(rulesOf(await review({}, change))).toEqual(["warning patch-matches-nothing"]);
  });

  test("judges a copy of a patch that matches elsewhere on its own", async () => {
    const copy = patching(["objects.yaml"], "one-anchor");
    const files = { ...unit("one", []), ...unit("two", []), "one/kustomization.yaml": copy };
    expect(findingsOf(await review(files, { "two/kustomization.yaml": copy }))).toEqual([
      "patch-matches-nothing two/kustomization.yaml:5",
    ]);
  });

  test("a target of a kind alone is reported once its objects leave its version, unless it has a twin", async () => {
    const aimedAt = (...versions) => {
      const patches = versions.map((version) => ({ target: { kind: "HelmRelease", version }, patch }));
      return { "apps/kustomization.yaml": yaml({ resources: ["objects.yaml"], patches }) };
    };
    const at = (apiVersion) => unit("apps", [helmRelease("apps/web", { apiVersion })]);
    const files = { ...CHART, ...at("v2beta2"), ...aimedAt("v2beta2") };
    const { findings } = await review(files, at("v2"));
    expect(findings).toMatchObject([{ rule: "patch-matches-nothing", fixable: true }]);
    expect(rulesOf(await review(files, { ...at("v2"), ...aimedAt("v2beta2", "v2") }))).toEqual([]);
  });

  test("lets a shared component match in only one build", async () => {
    const component = { apiVersion: "kustomize.config.k8s.io/v1alpha1", kind: "Component" };
    const change = {
      "common/kustomization.yaml": yaml({ ...component, patches: [{ target: { name: "one-anchor" }, patch }] }),
      ...unit("one", [], { components: ["../common"] }),
      ...unit("two", [], { components: ["../common"] }),
    };
    expect(rulesOf(await review({ ...unit("one", []), ...unit("two", []) }, change))).toEqual([]);
  });
});

test("file-not-applied says why, for a file beside those that an overlay elsewhere lists", async () => {
  const files = {
    ...unit("demo", []),
    "demo/kustomization.yaml": yaml({ resources: ["../common/settings.yaml"] }),
    "common/settings.yaml": yaml(configMap("shop/settings", {})),
  };
  const { findings } = await review(files, { "common/demo.yaml": yaml(configMap("shop/settings", { a: "b" })) });
  expect(findings).toMatchObject([
    { message: "no cluster applies common/demo.yaml: no kustomization file lists it", fixable: false },
  ]);
});

describe("sops-not-decrypted", () => {
  const sops = { mac: "ENC[AES256_GCM,data:YmFy,type:str]" };

  test.each([
    ["2.7.5", ["error sops-not-decrypted"]],
    ["2.8.0", []],
  ])("with decrypt: disabled on Flux %s", async (flux, alarms) => {
    const metadata = { annotations: { "kustomize.toolkit.fluxcd.io/decrypt": "disabled" } };
    const change = unit("shop", [object("v1", "Secret", "shop/login", { metadata, sops })]);
    expect(alarmsOf(await review(unit("shop", []), change, { flux }))).toEqual(alarms);
  });

  describe("when the root gives itself decryption", () => {
    const root = kustomization("flux-system", "./clusters/production", { decryption: { provider: "sops" } });
    const decrypting = { "clusters/production/flux-system/gotk-sync.yaml": yaml(gitRepository("flux-system"), root) };
    const login = { "clusters/production/login.yaml": yaml(object("v1", "Secret", "shop/login", { sops })) };

    test.each([
      ["with the Secret", {}, { ...decrypting, ...login }, ["error sops-not-decrypted"]],
      ["before the Secret", decrypting, login, []],
      // The root fails on the Secret with its old spec, and so never applies the new one.
      ["after the Secret", login, decrypting, ["error sync-broken"]],
    ])("%s", async (_, files, change, alarms) => {
      expect(alarmsOf(await review(files, change))).toEqual(alarms);
    });
  });

  test("sees a file that is encrypted as a whole", async () => {
    const whole = { apiVersion: sops.mac, kind: sops.mac, metadata: { name: sops.mac }, sops };
    const report = await review(unit("shop", []), { "shop/login.yaml": yaml(whole) });
    expect(alarmsOf(report)).toEqual(["error sops-not-decrypted"]);
    expect(report.findings[0].message).toMatch(/^shop\/login.yaml is encrypted/);
  });
});

test.each([
  ["fluxcd.controlplane.io/force", []],
  ["kustomize.toolkit.fluxcd.io/force", [expect.stringContaining("fluxcd.controlplane.io/force: enabled")]],
])("a ResourceSet's immutable field, with the annotation %s", async (key, helps) => {
  const set = (value) => {
    const metadata = { annotations: { [key]: "enabled" } };
    const resources = [object("scheduling.k8s.io/v1", "PriorityClass", "batch", { metadata, value })];
    return unit("shop", [object("fluxcd.controlplane.io/v1", "ResourceSet", "shop/classes", { spec: { resources } })]);
  };
  const { findings } = await review(set(1), set(2));
  expect(findings.flatMap(({ rule, help }) => (rule === "immutable-field" ? help : []))).toEqual(helps);
});
