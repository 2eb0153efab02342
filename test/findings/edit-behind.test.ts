import { expect, test } from "vitest";
import { claim, review, unit } from "../rules/scenes.js";
import { configMap, deployment, kustomization, object, secret, yaml } from "../support/fleet.js";

const [LIST, MANIFEST] = ["shop/kustomization.yaml", "clusters/production/shop.yaml"];
const listing = (text, objects = [], spec = {}) => ({
  ...unit("shop", objects, spec),
  [LIST]: `resources:\n  - objects.yaml\n${text}`,
});
const withSpec = (spec) => ({ [MANIFEST]: yaml(kustomization("shop", "./shop", spec)) });
const variables = (substitute) => ({ postBuild: { substitute } });
const job = (image) =>
  object("batch/v1", "Job", "shop/seed", {
    spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "seed", image }] } } },
  });
const web = deployment("shop/web");
const encrypted = object("v1", "Secret", "shop/login", { sops: { mac: "ENC[AES256_GCM,data:YmFy]" } });
const CLAIMS = {
  "shop/data/kustomization.yaml": "resources: [claims.yaml]\n",
  "shop/data/claims.yaml": yaml(claim("shop/uploads"), claim("shop/cache")),
};

// In each case the object at fault is in a file that the change leaves alone. A `-` marks a line of the base.
test.each([
  ["data-loss", "-- data", { ...listing("  - data\n"), ...CLAIMS }, listing("")],
  ["data-loss", "data/", { ...unit("shop", []), ...CLAIMS }, { ".sourceignore": "*.md\ndata/\n" }],
  [
    "data-loss",
    "namePrefix: eu-",
    listing("", [claim("shop/uploads")]),
    { [LIST]: "resources:\n  - objects.yaml\nnamePrefix: eu-\n" },
  ],
  ["data-loss", "resources:", { ...unit("shop", []), ...CLAIMS }, listing("")],
  ["data-loss", "targetNamespace: eu", unit("shop", [claim("shop/uploads")]), withSpec({ targetNamespace: "eu" })],
  ["data-loss", "-name: shop", unit("shop", [claim("shop/uploads")]), { [MANIFEST]: null }],
  ["immutable-field", "commonLabels: {a: b}", listing("", [web]), listing("commonLabels: {a: b}\n", [web])],
  [
    "immutable-field",
    "- ../labels",
    { ...unit("shop", [web]), "labels/kustomization.yaml": "kind: Component\ncommonLabels: {a: b}\n" },
    withSpec({ components: ["../labels"] }),
  ],
  ["immutable-field", "images:", unit("shop", [job("seed:1")]), withSpec({ images: [{ name: "seed", newTag: "v2" }] })],
  [
    "immutable-field",
    "TAG: two",
    unit("shop", [job("seed:${TAG}")], variables({ TAG: "one" })),
    withSpec(variables({ TAG: "two" })),
  ],
  [
    "namespace-missing",
    "-namespace: shop",
    listing("namespace: shop\n", [configMap("a", {})]),
    listing("", [configMap("a", {})]),
  ],
  ["sops-not-decrypted", "-decryption:", unit("shop", [encrypted], { decryption: { provider: "sops" } }), withSpec({})],
  [
    "variable-undefined",
    "-ZONE: eu",
    unit("shop", [configMap("shop/a", { zone: "in-${ZONE}" })], variables({ TAG: "one", ZONE: "eu" })),
    withSpec(variables({ TAG: "two" })),
  ],
  [
    "build-failed",
    "HOST: '*.example.com'",
    unit("shop", [configMap("shop/a", { a: "${TAG}", b: "${HOST}" })], variables({ TAG: "one", HOST: "example.com" })),
    { [MANIFEST]: withSpec(variables({ TAG: "one", HOST: "X" }))[MANIFEST].replace("X", "'*.example.com'") },
  ],
  [
    "build-failed",
    "*.md",
    { ...unit("shop", []), "shop/.sops.yaml": "creation_rules: []\n" },
    { ".sourceignore": "*.md\n" },
  ],
])("%s leads with the edit `%s`", async (rule, edit, files, change) => {
  const alarms = (await review(files, change)).findings.filter(({ severity }) => severity !== "notice");
  const shown = alarms.map(({ rule, locations: [first] }) => [rule, `${first.side ? "-" : ""}${first.snippet.trim()}`]);
  expect(shown).toEqual([[rule, edit]]);
  expect(alarms[0].locations.length).toBeGreaterThan(1);
});

test("no edit is blamed for a failed build that has several", async () => {
  const files = { ...listing("  - data\n"), ...CLAIMS };
  const report = await review(files, {
    "shop/data/claims.yaml": null,
    "shop/objects.yaml": yaml(configMap("shop/a", {})),
  });
  expect(report.findings).toMatchObject([
    { rule: "build-failed", locations: [{ file: "shop/data/kustomization.yaml" }] },
  ]);
});

test("an edited patch is not quoted for a failed build, as it may be for a Secret", async () => {
  const files = listing("patches: [{ path: patch.yaml, target: { name: login } }]\n", [
    secret("shop/login", { a: "b" }),
  ]);
  const patch = "- op: add\n  value: VALUE\n  path: /stringData\n";
  const report = await review(
    { ...files, "shop/patch.yaml": patch.replace("VALUE", "{ a: one }") },
    { "shop/patch.yaml": `${patch.replace("VALUE", "{ a: hunter2 }")}- { op: remove, path: /none }\n` },
  );
  expect(report.findings).toMatchObject([{ rule: "build-failed" }]);
  expect(JSON.stringify(report.findings)).not.toContain("hunter2");
});
