// The way from the base to the head: a Kustomization builds the new commit before its new spec arrives.
import { expect, test } from "vitest";
import { fixIn } from "../fix/fixing.js";
import { bootstrap, CHART, configMap, fleet, helmRelease, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, objectsOf, verdictsOf } from "../support/repository.js";
import { alarmsOf, claim, PROTECTED, review, unit } from "./scenes.js";

const specOf = (name, path, spec = {}) => ({
  [`clusters/production/${name}.yaml`]: yaml(kustomization(name, path, spec)),
});
const subjectsOf = ({ findings }) =>
  findings
    .filter(({ severity }) => severity !== "notice")
    .map(({ rule, subjects }) => `${rule} ${subjects}`)
    .sort();

/** Each entry is a Kustomization with one claim, whose files move while a README stays behind. */
function movedFolders(entries) {
  const [base, head] = [{}, {}];
  for (const [name, { spec = {}, next = spec, metadata = undefined, readme = true }] of Object.entries(entries)) {
    const objects = yaml(claim(`default/${name}`, metadata));
    Object.assign(base, specOf(name, `./${name}`, spec), { [`${name}/objects.yaml`]: objects });
    if (readme) base[`${name}/README.md`] = "Notes\n";
    Object.assign(head, specOf(name, `./new/${name}`, next));
    Object.assign(head, { [`${name}/objects.yaml`]: null, [`new/${name}/objects.yaml`]: objects });
  }
  return review(base, head);
}

test("files that move are pruned only if the old spec can build and prune first", async () => {
  const afterRoot = { dependsOn: [{ name: "flux-system" }] };
  const report = await movedFolders({
    plain: {},
    "stops-pruning-too-late": { next: { prune: false } },
    "waits-too-late": { next: afterRoot },
    "old-path-gone": { readme: false },
    "did-not-prune": { spec: { prune: false }, next: {} },
    protected: { metadata: PROTECTED },
    waits: { spec: afterRoot },
    "waits-indirectly": { spec: { dependsOn: [{ name: "waits" }] } },
    resumed: { spec: { suspend: true }, next: {} },
  });
  expect(subjectsOf(report)).toEqual(
    ["plain", "stops-pruning-too-late", "waits-too-late"].map(
      (name) => `objects-recreated Kustomization flux-system/${name}`,
    ),
  );
  expect(objectsOf(report)["PersistentVolumeClaim default/plain"]).toBe("update");
});

test("a setting that moves from the files into the spec", async () => {
  const list = (rest = "") => `resources: [objects.yaml]\n${rest}`;
  const files = (name, objects, rest) => ({
    [`${name}/objects.yaml`]: yaml(...objects),
    [`${name}/kustomization.yaml`]: list(rest),
  });
  const report = await review(
    {
      ...{ ...specOf("prefix", "./prefix"), ...files("prefix", [claim("default/data")], "namePrefix: a-\n") },
      ...{ ...specOf("part", "./part"), ...files("part", [configMap("default/part", {})], "components: [../extra]\n") },
      "extra/kustomization.yaml": `apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n${list()}`,
      "extra/objects.yaml": yaml(claim("default/extra")),
      // The next two fail with their old specs, and so prune nothing.
      ...{ ...specOf("space", "./space"), ...files("space", [claim("space")], "namespace: default\n") },
      ...{ ...specOf("named", "./named"), ...files("named", [claim("default/named")], "") },
    },
    {
      ...{ ...specOf("prefix", "./prefix", { namePrefix: "a-" }), "prefix/kustomization.yaml": list() },
      ...{ ...specOf("part", "./part", { components: ["../extra"] }), "part/kustomization.yaml": list() },
      ...{ ...specOf("space", "./space", { targetNamespace: "default" }), "space/kustomization.yaml": list() },
      ...specOf("named", "./named", { postBuild: { substitute: { NAME: "named" } } }),
      "named/objects.yaml": yaml(claim("default/${NAME}")),
    },
  );
  expect(subjectsOf(report)).toEqual([
    "objects-recreated Kustomization flux-system/part",
    "objects-recreated Kustomization flux-system/prefix",
  ]);
});

test("a variable that arrives late harms what the old spec applies", async () => {
  const substitute = (more = {}) => ({ postBuild: { substitute: { TEAM: "shop", ...more } } });
  const report = await review(
    {
      ...CHART,
      ...unit("web", [helmRelease("default/web", { releaseName: "shop" })], substitute()),
      ...unit("disk", [], substitute()),
      ...unit("parent", [kustomization("child", "./envs/live")], substitute()),
      "envs/live/claim.yaml": yaml(claim("default/live")),
      "envs/test/claim.yaml": yaml(claim("default/test")),
    },
    {
      ...unit("web", [helmRelease("default/web", { releaseName: "${NAME:=web}" })], substitute({ NAME: "shop" })),
      ...unit(
        "disk",
        [claim("default/new", {}, { storageClassName: "${CLASS:=slow}" })],
        substitute({ CLASS: "fast" }),
      ),
      ...unit("parent", [kustomization("child", "./envs/${ENV:=test}")], substitute({ ENV: "live" })),
    },
  );
  expect(subjectsOf(report)).toEqual([
    "immutable-field PersistentVolumeClaim default/new",
    "objects-recreated Kustomization flux-system/child",
    "release-reinstall HelmRelease default/web",
  ]);
  expect(verdictsOf(report)).toEqual({ "default/web": "reinstall" });
});

test("values that move into a patch drop a chart's claim, and a prefix that moves leaves copies behind", async () => {
  const release = (values) => helmRelease("default/web", { values });
  const patch = { target: { kind: "HelmRelease" }, patch: "- { op: add, path: /spec/values/disk, value: true }" };
  const list = "resources: [objects.yaml]\n";
  const report = await review(
    {
      ...CHART,
      "charts/web/templates/claim.yaml": `{{- if .Values.disk }}\n${yaml(claim("disk"))}{{- end }}\n`,
      ...unit("web", [release({ tag: "one", disk: true })]),
      ...{ ...unit("kept", [], { prune: false }), "kept/kustomization.yaml": `${list}namePrefix: a-\n` },
    },
    {
      ...unit("web", [release({ tag: "one" })], { patches: [patch] }),
      ...{ ...unit("kept", [], { prune: false, namePrefix: "a-" }), "kept/kustomization.yaml": list },
    },
  );
  expect(report.findings).toMatchObject([
    { rule: "data-loss", message: expect.stringMatching(/old patches, Helm deletes PersistentVolumeClaim/) },
    { rule: "object-orphaned", message: expect.stringContaining("creates ConfigMap default/kept-anchor") },
  ]);
});

test("a version that an overlay still sets after the move to chartRef is one finding, in the overlay", async () => {
  const patch = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "apps/web", {
    spec: { chart: { spec: { version: "1.0.0" } } },
  });
  const source = object("source.toolkit.fluxcd.io/v1", "OCIRepository", "apps/web", {
    spec: { interval: "10m", url: "oci://registry.example.com/web", ref: { tag: "1.0.0" } },
  });
  const report = await review(
    {
      ...fleet(),
      "apps/kustomization.yaml": "resources: [namespace.yaml, web.yaml]\npatches: [{ path: version.yaml }]\n",
      "apps/version.yaml": yaml(patch),
    },
    { "apps/web.yaml": yaml(source, helmRelease("apps/web", { chartRef: { kind: "OCIRepository", name: "web" } })) },
  );
  expect(alarmsOf(report)).toEqual(["error schema-invalid"]);
  expect(report.findings[0].locations).toContainEqual(expect.objectContaining({ file: "apps/version.yaml", line: 9 }));
});

test("fix writes the first merge, after which the change is safe", async () => {
  const moving = claim("default/moving");
  const base = {
    ...bootstrap("production"),
    ...unit("renamed", [claim("default/renamed")]),
    ...unit("moved", [claim("default/moved")]),
    ...unit("from", [moving]),
    ...unit("to", []),
    "moved/README.md": "Notes\n",
  };
  const change = {
    "clusters/production/renamed.yaml": yaml(kustomization("shop", "./renamed")),
    ...specOf("moved", "./there"),
    ...{ "moved/objects.yaml": null, "there/objects.yaml": base["moved/objects.yaml"] },
    ...unit("from", []),
    ...unit("to", [moving]),
  };
  const repository = createRepository(base).write(change);
  const { firstMerge, files, notFixed } = await fixIn(repository);
  expect([files, notFixed]).toEqual([[], []]);
  expect(firstMerge.fixes.map(({ summary }) => summary).sort()).toEqual([
    expect.stringMatching(/annotations.*prune.* of PersistentVolumeClaim default\/moving to disabled/),
    "set spec.prune of Kustomization flux-system/moved to false",
    "set spec.prune of Kustomization flux-system/renamed to false",
  ]);

  const merged = createRepository(base);
  merged.git("apply", firstMerge.file);
  expect(findingsOf(await merged.check())).toEqual([]);
  const second = createRepository(Object.fromEntries(Object.keys(base).map((file) => [file, merged.read(file)])));
  expect(alarmsOf(await second.write(change).check())).toEqual([]);
});
