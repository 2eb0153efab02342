import fs from "node:fs";
import path from "node:path";

const SOURCE = "{ kind: GitRepository, name: flux-system, namespace: flux-system }";

const kustomization = (name, directory) => `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: ${name}
  namespace: flux-system
spec:
  interval: 10m
  path: ./${directory}
  prune: true
  sourceRef: ${SOURCE}
`;

const BOOTSTRAP = {
  "clusters/main/flux-system/gotk-components.yaml":
    "# Flux Version: v2.8.8\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: flux-system\n",
  "clusters/main/flux-system/gotk-sync.yaml": `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: flux-system
  namespace: flux-system
spec:
  interval: 1m
  url: https://git.example.com/shop/fleet
  ref:
    branch: main
---
${kustomization("flux-system", "clusters/main")}`,
};

// Every file names its release, so that no two share a build, a render or a blob.
const filesOf = (name) => ({
  [`clusters/main/${name}.yaml`]: kustomization(name, `apps/${name}`),
  [`apps/${name}/kustomization.yaml`]: `namespace: ${name}\nresources:\n  - namespace.yaml\n  - release.yaml\n`,
  [`apps/${name}/namespace.yaml`]: `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`,
  [`apps/${name}/release.yaml`]: `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ${name}
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/${name}
      sourceRef: ${SOURCE}
  values:
    replicas: 2
`,
  [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  [`charts/${name}/values.yaml`]: `replicas: 1\nimage: registry.example.com/${name}:1\n`,
  [`charts/${name}/templates/deployment.yaml`]: `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: ${name} }
  template:
    metadata:
      labels: { app: ${name} }
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}
`,
});

/** Writes one cluster whose releases each have their own Kustomization and chart. */
export function writeFleet(root, releases) {
  const all = [BOOTSTRAP, ...Array.from({ length: releases }, (_, index) => filesOf(`app-${index}`))];
  for (const [name, text] of all.flatMap(Object.entries)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
}

/** One file of objects for that cluster, each with a field that does not exist. */
export function writeMistakes(root, count) {
  const mistaken = (_, index) => `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts-${index}
  namespace: flux-system
spec:
  url: https://charts.example.com/${index}
  intervall: 10m
`;
  fs.writeFileSync(
    path.join(root, "clusters/main/mistakes.yaml"),
    Array.from({ length: count }, mistaken).join("---\n"),
  );
}
