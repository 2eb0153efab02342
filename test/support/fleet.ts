import { stringify } from "yaml";

export type Files = Record<string, string | Buffer | null>;

export const ORIGIN = "https://git.example.com/shop/fleet.git";
export const OWN_SOURCE = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };

export function yaml(...documents) {
  return documents.map((document) => stringify(document, { lineWidth: 0, aliasDuplicateObjects: false })).join("---\n");
}

/** `id` is `name` or `namespace/name`. */
export function object(apiVersion, kind, id, { metadata, ...rest } = {}) {
  const [name, namespace] = id.split("/").reverse();
  return { apiVersion, kind, metadata: { name, namespace, ...metadata }, ...rest };
}

export const configMap = (id, data, metadata?) => object("v1", "ConfigMap", id, { metadata, data });
export const secret = (id, stringData) => object("v1", "Secret", id, { stringData });

/** A valid Deployment. `container` goes into its one container, and `pod` into the spec of its pods. */
export function deployment(id, container = {}, pod = {}, labels = { app: "web" }) {
  const containers = [{ name: "web", image: "registry.example.com/web:1", ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  return object("apps/v1", "Deployment", id, { spec: { selector: { matchLabels: labels }, template } });
}

/** A valid CRD in the group example.com. `schema` is that of its one version. */
export function crd(kind, { names = {}, schema = {} } = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true, ...schema };
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }];
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `${plural}.example.com`, {
    spec: { group: "example.com", scope: "Namespaced", names: { kind, plural, ...names }, versions },
  });
}

export function gitRepository(name, spec = {}) {
  const defaults = { interval: "1m", url: ORIGIN, ref: { branch: "main" } };
  return object("source.toolkit.fluxcd.io/v1", "GitRepository", `flux-system/${name}`, {
    spec: { ...defaults, ...spec },
  });
}

export function kustomization(name, path, spec = {}) {
  const defaults = { interval: "10m", path, prune: true, sourceRef: { kind: "GitRepository", name: "flux-system" } };
  return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `flux-system/${name}`, {
    spec: { ...defaults, ...spec },
  });
}

/** A release of charts/web. `chart` goes into `spec.chart.spec`, and the rest into `spec`. */
export function helmRelease(id, { chart = {}, apiVersion = "v2", metadata = undefined, ...spec } = {}) {
  const template =
    "chartRef" in spec ? {} : { chart: { spec: { chart: "./charts/web", sourceRef: OWN_SOURCE, ...chart } } };
  return object(`helm.toolkit.fluxcd.io/${apiVersion}`, "HelmRelease", id, {
    metadata,
    spec: { interval: "10m", ...template, ...spec },
  });
}

/** What `flux bootstrap` writes for a cluster, cut down to the version header and the sync objects. */
export function bootstrap(name, flux = "2.6.4"): Files {
  const directory = `clusters/${name}/flux-system`;
  return {
    [`${directory}/gotk-components.yaml`]: `# Flux Version: v${flux}\n${yaml(object("v1", "Namespace", "flux-system"))}`,
    [`${directory}/gotk-sync.yaml`]: yaml(
      gitRepository("flux-system"),
      kustomization("flux-system", `./clusters/${name}`),
    ),
  };
}

export const CHART: Files = {
  "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
  "charts/web/values.yaml": "replicas: 1\ntag: one\n",
  "charts/web/templates/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: registry.example.com/web:{{ .Values.tag }}
`,
};

/** The cluster `production`, whose Kustomization `apps` scans apps/ and so applies the release apps/web of charts/web. */
export function fleet({ flux = "2.6.4", release = {}, apps = {} } = {}): Files {
  return {
    ...bootstrap("production", flux),
    "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps", apps)),
    "apps/namespace.yaml": yaml(object("v1", "Namespace", "apps")),
    "apps/web.yaml": yaml(helmRelease("apps/web", release)),
    ...CHART,
  };
}
