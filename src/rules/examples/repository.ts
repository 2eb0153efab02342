import { append, type ExampleEdit, type Files, remove, replace } from "./edits.js";

export const EXAMPLE_URL = "https://git.example.com/shop/fleet.git";

export const COMPONENTS = "clusters/production/flux-system/gotk-components.yaml";
export const SYNC = "clusters/production/flux-system/gotk-sync.yaml";
export const APPS = "clusters/production/apps.yaml";
export const ROOT_SETTINGS = "clusters/production/settings.yaml";
export const LIST = "apps/kustomization.yaml";
export const RELEASE = "apps/web.yaml";
export const CLAIM = "apps/uploads.yaml";
export const CHART = "charts/web/Chart.yaml";
const VALUES = "charts/web/values.yaml";
export const TEMPLATE = "charts/web/templates/config.yaml";

function kustomization(name: string, path: string): string {
  return `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: ${name}, namespace: flux-system }
spec:
  interval: 10m
  path: ${path}
  prune: true
  sourceRef: { kind: GitRepository, name: flux-system }
`;
}

/** What every example starts from: one cluster, one Kustomization, one release of a chart in Git, and one claim. */
export const EXAMPLE_REPOSITORY: Files = {
  [COMPONENTS]: `# Flux Version: v2.6.4
apiVersion: v1
kind: Namespace
metadata: { name: flux-system }
`,
  [SYNC]: `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: { name: flux-system, namespace: flux-system }
spec:
  interval: 1m
  url: ${EXAMPLE_URL}
  ref: { branch: main }
---
${kustomization("flux-system", "./clusters/production")}`,
  [APPS]: kustomization("apps", "./apps"),
  [LIST]: `namespace: apps
resources:
  - web.yaml
  - uploads.yaml
`,
  [RELEASE]: `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
`,
  [CLAIM]: `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 5Gi } }
`,
  [CHART]: `apiVersion: v2
name: web
version: 1.0.0
`,
  [VALUES]: "tag: one\n",
  [TEMPLATE]: `apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  image: web:{{ .Values.tag }}
`,
};

// Edits that several examples share.

export const bumpChart = replace(CHART, "version: 1.0.0", "version: 1.0.1");
export const editDefault = replace(VALUES, "tag: one", "tag: two");
export const setInlineTag = append(RELEASE, "  values: { tag: two }");
export const dropClaim = [replace(LIST, "  - uploads.yaml"), remove(CLAIM)];
export const stopPruning = replace(APPS, "  prune: true", "  prune: false");
export const addTuning = append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'));
export const setBuild = append(APPS, '  postBuild: { substitute: { BUILD: "007" } }');
export const setTag = (text: string): ExampleEdit => append(RELEASE, "  values:", `    tag: ${text}`);
export const addSettings = (file: string, mode: string): ExampleEdit =>
  append(file, ...configMap("name: settings, namespace: apps", `mode: ${mode}`));
export const readValuesFrom = (fields: string): ExampleEdit =>
  replace(RELEASE, "spec:", "spec:", `  valuesFrom: [{ kind: ConfigMap, ${fields} }]`);

export function annotate(file: string, ...annotations: string[]): ExampleEdit {
  return replace(file, "metadata:", "metadata:", "  annotations:", ...annotations.map((each) => `    ${each}`));
}

export function useApiVersion(version: string): ExampleEdit {
  return replace(RELEASE, "apiVersion: helm.toolkit.fluxcd.io/v2", `apiVersion: helm.toolkit.fluxcd.io/${version}`);
}

/** Lines for a ConfigMap, as a further document of a file. */
export function configMap(metadata: string, data: string): string[] {
  return ["---", "apiVersion: v1", "kind: ConfigMap", `metadata: { ${metadata} }`, `data: { ${data} }`];
}
