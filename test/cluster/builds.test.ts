import { describe, expect, test } from "vitest";
import { configMap, fleet, gitRepository, kustomization, OWN_SOURCE, object, yaml } from "../support/fleet.js";
import { changedLines, createRepository, findingsOf, objectsOf, verdictsOf } from "../support/repository.js";

const shop = (spec = {}) => ({ "clusters/production/shop.yaml": yaml(kustomization("shop", "./shop", spec)) });
const settings = (data = { mode: "calm" }) => ({ "shop/settings.yaml": yaml(configMap("shop/settings", data)) });
/** What a new Kustomization with this spec and these files creates. */
const created = async (spec, files) =>
  (
    await createRepository(fleet())
      .write({ ...shop(spec), ...files })
      .check()
  ).objects.filter(({ kind }) => kind !== "Kustomization");

describe("the Flux spec is merged into the top-level file", () => {
  test("its prefix replaces the file's, and its patches see the names from before", async () => {
    const patches = [
      { target: { name: "settings" }, patch: yaml([{ op: "replace", path: "/data/mode", value: "busy" }]) },
    ];
    const [made] = await created(
      { namePrefix: "out-", targetNamespace: "moved", patches },
      { ...settings(), "shop/kustomization.yaml": "namePrefix: in-\nresources: [settings.yaml]\n" },
    );
    expect(made).toMatchObject({
      namespace: "moved",
      name: "out-settings",
      diff: expect.stringContaining("mode: busy"),
    });
  });

  test("that file is read leniently, and a nested one is not", async () => {
    const sloppy = "resources: [settings.yaml]\ncommonannotations: { since: 1.10 }\nunknown: key\n";
    expect((await created({}, { ...settings(), "shop/kustomization.yaml": sloppy }))[0].diff).toContain('since: "1.1"');
    const nested = {
      ...shop(),
      "shop/kustomization.yaml": "resources: [inner]\n",
      "shop/inner/kustomization.yaml": "resources: []\nunknown: key\n",
    };
    expect(findingsOf(await createRepository(fleet()).write(nested).check())).toEqual([
      "build-failed shop/inner/kustomization.yaml:2",
    ]);
  });

  test.each([
    ["2.9.2", "mirror/app:1"],
    ["2.9.3", "mirror/app:2"],
  ])("images on Flux %s", async (flux, image) => {
    const pod = object("v1", "Pod", "shop/app", { spec: { containers: [{ name: "app", image: "app:1" }] } });
    const files = {
      ...shop({ images: [{ name: "app", newName: "mirror/app" }] }),
      "shop/pod.yaml": yaml(pod),
      "shop/kustomization.yaml": 'resources: [pod.yaml]\nimages: [{ name: app, newTag: "2" }]\n',
    };
    expect(
      (await createRepository(fleet({ flux })).write(files).check()).objects.flatMap(({ images }) => images),
    ).toEqual([{ before: null, after: image }]);
  });

  test("a patch merges into the lists of a built-in kind, and replaces those of any other", async () => {
    const pair = (apiVersion, kind) =>
      [1, 2].map((n) =>
        object(apiVersion, kind, "shop/app", { spec: { containers: [{ name: `c${n}`, image: `app:${n}` }] } }),
      );
    const imagesAfter = async ([base, patch]) =>
      (await created({ patches: [{ patch: yaml(patch) }] }, { "shop/app.yaml": yaml(base) }))[0].images
        .map(({ after }) => after)
        .sort();
    expect(await imagesAfter(pair("v1", "Pod"))).toEqual(["app:1", "app:2"]);
    expect(await imagesAfter(pair("example.com/v1", "Bundle"))).toEqual(["app:2"]);
  });

  test("a path with no manifests builds to nothing, so all is pruned", async () => {
    const repository = createRepository({ ...fleet(), ...shop(), ...settings(), "shop/README.md": "x" });
    expect(objectsOf(await repository.write({ "shop/settings.yaml": null }).check())).toEqual({
      "ConfigMap shop/settings": "delete",
    });
  });
});

describe("substitution", () => {
  test("takes later sources over earlier, and inline values over all", async () => {
    const sources = {
      "clusters/production/variables.yaml": yaml(
        configMap("flux-system/first", { A: "1st", B: "1st", C: "1st" }),
        configMap("flux-system/second", { B: "2nd", C: "2nd" }),
      ),
    };
    const postBuild = {
      substitute: { C: "own" },
      substituteFrom: ["first", "second"].map((name) => ({ kind: "ConfigMap", name })),
    };
    const made = await created(
      { postBuild },
      { ...sources, ...settings({ mode: "${A} ${B} ${C} ${D:=default} $${E}" }) },
    );
    expect(made.find(({ name }) => name === "settings").diff).toContain("mode: 1st 2nd own default ${E}");
  });

  test("does not run without a variable", async () => {
    expect((await created({ postBuild: {} }, settings({ mode: "${A:=b}" })))[0].diff).toContain("mode: ${A:=b}");
  });

  test("finds variables that a sibling applies, and reaches the spec of a child", async () => {
    const files = {
      "clusters/production/zones.yaml": yaml(kustomization("zones", "./zones")),
      "zones/variables.yaml": yaml(configMap("flux-system/zone", { ZONE: "east" })),
      "shop/child.yaml": yaml(kustomization("child", "./sites/${ZONE}")),
      "sites/east/site.yaml": yaml(configMap("shop/east", {})),
    };
    expect(
      (await created({ postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "zone" }] } }, files)).map(
        ({ name }) => name,
      ),
    ).toEqual(["zone", "east"]);
  });

  test("shows an edit to a default, though the variable may be set outside Git", async () => {
    const repository = createRepository({
      ...fleet(),
      ...shop({ postBuild: { substituteFrom: [{ kind: "Secret", name: "by-hand" }] } }),
      ...settings({ size: "${SIZE:=5Gi}" }),
    });
    expect(changedLines((await repository.write(settings({ size: "${SIZE:=9Gi}" })).check()).objects[0].diff)).toEqual([
      "-size: 5Gi",
      "+size: 9Gi",
    ]);
  });
});

describe("sources", () => {
  test.each([
    ["git@git.example.com:shop/fleet.git", { "apps/web": "ignored" }],
    ["ssh://git@git.example.com:22/Shop/fleet", { "apps/web": "ignored" }],
    ["https://git.example.com/partner/fleet", {}],
  ])("%s", async (url, verdicts) => {
    const files = {
      ...fleet({ release: { chart: { sourceRef: { ...OWN_SOURCE, name: "second" } } } }),
      "apps/source.yaml": yaml(gitRepository("second", { url })),
    };
    expect(verdictsOf(await createRepository(files).replace("charts/web/values.yaml", "one", "two").check())).toEqual(
      verdicts,
    );
  });

  test("the config maps another repository to a directory", async () => {
    const files = {
      ...fleet(),
      ...shop({ path: "./deploy", sourceRef: { kind: "GitRepository", name: "partner" } }),
      "clusters/production/partner.yaml": yaml(
        gitRepository("partner", { url: "https://git.example.com/partner/app" }),
      ),
      "vendor/app/deploy/settings.yaml": yaml(configMap("shop/settings", {})),
      ".prefluxrc": "sources:\n  GitRepository/flux-system/partner: vendor/app\n",
    };
    expect(objectsOf(await createRepository(fleet()).write(files).check())).toMatchObject({
      "ConfigMap shop/settings": "create",
    });
  });

  test("an ArtifactGenerator's tree leads back to the files that the user edits", async () => {
    const copy = [{ from: "@repo/shop/**", to: "@artifact/out/", exclude: ["*.draft.yaml"] }];
    const spec = {
      sources: [{ alias: "repo", kind: "GitRepository", name: "flux-system" }],
      artifacts: [{ name: "shop", copy }],
    };
    const repository = createRepository({
      ...fleet({ flux: "2.8.8" }),
      ...shop({ path: "./out", sourceRef: { kind: "ExternalArtifact", name: "shop" } }),
      ...settings(),
      "shop/next.draft.yaml": "not: an object\n",
      "clusters/production/generator.yaml": yaml(
        object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system/shop", { spec }),
      ),
    });
    expect(findingsOf(await repository.replace("shop/settings.yaml", "  namespace: shop\n", "").check())).toEqual([
      "namespace-missing shop/settings.yaml:4",
    ]);
  });
});

test("what is local in a build is checked while its remote parts cannot be fetched", async () => {
  const listing = yaml({
    resources: ["settings.yaml", "https://git.example.com/vendor/app//deploy?ref=v1"],
    patches: [{ patch: yaml(configMap("shop/remote", { mode: "patched" })) }],
    configMapGenerator: [{ name: "board", namespace: "shop", files: ["https://files.example.com/board.json"] }],
  });
  const repository = createRepository({ ...fleet(), ...shop(), ...settings(), "shop/kustomization.yaml": listing });
  const report = await repository.write(settings({ mode: "busy" })).check();
  expect([objectsOf(report), report.skipped.length]).toEqual([{ "ConfigMap shop/settings": "update" }, 2]);
});

describe("a ResourceSet", () => {
  const resourceSet = (spec) => ({
    "clusters/production/tenants.yaml": yaml(
      object("fluxcd.controlplane.io/v1", "ResourceSet", "flux-system/tenants", { spec }),
    ),
  });
  const resources = [configMap("<< inputs.tenant >>/settings", {})];

  test("is expanded, and prunes what it no longer gives", async () => {
    const repository = createRepository({ ...fleet(), ...resourceSet({ resources, inputs: [{ tenant: "a" }] }) });
    const report = await repository.write(resourceSet({ resources, inputs: [{ tenant: "b" }] })).check();
    expect(objectsOf(report)).toEqual({
      "ConfigMap a/settings": "delete",
      "ConfigMap b/settings": "create",
      "ResourceSet flux-system/tenants": "update",
    });
  });

  test("may wait for one of Flux's own CRDs, which Git need not hold", async () => {
    const crd = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
    const dependsOn = ["helmreleases.helm.toolkit.fluxcd.io", "bots.example.com"].map((name) => ({ ...crd, name }));
    const report = await createRepository(fleet())
      .write(resourceSet({ resources: [configMap("apps/settings", {})], dependsOn }))
      .check();
    expect(report.skipped.map(({ reason }) => reason)).toEqual([expect.stringContaining("bots.example.com")]);
  });

  test("with live inputs is skipped by name", async () => {
    const report = await createRepository(fleet())
      .write(resourceSet({ resources, inputsFrom: [{ name: "pull-requests" }] }))
      .check();
    expect(report.skipped).toMatchObject([{ subject: "ResourceSet flux-system/tenants" }]);
  });
});

test("a root source whose own edit breaks the root's build stays failed", async () => {
  const repository = createRepository({ ...fleet(), "clusters/production/.sops.yaml": "creation_rules: []\n" });
  // A first pattern turns off the default exclusion that kept .sops.yaml out of the scan.
  repository.replace("clusters/production/flux-system/gotk-sync.yaml", "  url:", '  ignore: "*.md"\n  url:');
  const report = await repository.check();
  expect(report.findings.map(({ message }) => message)).toEqual([
    expect.stringContaining("clusters/production/.sops.yaml holds YAML that is not a Kubernetes object"),
  ]);
});
