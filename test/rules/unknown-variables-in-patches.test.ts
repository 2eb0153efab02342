// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's placeholders
import { expect, test } from "vitest";
import { configMap, kustomization, yaml } from "../support/fleet.js";
import { alarmsOf, review, unit } from "./scenes.js";

const TARGET = { kind: "ConfigMap", name: "a" };
const merge = (name: string, rest: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: default\n${rest}`;
const SOUND = { patch: merge("a", "data:\n  host: shop.${DOMAIN}\n") };

/** The report on adding a patch to a Kustomization whose parent takes variables from a Secret that is not in Git. */
function reviewPatch(patch) {
  const shop = (patches) => ({ "parent/shop.yaml": yaml(kustomization("shop", "./shop", { patches })) });
  const files = {
    ...unit("parent", [], { postBuild: { substituteFrom: [{ kind: "Secret", name: "settings" }] } }),
    ...shop([SOUND]),
    "shop/a.yaml": yaml(configMap("default/a", { key: "value" })),
  };
  return review(files, shop([SOUND, patch]));
}

test.each([
  ["misindented", { patch: merge("a", "data:\n    b: c\n  d: e\n") }],
  ["misindented around a variable", { patch: merge("a", "data:\n    b: ${B}\n  d: e\n") }],
  ["for no object", { patch: merge("b", "data:\n  b: ${B}\n") }],
  ["for a missing path", { target: TARGET, patch: "- op: replace\n  path: /spec/b\n  value: ${B}\n" }],
])("a patch that is %s fails whatever the variables are", async (_, patch) => {
  expect(alarmsOf(await reviewPatch(patch))).toEqual(["error build-failed"]);
});

test.each([
  ["its object's name", { patch: merge("${NAME}", "data:\n  b: c\n") }],
  ["its path", { target: TARGET, patch: "- op: remove\n  path: /data/${KEY}\n" }],
  ["a test", { target: TARGET, patch: "- op: test\n  path: /data/key\n  value: ${VALUE}\n" }],
  ["a flow map", { target: TARGET, patch: "- {op: add, path: /data/b, value: ${B}}\n" }],
  ["a whole map", { patch: merge("a", "data: ${DATA}\n") }],
  ["its whole text", { patch: "${PATCH}" }],
])("a patch with a variable for %s is not judged", async (_, patch) => {
  const report = await reviewPatch(patch);
  expect(alarmsOf(report)).toEqual([]);
  expect(report.skipped.map(({ reason }) => reason)).toContain("it does not build without variables from outside Git");
});

test("a malformed patch is not blamed on a remote base that was not fetched", async () => {
  const listing = "resources: [objects.yaml, 'https://git.example.com/a/b//c?ref=v1']\n";
  const report = await review(
    { ...unit("shop", []), "shop/kustomization.yaml": listing },
    { "shop/kustomization.yaml": `${listing}patches:\n  - patch: 'data: {}'\n` },
  );
  expect(alarmsOf(report)).toEqual(["error build-failed"]);
});
