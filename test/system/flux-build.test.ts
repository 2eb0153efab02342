import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { build } from "../../src/app/commands/build/build.js";
import { formatBuiltObjects } from "../../src/report/terminal/build.js";
import { bootstrap, configMap, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

const container = {
  name: "web",
  image: "registry.example.com/web:1",
  env: [{ name: "ZONE", value: "zone-${ZONE:=none}" }],
};
const selector = { matchLabels: { app: "web" } };
const template = { metadata: { labels: { app: "web" } }, spec: { containers: [container] } };
const MANIFESTS = yaml(
  object("apps/v1", "Deployment", "shop/web", { spec: { replicas: 1, selector, template } }),
  object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", { rules: [] }),
  configMap("shop/settings", {
    count: "${COUNT}",
    escaped: "$${ZONE}",
    upper: "x${ZONE^^}",
    script: "echo $HOME\n${ZONE}\n",
  }),
  configMap(
    "shop/verbatim",
    { text: "${ZONE}" },
    { annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } },
  ),
);

const FILES = {
  "scanned/nested/all.yaml": MANIFESTS,
  "listed/all.yaml": MANIFESTS,
  "listed/kustomization.yaml": yaml({
    namespace: "inner",
    namePrefix: "in-",
    resources: ["all.yaml"],
    images: [{ name: "registry.example.com/web", newTag: "2" }],
    configMapGenerator: [{ name: "generated", literals: ["zone=${ZONE}"] }],
  }),
  "extra/kustomization.yaml": yaml({
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    resources: ["account.yaml"],
    patches: [{ target: { kind: "Deployment" }, patch: "- op: add\n  path: /spec/paused\n  value: true\n" }],
  }),
  "extra/account.yaml": yaml(object("v1", "ServiceAccount", "shop/web")),
};

const FEATURES = {
  patches: {
    patches: [
      { target: { kind: "Deployment", name: "web" }, patch: "- op: replace\n  path: /spec/replicas\n  value: 3\n" },
      { patch: yaml(configMap("shop/settings", { added: "yes" })) },
    ],
  },
  components: { components: ["../extra"] },
  images: { images: [{ name: "registry.example.com/web", newName: "mirror.example.com/web" }] },
  prefixes: { namePrefix: "out-", nameSuffix: "-blue" },
  namespace: { targetNamespace: "target" },
  metadata: { commonMetadata: { labels: { team: "shop" }, annotations: { note: "${ZONE}" } } },
  substitution: { postBuild: { substitute: { ZONE: "eu", COUNT: "12" } } },
};
const SPECS = { none: {}, ...FEATURES, all: Object.assign({}, ...Object.values(FEATURES)) };

function objectsIn(text) {
  const objects = parseAllDocuments(text, { version: "1.1" }).flatMap((document) => document.toJS() ?? []);
  return Object.fromEntries(objects.map((each) => [`${each.kind} ${each.metadata.name}`, each]));
}

test.each(["scanned", "listed"].flatMap((directory) => Object.keys(SPECS).map((feature) => [directory, feature])))(
  "build agrees with flux build for a %s directory with %s",
  async (directory, feature) => {
    const fluxVersion = (await execa("flux", ["--version"])).stdout.split(" ").at(-1);
    const manifest = "clusters/production/shop.yaml";
    const { root } = createRepository({
      ...bootstrap("production", fluxVersion),
      ...FILES,
      [manifest]: yaml(kustomization("shop", `./${directory}`, SPECS[feature])),
    });
    // flux build writes into its path.
    const copy = scratchDirectory();
    fs.cpSync(root, copy, { recursive: true });
    const flags = [
      "--path",
      path.join(copy, directory),
      "--kustomization-file",
      path.join(copy, manifest),
      "--dry-run",
    ];
    const expected = objectsIn((await execa("flux", ["build", "kustomization", "shop", ...flags])).stdout);
    expect(Object.keys(expected).length).toBeGreaterThanOrEqual(4);
    expect(objectsIn(formatBuiltObjects(await build({ repo: root, offline: true, name: "shop" })))).toEqual(expected);
  },
);
