import { describe, expect, test } from "vitest";
import {
  bootstrap,
  CHART,
  configMap,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  object,
  yaml,
} from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const resources = (...entries) => yaml({ resources: entries });
const APPS = { "apps/web.yaml": yaml(helmRelease("apps/web")), ...CHART };
const sync = (path) => ({
  kind: "GitRepository",
  url: "https://git.example.com/shop/fleet",
  ref: "refs/heads/main",
  path,
});
const instance = (spec) =>
  yaml(
    object("fluxcd.controlplane.io/v1", "FluxInstance", "flux-system/flux", {
      spec: { distribution: { version: "2.7.x", registry: "example.com" }, ...spec },
    }),
  );

/** `name path version`, and nothing may be wrong. */
async function clustersOf(files, options = {}) {
  const report = await createRepository(files).check(options);
  expect(findingsOf(report)).toEqual([]);
  return report.clusters.map(
    ({ name, path, fluxVersion, helmReleases }) => `${name} ${path} ${fluxVersion} ${helmReleases}`,
  );
}

describe("with a bootstrap in Git", () => {
  test("names are as short as they can be", async () => {
    const files = { ...bootstrap("eu/prod"), ...bootstrap("us/prod", "2.7.5"), ...bootstrap("lab") };
    expect(await clustersOf(files)).toEqual([
      "eu/prod clusters/eu/prod 2.6.4 0",
      "lab clusters/lab 2.6.4 0",
      "us/prod clusters/us/prod 2.7.5 0",
    ]);
  });

  test("placeholder gotk files mark an entry, and a kubeConfig target is none", async () => {
    const spoke = kustomization("spoke", "./clusters/spoke", { kubeConfig: { secretRef: { name: "spoke" } } });
    const files = {
      "hub/flux-system/gotk-sync.yaml": "# Filled in by bootstrap\n",
      "hub/spoke.yaml": yaml(spoke),
      "clusters/spoke/app.yaml": yaml(configMap("apps/app", {})),
    };
    expect(await clustersOf(files)).toEqual(["hub hub null 0"]);
  });

  test("the version is read from gotk files that the cluster does not apply itself", async () => {
    expect(await clustersOf({ ...fleet(), "clusters/production/kustomization.yaml": resources("apps.yaml") })).toEqual([
      "production clusters/production 2.6.4 1",
    ]);
  });

  test("a FluxInstance that is applied by hand, whose patches reach the root Kustomization", async () => {
    const patch = {
      target: { kind: "Kustomization" },
      patch: yaml([{ op: "add", path: "/spec/postBuild", value: { substitute: { DIR: "apps" } } }]),
    };
    const files = {
      ...APPS,
      "setup/flux.yaml": instance({ sync: sync("live"), kustomize: { patches: [patch] } }),
      "live/apps.yaml": yaml(kustomization("apps", "./${DIR}")),
    };
    expect(await clustersOf(files)).toEqual(["live live 2.7 1"]);
  });

  test("the flux-instance chart's values in a file", async () => {
    const files = {
      ...APPS,
      "setup/values.yaml": yaml({ instance: { distribution: { version: "2.5.1" }, sync: sync("k8s/root") } }),
      "k8s/root/apps.yaml": yaml(kustomization("apps", "./apps")),
    };
    expect(await clustersOf(files)).toEqual(["root k8s/root 2.5.1 1"]);
  });

  test("an OCI artifact made of one directory", async () => {
    const files = {
      "deploy/live/flux.yaml": instance({
        sync: { kind: "OCIRepository", url: "oci://registry.example.com/fleet", ref: "latest", path: "live" },
      }),
      "deploy/live/apps.yaml": yaml(
        kustomization("apps", "./apps", { sourceRef: { kind: "OCIRepository", name: "flux-system" } }),
      ),
      "deploy/apps/settings.yaml": yaml(configMap("apps/settings", {})),
    };
    expect(await clustersOf(files)).toEqual(["live deploy/live 2.7 0"]);
  });

  test("a root whose path only an overlay's patch gives", async () => {
    const overlay = (name) => ({
      [`envs/${name}/kustomization.yaml`]: yaml({
        resources: ["../../common"],
        patches: [{ path: `../../patches/${name}.yaml` }],
      }),
      [`patches/${name}.yaml`]: yaml({ ...kustomization("flux-system", ""), spec: { path: `./envs/${name}` } }),
    });
    const shared = {
      "common/kustomization.yaml": resources("root.yaml"),
      "common/root.yaml": yaml(
        gitRepository("flux-system"),
        kustomization("flux-system", "./envs/${NAME}"),
        kustomization("apps", "./apps"),
      ),
    };
    expect(await clustersOf({ ...APPS, ...shared, ...overlay("a"), ...overlay("b") })).toEqual([
      "a envs/a null 1",
      "b envs/b null 1",
    ]);
  });

  test("a root that one of its children applies", async () => {
    const files = {
      ...APPS,
      "flux/kustomization.yaml": resources("children.yaml"),
      "flux/children.yaml": yaml(kustomization("self", "./flux/self"), kustomization("apps", "./apps")),
      "flux/self/root.yaml": yaml(kustomization("root", "./flux")),
    };
    expect(await clustersOf(files)).toEqual(["flux flux null 1"]);
  });

  test("the version is read from a source that follows Flux's own repository", async () => {
    const upstream = gitRepository("flux", { url: "https://github.com/fluxcd/flux2", ref: { tag: "v2.4.0" } });
    const install = kustomization("flux", "./manifests/install", {
      sourceRef: { kind: "GitRepository", name: "flux" },
    });
    expect(await clustersOf({ "live/flux.yaml": yaml(kustomization("root", "./live"), upstream, install) })).toEqual([
      "live live 2.4.0 0",
    ]);
  });

  test("an example repository inside another is no cluster of it", async () => {
    const nested = Object.fromEntries(
      Object.entries(bootstrap("demo")).map(([path, text]) => [`examples/${path}`, text]),
    );
    expect(await clustersOf({ ...fleet(), ...nested })).toEqual(["production clusters/production 2.6.4 1"]);
  });

  test("a repository in a folder is checked when there is no other, without its template for new clusters", async () => {
    const template = { "clusters/template/flux-system/gotk-sync.yaml": yaml(kustomization("flux-system", "./NAME")) };
    const files = Object.entries({ ...fleet(), ...template }).map(([path, text]) => [`repos/ops/${path}`, text]);
    expect(await clustersOf(Object.fromEntries(files))).toEqual(["production repos/ops/clusters/production 2.6.4 1"]);
  });

  test("the root need not come first in gotk-sync.yaml", async () => {
    const sync = [gitRepository("flux-system"), kustomization("apps", "./apps"), kustomization("root", "./live")];
    expect(await clustersOf({ ...APPS, "live/flux-system/gotk-sync.yaml": yaml(...sync) })).toEqual([
      "live live null 1",
    ]);
  });

  test("a gotk-sync.yaml that a FluxInstance applies holds only children", async () => {
    const files = {
      ...APPS,
      "live/flux-system/instance.yaml": instance({ sync: sync("live") }),
      "live/flux-system/gotk-sync.yaml": yaml(kustomization("apps", "./apps")),
    };
    expect(await clustersOf(files)).toEqual(["live live 2.7 1"]);
  });
});

describe("with none", () => {
  test("loose manifests are one cluster, without charts and other YAML", async () => {
    const files = {
      ...CHART,
      "web.yaml": yaml(helmRelease("apps/web")),
      "more/shop.yaml": yaml(helmRelease("apps/shop")),
      "ci.yaml": "steps: []\n",
    };
    expect(await clustersOf(files)).toEqual(["default . null 2"]);
  });

  test("overlays of one base are a cluster each", async () => {
    const overlay = resources("../../base");
    const files = {
      ...CHART,
      "base/kustomization.yaml": resources("web.yaml"),
      "base/web.yaml": APPS["apps/web.yaml"],
      "stages/dev/kustomization.yaml": overlay,
      "stages/live/kustomization.yaml": overlay,
    };
    expect(await clustersOf(files)).toEqual(["dev stages/dev null 1", "live stages/live null 1"]);
  });

  test("what a Kustomization points at is no entry of its own", async () => {
    expect(await clustersOf({ ...APPS, "clusters/edge/apps.yaml": yaml(kustomization("apps", "./apps")) })).toEqual([
      "edge clusters/edge null 1",
    ]);
  });

  test("beside a clusters directory, what no Kustomization leads to is unused", async () => {
    const files = {
      ...APPS,
      "clusters/edge/apps.yaml": yaml(kustomization("apps", "./apps")),
      "attic/old.yaml": yaml(helmRelease("apps/old", { chart: { chart: "gone" } })),
    };
    expect(await clustersOf(files)).toEqual(["edge clusters/edge null 1"]);
  });

  test("what hangs on the unseen Kustomization is not guessed", async () => {
    const repository = createRepository({ ...APPS, "apps/shop.yaml": yaml(helmRelease("apps/shop")) });
    const report = await repository
      .write({ "apps/shop.yaml": null, "apps/settings.yaml": yaml(configMap("settings", { host: "${HOST}" })) })
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/shop": "unknown" });
    expect(report.findings.filter(({ rule }) => rule !== "not-checked")).toEqual([]);
  });

  test("the cluster stays the same when its common directory moves", async () => {
    const report = await createRepository(APPS)
      .write({ "more/shop.yaml": yaml(helmRelease("apps/shop")) })
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/shop": "install" });
  });

  test("plain kustomize is an error, not a pass", async () => {
    const repository = createRepository({
      "app/kustomization.yaml": resources("app.yaml"),
      "app/app.yaml": yaml(configMap("apps/app", {})),
    });
    await expect(repository.check()).rejects.toThrow("no Flux objects found");
    await expect(repository.check({ paths: ["app"] })).rejects.toThrow("no Flux objects found in app");
  });
});

describe("choosing", () => {
  const files = { ...fleet(), ...bootstrap("staging") };

  test("by --cluster, --path and the config", async () => {
    expect(await clustersOf(files, { clusters: ["staging"] })).toEqual(["staging clusters/staging 2.6.4 0"]);
    expect(await clustersOf(files, { paths: ["./clusters/production/"] })).toEqual([
      "production clusters/production 2.6.4 1",
    ]);
    const config = "exclude: [clusters/staging]\nclusters:\n  live: { path: clusters/production, fluxVersion: 2.7 }\n";
    expect(await clustersOf({ ...files, ".prefluxrc": config })).toEqual(["live clusters/production 2.7 1"]);
  });

  test("a name that is no cluster gets the nearest", async () => {
    await expect(createRepository(files).check({ clusters: ["stagign"] })).rejects.toMatchObject({
      nextStep: "Did you mean staging?",
    });
  });

  test("a root that is pointed at nothing stops syncing", async () => {
    const repository = createRepository(fleet()).replace(
      "clusters/production/flux-system/gotk-sync.yaml",
      "./clusters/production",
      "./clusters/live",
    );
    const report = await repository.check();
    expect([findingsOf(report), report.objects]).toEqual([
      ["sync-broken clusters/production/flux-system/gotk-sync.yaml:19"],
      [],
    ]);
  });

  test("a cluster that moves is not a new one", async () => {
    const repository = createRepository(fleet());
    repository.git("mv", "clusters/production", "clusters/live");
    const report = await repository.replace("clusters/live/flux-system/gotk-sync.yaml", "production", "live").check();
    expect([report.clusters.map(({ name }) => name), verdictsOf(report)]).toEqual([["live"], {}]);
    expect(findingsOf(report)).toEqual(["sync-broken clusters/live/flux-system/gotk-sync.yaml:19"]);
  });

  test.each([
    ["the only one", {}, ["production"]],
    ["one of two", bootstrap("staging"), ["production", "staging"]],
  ])("a cluster whose bootstrap is deleted prunes Flux itself: %s", async (_, others, names) => {
    const repository = createRepository({ ...fleet(), ...others });
    const report = await repository.write({ "clusters/production/flux-system": null }).check();
    expect(report.clusters.map(({ name }) => name)).toEqual(names);
    expect(report.findings[0]).toMatchObject({
      rule: "data-loss",
      severity: "error",
      message: expect.stringContaining("Namespace flux-system"),
    });
  });

  test("a cluster whose whole directory is deleted is not passed in silence", async () => {
    const report = await createRepository(files).write({ "clusters/staging": null }).check();
    expect(report.findings).toMatchObject([
      { rule: "not-checked", clusters: ["staging"], locations: [{ side: "base" }] },
    ]);
  });
});
