import { parse } from "yaml";
import { ClusterApi } from "../../src/flux/api/cluster-api.js";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { version } from "../../src/lib/version.js";

export function objectOf(apiVersion, kind, spec?, metadata = {}) {
  const body = typeof spec === "string" ? parse(spec) : spec;
  return toKubeObject({
    apiVersion,
    kind,
    metadata: { name: "web", namespace: "apps", ...metadata },
    ...(body && { spec: body }),
  });
}

export const CHART = { spec: { chart: "web", sourceRef: { kind: "HelmRepository", name: "charts" } } };

export function helmRelease(spec = {}, apiVersion = "v2", metadata = {}) {
  const whole = JSON.parse(JSON.stringify({ interval: "5m", chart: CHART, ...spec }));
  return objectOf(`helm.toolkit.fluxcd.io/${apiVersion}`, "HelmRelease", whole, metadata);
}

/** `versions` maps a name to the schema of `spec`. The last one is stored. */
export function crdOf(group, kind, versions, more = {}) {
  const listed = Object.entries(versions).map(([name, spec], index, all) => ({
    name,
    served: true,
    storage: index === all.length - 1,
    schema: { openAPIV3Schema: { type: "object", properties: { spec } } },
  }));
  const spec = { group, scope: "Namespaced", names: { kind }, versions: listed, ...more };
  return objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec, {
    name: `${kind.toLowerCase()}s.${group}`,
  });
}

export function apiOf(flux, { kube, ...inputs } = {}) {
  return new ClusterApi({
    flux: flux && version(flux),
    kube: kube ? version(kube) : null,
    fluxIsExplicit: false,
    components: null,
    crds: [],
    ...inputs,
  });
}

export const problemsOf = (api, object) => api.problemsOf(object, (text) => /\$\{|^ENC\[/.test(text));

/** `schema-invalid spec.interval` for each problem. */
export async function summaryOf(api, object) {
  return (await problemsOf(api, object)).map(({ rule, path }) => `${rule} ${path.join(".")}`);
}
