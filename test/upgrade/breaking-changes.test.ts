import { expect, test } from "vitest";
import { withHeadClusters } from "../../src/app/commands/head-clusters.js";
import { version } from "../../src/lib/version.js";
import { behaviourChanges } from "../../src/plan/upgrade/breaking-changes.js";
import { directionOf, routeOf } from "../../src/plan/upgrade/route.js";
import { configMap, fleet, object, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const inCluster = (files, work) =>
  withHeadClusters({ repo: createRepository(files).root, offline: true }, async (workspace, [declared]) =>
    work(declared, workspace),
  );

const changesOf = (files, from, to) =>
  inCluster(files, async (cluster) =>
    (await behaviourChanges(cluster, version(from), version(to))).map(({ change }) => change).join("\n"),
  );

const postRenderers = [{ kustomize: { images: [{ name: "a", newTag: "b" }] } }];
const HOOK = {
  "charts/web/templates/hook.yaml": yaml(configMap("hook", {}, { annotations: { "helm.sh/hook": "pre-install" } })),
};
const targeting = (values) => ({
  ...fleet({
    release: { values, valuesFrom: [{ kind: "ConfigMap", name: "tag", valuesKey: "tag", targetPath: "image.tag" }] },
  }),
  "apps/tag.yaml": yaml(configMap("apps/tag", { tag: "b" })),
});
const images = (override) => ({
  ...fleet({ apps: { images: [{ name: "web", ...override }] } }),
  "apps/kustomization.yaml": yaml({ resources: ["web.yaml"], images: [{ name: "web", newTag: "one" }] }),
});
const registry = (url) => ({
  ...fleet(),
  "apps/oci.yaml": yaml(
    object("source.toolkit.fluxcd.io/v1", "OCIRepository", "apps/oci", { spec: { provider: "azure", url } }),
  ),
});
const usingVariable = (text) => ({
  ...fleet({ apps: { postBuild: { substituteFrom: [{ kind: "Secret", name: "outside" }] } } }),
  "apps/settings.yaml": yaml(configMap("apps/settings", { text })),
});

test.each([
  ["postRenderers is ignored", "2.1", "2.2", fleet({ release: { postRenderers } }), fleet()],
  ["targetPath can beat", "2.3", "2.4", targeting({ image: { tag: "a" } }), targeting({ image: { name: "a" } })],
  ["does not fit", "2.5", "2.6", registry("oci://registry.example.com/a"), registry("oci://shop.azurecr.io/a")],
  ["kstatus", "2.7", "2.8", fleet(), fleet({ release: { upgrade: { disableWait: true } } })],
  [
    "a null in the chart's defaults",
    "2.8.7",
    "2.8.8",
    { ...fleet(), "charts/web/values.yaml": "tag: null\n" },
    fleet(),
  ],
  [
    "hooks too",
    "2.8",
    "2.9",
    { ...fleet({ release: { postRenderers } }), ...HOOK },
    fleet({ release: { postRenderers } }),
  ],
  ["not set fails the build", "2.8", "2.9", usingVariable("${A}"), usingVariable("${A:=a}")],
  ["images entry is merged", "2.9.2", "2.9.3", images({ newName: "mirror/web" }), images({ newTag: "two" })],
])("'%s' is reported from %s to %s, and only where it applies", async (words, from, to, exposed, safe) => {
  expect(await changesOf(exposed, from, to)).toContain(words);
  expect(await changesOf(safe, from, to)).not.toContain(words);
});

test("a change that is taken back on the way is left out, and a downgrade undoes changes", async () => {
  expect(await changesOf(fleet({ release: { postRenderers } }), "2.1", "2.3")).not.toContain("postRenderers");
  expect(await changesOf(fleet(), "2.8", "2.7")).toContain("this is reverted: Helm 4");
});

test("each hop of a route keeps the stored versions served", async () => {
  const routes = (cluster) =>
    ["2.0", "2.2", "2.6"].map((from) =>
      routeOf(cluster, version(from), version("2.9"))
        .map(({ text }) => text)
        .join(),
    );
  expect(await inCluster(fleet(), routes)).toEqual(["2.6,2.9", "2.7,2.9", "2.9"]);
  const images = { "apps/images.yaml": yaml(object("image.toolkit.fluxcd.io/v1beta2", "ImageRepository", "apps/web")) };
  expect((await inCluster({ ...fleet(), ...images }, routes))[2]).toBe("2.8,2.9");
});

test.each([
  ["2.6.1", "2.6", "upgrade"],
  ["2.6.4", "2.6", "same"],
  ["2.6", "2.6.2", "same"],
  ["2.6.4", "2.6.2", "downgrade"],
  ["2.9", "2.10", "upgrade"],
])("%s to %s is: %s", (from, to, direction) => {
  expect(directionOf(version(from), version(to))).toBe(direction);
});
