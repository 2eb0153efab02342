import { expect, test } from "vitest";
import { declareAll } from "../../src/build/fleet.js";
import { assignments } from "../../src/build/origins/assignments.js";
import { withWorkspace } from "../../src/build/workspace.js";
import { bootstrap, kustomization, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const FILES = {
  ...bootstrap("production"),
  "clusters/production/apps.yaml": yaml(kustomization("apps", "./apps")),
  "apps/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  paused: true
  template:
    spec:
      containers:
        - name: web
          image: web:1
`,
  "apps/kustomization.yaml": `resources: [web.yaml]
images:
  - { name: web, newTag: "2" }
configMapGenerator:
  - name: settings
    options: { disableNameSuffixHash: true }
    literals: [level=info]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec: { replicas: 2 }
  - target: { kind: Deployment }
    patch: |
      - { op: replace, path: /spec/replicas, value: 3 }
      - { op: remove, path: /spec/paused }
`,
};

test("lists every assignment to a field, last applied first", async () => {
  const [{ index }] = await withWorkspace({ repo: createRepository(FILES).root, offline: true }, declareAll);
  const of = (kind, ...path) =>
    assignments({ object: index.ofKind(kind)[0], path }).map(
      ({ by, origin, value }) => `${by} ${origin.file.repoPath}:${origin.field.key.line} ${value}`,
    );
  expect(of("Deployment", "spec", "replicas")).toEqual([
    "patch apps/kustomization.yaml:16 3",
    "patch apps/kustomization.yaml:13 2",
    "manifest apps/web.yaml:6 1",
  ]);
  expect(of("Deployment", "spec", "paused")).toEqual([
    "patch apps/kustomization.yaml:17 undefined",
    "manifest apps/web.yaml:7 true",
  ]);
  expect(of("Deployment", "spec", "template", "spec", "containers", 0, "image")).toEqual([
    "transformer apps/kustomization.yaml:3 web:2",
    "manifest apps/web.yaml:12 web:1",
  ]);
  expect(of("ConfigMap", "data", "level")).toEqual(["generator apps/kustomization.yaml:7 info"]);
  expect(of("Deployment", "spec", "minReadySeconds")).toEqual([]);
});
