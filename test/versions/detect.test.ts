import { describe, expect, test } from "vitest";
import { detectFlux } from "../../src/flux/versions/detect.js";
import { crdOf, helmRelease, objectOf } from "./objects.js";

const FOUR = ["helm-controller", "kustomize-controller", "notification-controller", "source-controller"];
const FLUX_SYSTEM = { namespace: "flux-system" };

function detect(objects, evidence = {}) {
  return detectFlux({
    objects,
    headers: [],
    remoteResources: [],
    valuesOf: (release) => release.body.spec.values ?? {},
    localChartOf: () => undefined,
    ...evidence,
  });
}

const header = (version, components = FOUR) => ({
  headers: [{ file: "gotk.yaml", text: `---\r\n# flux version: ${version}\r\n# Components: ${components}\r\n` }],
});

function controller(name, tag, { args, ...metadata } = {}) {
  const containers = [{ image: `mirror.example.com:5000/fluxcd/${name}:${tag}@sha256:abc`, args: args ?? [] }];
  return objectOf(
    "apps/v1",
    "Deployment",
    { template: { spec: { containers } } },
    { name, ...FLUX_SYSTEM, ...metadata },
  );
}

const instance = (distribution, spec = {}) =>
  objectOf("fluxcd.controlplane.io/v1", "FluxInstance", { distribution, ...spec });
const ociRepository = (url, ref) =>
  objectOf("source.toolkit.fluxcd.io/v1", "OCIRepository", { url: `oci://example.com/${url}`, ref });

function chart(name, version, values = {}, spec = {}) {
  return helmRelease({
    chart: { spec: { chart: name, version, sourceRef: { kind: "HelmRepository" } } },
    values,
    ...spec,
  });
}

test("with no evidence, nothing is known", () => {
  expect(detect([helmRelease()])).toMatchObject({ version: null, components: null, origin: undefined });
});

describe("plain manifests", () => {
  test("the header gives the version, the components and its line", () => {
    expect(detect([], header("v2.6.4"))).toMatchObject({
      version: { text: "2.6.4" },
      assumption: undefined,
      origin: { file: "gotk.yaml", line: 2 },
      components: new Set(FOUR),
    });
  });

  test("labels give the version, but not those of an add-on", () => {
    const labelled = (kind, version) =>
      objectOf("v1", kind, undefined, {
        labels: { "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/version": version },
      });
    expect(detect([labelled("Service", "v0.16.0"), labelled("Namespace", "v2.3.0")])).toMatchObject({
      version: { text: "2.3.0" },
      components: null,
    });
    expect(detect([labelled("Service", "v0.16.0")]).version).toBeNull();
  });

  test.each([
    [{ "helm-controller": "v1.2.0" }, "2.5"],
    [{ "helm-controller": "v1.2.0", "kustomize-controller": "v1.5.1" }, "2.5.1"],
    [{ "helm-controller": "v1.2.9" }, "2.5"],
    [{ "helm-controller": "v1.7.0" }, "2.10"],
    [{ "helm-controller": "latest" }, undefined],
  ])("the images %j give %s", (tags, version) => {
    expect(detect(Object.entries(tags).map(([name, tag]) => controller(name, tag))).version?.text).toBe(version);
  });

  test("another project's helm-controller is not Flux's", () => {
    const spec = { template: { spec: { containers: [{ image: "rancher/helm-controller:v0.15.0" }] } } };
    expect(detect([objectOf("apps/v1", "Deployment", spec, { name: "helm-controller" })]).version).toBeNull();
  });

  test("images beat the header when both deciding controllers have moved, and are noted when one has", () => {
    const helm = controller("helm-controller", "v1.4.0");
    const both = detect([helm, controller("kustomize-controller", "v1.7.0")], header("v2.6.4"));
    expect(both.version?.minor).toBe(7);
    expect(both.assumption).toContain("2.6.4");
    const one = detect([helm, controller("kustomize-controller", "v1.6.1")], header("v2.6.4"));
    expect(one.version?.text).toBe("2.6.4");
    expect(one.assumption).toContain("helm-controller v1.4.0");
  });

  test.each([
    ["github.com/fluxcd/flux2/manifests/install?ref=v2.4.0", "2.4.0"],
    ["https://github.com/fluxcd/flux2//manifests/install?timeout=90&ref=v2.4.0", "2.4.0"],
    ["https://github.com/fluxcd/flux2/releases/download/v2.1.2/install.yaml", "2.1.2"],
    ["https://github.com/fluxcd/flux2/releases/latest/download/install.yaml", undefined],
    ["github.com/fluxcd/flux2/manifests/install?ref=main", undefined],
    ["github.com/example/other/manifests/install?ref=v2.4.0", undefined],
  ])("the remote resource %s gives %s", (url, version) => {
    expect(detect([], { remoteResources: [{ file: "kustomization.yaml", url }] }).version?.text).toBe(version);
  });

  test.each([
    [{ tag: "v2.2.3" }, "2.2.3"],
    [{ semver: "~2.3.0", tag: "v2.2.3" }, "2.3"],
    [{ tag: "latest" }, undefined],
    [{ digest: "sha256:abc" }, undefined],
  ])("flux-manifests at %j gives %s", (ref, version) => {
    expect(detect([ociRepository("fluxcd/flux-manifests", ref)]).version?.text).toBe(version);
  });

  test("a Flux newer than the tables is said to be so", () => {
    expect(detect([], header("v2.10.1")).assumption).toContain("treats it as 2.9");
  });
});

describe("Flux Operator", () => {
  test.each([
    ["2.7.5", "2.7.5", false],
    ["2.8.x", "2.8", false],
    ["2.8", "2.8", false],
    ["2.9.x", "2.9", false],
    ["2.x", "2.9", true],
    [">=2.9.0", "2.9", true],
    [">=2.4.0, <2.6.3", "2.6.2", true],
    ["2.5.x, !=2.5.1", "2.5.0", false],
    ["2.11.x", "2.11", true],
    ["${FLUX}", undefined, false],
  ])("the version %s is %s", (wanted, version, isAssumed) => {
    const found = detect([instance({ version: wanted })]);
    expect([found.version?.text, found.assumption !== undefined]).toEqual([version, isAssumed]);
  });

  test("an open range ends at what the operator or the artifact carries", () => {
    const open = (artifact, ...objects) => detect([instance({ version: "2.x", artifact }), ...objects]).version?.text;
    expect(open(undefined, chart("flux-operator", "0.24.0"))).toBe("2.6");
    expect(open("oci://example.com/manifests:latest", chart("flux-operator", "0.24.0"))).toBe("2.9");
    expect(open("oci://example.com/manifests:v0.16.0")).toBe("2.5");
  });

  test("beats a header that was left behind", () => {
    expect(detect([instance({ version: "2.7.5" })], header("v2.3.0")).version?.text).toBe("2.7.5");
  });

  test("the flux-instance chart's values count, and not its version", () => {
    const values = { instance: { distribution: { version: "2.6.x" } } };
    const release = helmRelease({ chart: undefined, chartRef: { kind: "OCIRepository", name: "web" }, values });
    expect(detect([ociRepository("charts/flux-instance", { tag: "0.33.0" }), release])).toMatchObject({
      version: { text: "2.6" },
      components: new Set(FOUR),
      origin: { object: release, path: ["spec", "values", "instance", "distribution", "version"] },
    });
  });

  test("flags come from patches and from multitenant", () => {
    const add = (value) => `- { op: add, path: /spec/template/spec/containers/0/args/-, value: "${value}" }`;
    const patches = [
      {
        target: { kind: "Deployment", name: "(helm|source)-controller" },
        patch: add("--feature-gates=A=true,B=false"),
      },
      { target: { labelSelector: "app.kubernetes.io/part-of=flux,app notin (helm-controller, a)" }, patch: add("--x") },
      { patch: "{ kind: Deployment, metadata: { name: helm-controller }, spec: { containers: [{ args: [--y] }] } }" },
      { patch: "args: [" },
    ];
    const found = detect([instance({}, { cluster: { multitenant: true }, kustomize: { patches } })]);
    expect(["A", "B", "C"].map((gate) => found.featureGate("helm-controller", gate))).toEqual([true, false, undefined]);
    expect(found.featureGate("kustomize-controller", "A")).toBeUndefined();
    const flagsOf = (name) => ["x", "y", "--no-remote-bases"].filter((flag) => found.hasFlag(name, flag));
    expect(flagsOf("helm-controller")).toEqual(["y"]);
    expect(flagsOf("kustomize-controller")).toEqual(["x", "--no-remote-bases"]);
  });
});

describe("the community chart", () => {
  test.each([
    ["2.12.4", "2.2.3"],
    ["2.16.x", "2.6"],
    ["2.16.9", "2.6"],
    ["2.x", undefined],
    ["2.30.0", undefined],
  ])("%s installs %s", (wanted, version) => {
    expect(detect([chart("flux2", wanted)]).version?.text).toBe(version);
  });

  test("is recognised when kept in Git", () => {
    const release = helmRelease({
      chart: { spec: { chart: "./charts/flux2-2.18.2", sourceRef: { kind: "GitRepository" } } },
    });
    expect(detect([release], { localChartOf: () => ({ name: "flux2", version: "2.18.2" }) }).version?.text).toBe(
      "2.8.3",
    );
  });

  test("image tags count only when the chart installs no CRDs", () => {
    const helmController = { tag: "v1.3.0" };
    expect(detect([chart("flux2", "2.12.4", { helmController })]).version?.text).toBe("2.2.3");
    expect(detect([chart("flux2", "2.12.4", { helmController, installCRDs: false })]).version?.text).toBe("2.6");
  });

  test("values switch controllers off and give flags", () => {
    const values = {
      imageAutomationController: { create: false },
      helmController: { container: { additionalArgs: ["--feature-gates=A=true"] } },
      multitenancy: { enabled: true },
    };
    const found = detect([chart("flux2", "2.18.2", values)]);
    expect(found.components).toEqual(new Set([...FOUR, "image-reflector-controller"]));
    expect(found.featureGate("helm-controller", "A")).toBe(true);
    expect(found.hasFlag("helm-controller", "no-cross-namespace-refs")).toBe(true);
  });

  test("says nothing of this cluster when it is sent to another", () => {
    expect(detect([chart("flux2", "2.12.4", {}, { kubeConfig: {} })]).version).toBeNull();
  });
});

describe("components", () => {
  test("are the union of the header, Deployments, CRDs and remote resources", () => {
    const objects = [
      controller("source-watcher", "v2.1.1"),
      crdOf("image.toolkit.fluxcd.io", "ImagePolicy", { v1: {} }),
    ];
    const url = "https://github.com/fluxcd/image-automation-controller/config/default";
    const { components } = detect(objects, { ...header("v2.8.8"), remoteResources: [{ file: "a", url }] });
    expect(components).toEqual(
      new Set([...FOUR, "source-watcher", "image-reflector-controller", "image-automation-controller"]),
    );
  });

  test("are unknown when Git holds only part of an installation, or some of it is out of sight", () => {
    const shards = ["source-controller", "kustomize-controller"].map((name) =>
      controller(name, "v1.5.0", { name: `${name}-shard1` }),
    );
    expect(detect(shards).components).toBeNull();
    expect(detect([ociRepository("fluxcd/flux-manifests", { tag: "v2.6.4" })], header("v2.6.4")).components).toBeNull();
    expect(detect([instance({}, { components: ["${EXTRA}"] })]).components).toBeNull();
  });
});

test("a Deployment's arguments are read as Go reads them", () => {
  const args = ["--feature-gates=A=true,B=true", "--feature-gates", "A=false", "--on", "--off=false"];
  const found = detect([controller("helm-controller", "v1.3.0", { args })]);
  expect(["A", "B"].map((gate) => found.featureGate("helm-controller", gate))).toEqual([false, true]);
  expect(["on", "off", "o"].map((flag) => found.hasFlag("helm-controller", flag))).toEqual([true, false, false]);
});
