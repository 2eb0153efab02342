import { describe, expect, test } from "vitest";
import { scopeOfKnownKind } from "../../src/flux/api/cluster-api.js";
import { isBuiltInKind } from "../../src/flux/tables/built-in-kinds.js";
import { apiOf, CHART, crdOf, helmRelease, objectOf, problemsOf, summaryOf } from "./objects.js";

const HELM = "helm.toolkit.fluxcd.io";
const FREE = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const [NOT_SERVED, DEPRECATED] = ["api-not-served", "api-deprecated"];

describe("Flux's APIs", () => {
  test.each([
    ["2.0.1", "v2beta1", undefined],
    ["2.0.1", "v2beta2", NOT_SERVED],
    ["2.2", "v2beta1", DEPRECATED],
    ["2.2.3", "v2", NOT_SERVED],
    ["2.6.4", "v2beta1", DEPRECATED],
    ["2.7.0", "v2beta1", NOT_SERVED],
    ["2.6.4", "v1", NOT_SERVED],
    ["0.20.1", "v2beta1", undefined],
    [null, "v2", undefined],
    [null, "v2beta1", DEPRECATED],
    [null, "v1", NOT_SERVED],
    ["2.10.0", "v3beta1", undefined],
    ["2.10.0", "v2beta2", NOT_SERVED],
    ["2.10.0", "v1", NOT_SERVED],
    ["2.6.4", "${VERSION}", undefined],
  ])("Flux %s and HelmRelease %s: %s", (flux, apiVersion, rule) => {
    expect(apiOf(flux).servingProblem(helmRelease({}, apiVersion))?.rule).toBe(rule);
  });

  test("names the version, when it came and what to use", () => {
    expect(apiOf("2.0.1").servingProblem(helmRelease({}, "v2beta2"))).toEqual({
      rule: NOT_SERVED,
      path: ["apiVersion"],
      message: `uses ${HELM}/v2beta2, which Flux 2.0.1 does not serve`,
      help: `It came with Flux 2.2. Use ${HELM}/v2beta1.`,
      detail: `${HELM}/v2beta2`,
      fluxSays: `no matches for kind "HelmRelease" in version "${HELM}/v2beta2"`,
    });
  });

  test("an API that only Flux 0.x served is an error even when the version is unknown", () => {
    expect(apiOf(null).servingProblem(objectOf("image.toolkit.fluxcd.io/v1alpha1", "ImagePolicy"))?.rule).toBe(
      NOT_SERVED,
    );
  });

  test("a kind needs its controller, and a Flux that has it", () => {
    const scan = objectOf("image.toolkit.fluxcd.io/v1beta2", "ImageRepository");
    const without = apiOf("2.6.4", { components: new Set(["source-controller"]) });
    expect(without.servingProblem(scan)?.message).toContain("image-reflector-controller is not installed");
    expect(without.servedVersions(scan.group, scan.kind)).toEqual([]);
    expect(apiOf("2.6.4").servingProblem(scan)).toBeUndefined();
    const artifact = objectOf("source.toolkit.fluxcd.io/v1", "ExternalArtifact");
    expect(apiOf("2.6.4").servingProblem(artifact)?.help).toContain("came with Flux 2.7");
  });

  test("a misspelt kind or group gets the right one, and other projects' kinds are left alone", () => {
    const helpFor = (flux, apiVersion, kind) => apiOf(flux).servingProblem(objectOf(apiVersion, kind))?.help;
    expect(helpFor("2.6", `${HELM}/v2`, "Helmrelease")).toBe("Did you mean kind HelmRelease?");
    expect(helpFor("2.6", `${HELM}/v2`, "HelmRepository")).toBe("Use source.toolkit.fluxcd.io/v1.");
    expect(helpFor("2.10", `${HELM}/v1`, "Rollback")).toBeUndefined();
    expect(helpFor("2.6", "infra.contrib.fluxcd.io/v1alpha2", "Terraform")).toBeUndefined();
    expect(helpFor("2.6", "helm.fluxcd.io/v1", "HelmRelease")).toBeUndefined();
  });

  test("the repository's CRD beats the tables unless the version is explicit", () => {
    const crds = [crdOf(HELM, "HelmRelease", { v2: FREE })];
    expect(apiOf("2.2.3", { crds }).servingProblem(helmRelease())).toBeUndefined();
    expect(apiOf("2.2.3", { crds }).servingProblem(helmRelease({}, "v2beta2"))?.rule).toBe(NOT_SERVED);
    expect(apiOf("2.2.3", { crds, fluxIsExplicit: true }).servingProblem(helmRelease())?.rule).toBe(NOT_SERVED);
  });
});

test.each([
  ["1.24.17-eks-8cb36c9", "batch/v1", "CronJob", undefined],
  ["1.24", "autoscaling/v1", "HorizontalPodAutoscaler", undefined],
  ["1.24", "batch/v1beta1", "CronJob", DEPRECATED],
  ["1.25", "batch/v1beta1", "CronJob", NOT_SERVED],
  ["1.22", "autoscaling/v2", "HorizontalPodAutoscaler", NOT_SERVED],
  ["1.40", "networking.k8s.io/v1beta1", "ServiceCIDR", DEPRECATED],
  ["1.30", "apps/v2", "Deployment", NOT_SERVED],
  ["1.30", "v1", "Deployment", NOT_SERVED],
  ["1.30", "v1", "Configmap", NOT_SERVED],
  ["1.30", "v1", "ConfigMapList", undefined],
  ["1.30", "v1", "List", undefined],
  ["1.30", "v1", "Route", undefined],
  ["1.30", "serving.knative.dev/v1", "Service", undefined],
  ["1.50", "apps/v2", "Deployment", undefined],
  ["1.30", "rbac.authorization.k8s.io/v1", "Rolebinding", NOT_SERVED],
  ["1.30", "network.k8s.io/v1", "Ingress", NOT_SERVED],
  ["1.30", "networking.x-k8s.io/v1", "Ingress", undefined],
  [undefined, "batch/v1beta1", "CronJob", NOT_SERVED],
  [undefined, "apps/v1", "Deploymnet", NOT_SERVED],
  [undefined, "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", undefined],
])("Kubernetes %s and %s %s: %s", (kube, apiVersion, kind, rule) => {
  expect(apiOf("2.6", { kube }).servingProblem(objectOf(apiVersion, kind))?.rule).toBe(rule);
});

test("a removed built-in API names its successor, or says that it has none", () => {
  const helpFor = (apiVersion, kind) => apiOf(null, { kube: "1.32" }).servingProblem(objectOf(apiVersion, kind))?.help;
  expect(helpFor("policy/v1beta1", "PodDisruptionBudget")).toBe("Kubernetes 1.25 removed it. Use policy/v1.");
  expect(helpFor("extensions/v1beta1", "Ingress")).toContain("Use networking.k8s.io/v1.");
  expect(helpFor("policy/v1beta1", "PodSecurityPolicy")).toContain("no PodSecurityPolicy in any version");
});

describe("fields that the storage version lacks", () => {
  const postRenderers = [{ kustomize: { images: [{ name: "a" }], patchesStrategicMerge: [{ kind: "A" }] } }];
  const old = helmRelease({ chart: { spec: { ...CHART.spec, valuesFile: "a.yaml" } }, postRenderers }, "v2beta2");

  test("are reported and left out of the stored object", async () => {
    expect(await summaryOf(apiOf("2.6"), old)).toEqual([
      "api-deprecated apiVersion",
      "field-dropped spec.chart.spec.valuesFile",
      "field-dropped spec.postRenderers.0.kustomize.patchesStrategicMerge",
    ]);
    const kept = helmRelease({ postRenderers: [{ kustomize: { images: [{ name: "a" }] } }] }, "v2beta2");
    expect(apiOf("2.6").stored(old)).toEqual(kept.body);
    expect((await problemsOf(apiOf("2.6"), old))[1].help).toContain("valuesFiles");
  });

  test("stay while the version that has them is the one stored", () => {
    expect(apiOf("2.2").stored(old)).toBe(old.body);
  });

  test("are not lost when a webhook converts", async () => {
    const withField = (name) => ({ type: "object", properties: { [name]: { type: "string" } } });
    const versions = { v1beta1: withField("old"), v1: withField("new") };
    const queue = objectOf("example.com/v1beta1", "Queue", { old: "a" });
    const apiWith = (more) => apiOf(null, { crds: [crdOf("example.com", "Queue", versions, more)] });
    expect(await summaryOf(apiWith({}), queue)).toEqual(["field-dropped spec.old"]);
    expect(await summaryOf(apiWith({ conversion: { strategy: "Webhook" } }), queue)).toEqual([]);
  });
});

test("scopes come from the tables and from CRDs", () => {
  const api = apiOf(null, { crds: [crdOf("example.com", "Issuer", { v1: FREE }, { scope: "Cluster" })] });
  expect(api.scopeOf("example.com", "Issuer")).toBe("cluster");
  expect(api.scopeOf("example.com", "Other")).toBeUndefined();
  expect(api.scopeOf("", "Namespace")).toBe("cluster");
  expect(scopeOfKnownKind(HELM, "HelmRelease")).toBe("namespaced");
  expect(scopeOfKnownKind("fluxcd.controlplane.io", "ResourceSet")).toBe("namespaced");
});

test("a patch target's kind is an anchored pattern", () => {
  const patterns = ["Deployment", "(Job|Queue)", "PodSecurity.*", "Deploy", "HelmRelease", "("];
  expect(patterns.map(isBuiltInKind)).toEqual([true, true, true, false, false, false]);
});

test("lists the API versions that charts can ask about", () => {
  const api = apiOf("2.8", {
    components: new Set(["helm-controller"]),
    crds: [crdOf("example.com", "Queue", { v1: FREE })],
  });
  expect(api.crdApiVersions).toEqual([
    "example.com/v1",
    "example.com/v1/Queue",
    `${HELM}/v2`,
    `${HELM}/v2/HelmRelease`,
  ]);
  expect(apiOf("2.6").servedVersions(HELM, "HelmRelease")).toEqual(["v2beta1", "v2beta2", "v2"]);
});

test("the fingerprint follows what is judged by, and not the order of CRDs", () => {
  const crd = (kind, spec = FREE) => crdOf("example.com", kind, { v1: spec });
  const of = (flux, ...crds) => apiOf(flux, { crds }).fingerprint;
  expect(of("2.6", crd("A"), crd("B"))).toBe(of("2.6", crd("B"), crd("A")));
  expect(of("2.6", crd("A"))).not.toBe(of("2.6", crd("A", { type: "object" })));
  expect(of("2.6")).not.toBe(of("2.7"));
});
