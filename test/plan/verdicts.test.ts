import { describe, expect, test } from "vitest";
import {
  configMap,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  OWN_SOURCE,
  object,
  secret,
  yaml,
} from "../support/fleet.js";
import { fleetFromHelmRepository, fleetFromOciRepository } from "../support/published.js";
import { changedLines, createRepository, findingsOf, objectsOf, verdictsOf } from "../support/repository.js";

const API_OF = { "2.0.1": "v2beta1", "2.1.2": "v2beta1", "2.2.3": "v2beta2" };
const verdictOf = async (repository, options?) =>
  verdictsOf(await repository.check(options))["apps/web"] ?? "unchanged";
const rulesOf = (report) => report.findings.map(({ rule }) => rule);
const bumpChart = (repository) =>
  repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").replace("charts/web/values.yaml", "one", "two");

describe("an edit to the spec, by Flux version", () => {
  const postRenderers = [{ kustomize: { images: [{ name: "registry.example.com/web", newTag: "two" }] } }];
  const force = {
    metadata: { annotations: { "reconcile.fluxcd.io/forceAt": "1", "reconcile.fluxcd.io/requestedAt": "1" } },
  };

  test.each([
    ["timeout", "2.1.2", { timeout: "9m" }, "upgrade"],
    ["timeout", "2.2.3", { timeout: "9m" }, "unchanged"],
    ["postRenderers", "2.0.1", { postRenderers }, "upgrade"],
    ["postRenderers", "2.2.3", { postRenderers }, "ignored"],
    ["postRenderers", "2.3.0", { postRenderers }, "upgrade"],
    ["commonMetadata", "2.6.4", { commonMetadata: { labels: { a: "b" } } }, "fail"],
    ["commonMetadata", "2.7.5", { commonMetadata: { labels: { a: "b" } } }, "upgrade"],
    ["releaseName", "2.1.2", { releaseName: "shop" }, "install"],
    ["releaseName", "2.9.4", { releaseName: "shop" }, "reinstall"],
    ["the default releaseName", "2.9.4", { releaseName: "web" }, "unchanged"],
    ["storageNamespace", "2.4.0", { storageNamespace: "helm" }, "reinstall"],
    ["forceAt", "2.1.2", force, "unchanged"],
    ["forceAt", "2.5.1", force, "upgrade"],
    ["a value that equals its default", "2.8.8", { values: { replicas: 1 } }, "upgrade"],
    ["empty values", "2.8.8", { values: {} }, "unchanged"],
  ])("%s on %s", async (_, flux, edit, verdict) => {
    const apiVersion = API_OF[flux];
    const repository = createRepository(fleet({ flux, release: { apiVersion } }));
    expect(await verdictOf(repository.write(fleet({ flux, release: { apiVersion, ...edit } })))).toBe(verdict);
  });

  test.each([
    [{}, "reinstall"],
    [{ upgrade: { chartNameChangeStrategy: "InPlaceUpdate" } }, "upgrade"],
  ])("a renamed chart under %j", async (release, verdict) => {
    expect(
      await verdictOf(
        createRepository(fleet({ flux: "2.9.4", release })).replace("charts/web/Chart.yaml", "web", "shop"),
      ),
    ).toBe(verdict);
  });
});

describe("a release that comes or goes", () => {
  test("is installed from a fresh chart", async () => {
    const report = await createRepository(fleet())
      .write({ "apps/new.yaml": yaml(helmRelease("apps/new")) })
      .check();
    expect([verdictsOf(report), objectsOf(report)]).toEqual([
      { "apps/new": "install" },
      { "HelmRelease apps/new": "create" },
    ]);
    expect(report.releases[0].diff).toMatch(/^--- \/dev\/null\n\+\+\+ Deployment apps\/new\n/);
  });

  test.each([
    ["pruned", {}, "uninstall", "delete"],
    ["not pruned", { apps: { prune: false } }, "orphan", "orphan"],
    ["suspended", { release: { suspend: true } }, "orphan", "delete"],
    ["under a suspended Kustomization", { apps: { suspend: true } }, "held", undefined],
  ])("%s", async (_, settings, verdict, change) => {
    const report = await createRepository(fleet(settings)).write({ "apps/web.yaml": null }).check();
    expect([verdictsOf(report)["apps/web"], objectsOf(report)["HelmRelease apps/web"]]).toEqual([verdict, change]);
  });
});

describe("held", () => {
  const values = { replicas: 3 };

  test("by its own suspension", async () => {
    const report = await createRepository(fleet({ release: { suspend: true } }))
      .write(fleet({ release: { suspend: true, values } }))
      .check();
    expect([verdictsOf(report), rulesOf(report)]).toEqual([{ "apps/web": "held" }, ["suspended"]]);
  });

  test("by a suspended Kustomization, which does not hold a new chart version", async () => {
    const repository = createRepository(fleet({ apps: { suspend: true } })).write(
      fleet({ apps: { suspend: true }, release: { values } }),
    );
    expect(await verdictOf(repository)).toBe("held");
    const report = await bumpChart(repository).check();
    expect([verdictsOf(report), rulesOf(report)]).toEqual([{ "apps/web": "upgrade" }, ["suspended"]]);
    expect(report.releases[0].diff).not.toContain("replicas: 3");
  });

  test("by a cluster that follows another branch", async () => {
    const repository = bumpChart(createRepository(fleet()));
    expect([
      await verdictOf(repository, { targetBranch: "next" }),
      await verdictOf(repository, { targetBranch: "main" }),
    ]).toEqual(["held", "upgrade"]);
  });

  test("by a chart's source on a tag, until that moves", async () => {
    const pinned = (tag) => ({ "apps/source.yaml": yaml(gitRepository("released", { ref: { tag } })) });
    const repository = createRepository({
      ...fleet({ release: { chart: { sourceRef: { ...OWN_SOURCE, name: "released" } } } }),
      ...pinned("v1"),
    });
    repository.git("tag", "v1");
    const report = await bumpChart(repository).check();
    expect([verdictsOf(report), rulesOf(report)]).toEqual([{ "apps/web": "held" }, ["source-pinned"]]);
    repository.git("tag", "v2", repository.commit());
    expect((await repository.write(pinned("v2")).check()).releases[0].diff).toContain("web:two");
  });

  test("by a Kustomization's source on another branch", async () => {
    const apps = { sourceRef: { kind: "GitRepository", name: "stable" } };
    const repository = createRepository({
      ...fleet({ apps }),
      "clusters/production/stable.yaml": yaml(gitRepository("stable", { ref: { branch: "stable" } })),
    });
    repository.git("branch", "stable");
    const report = await repository.write(fleet({ apps, release: { values } })).check();
    expect([verdictsOf(report), objectsOf(report), rulesOf(report)]).toEqual([
      { "apps/web": "held" },
      {},
      ["source-pinned"],
    ]);
  });
});

describe("under a Kustomization that newly fails", () => {
  const files = {
    ...fleet(),
    "apps/edited.yaml": yaml(helmRelease("apps/edited")),
    "apps/idle.yaml": yaml(helmRelease("apps/idle")),
    "apps/gone.yaml": yaml(configMap("apps/gone", {})),
  };

  test.each([
    ["to parse", 'values: "\n', "yaml-invalid"],
    ["to apply", "  bogus: true\n", "schema-invalid"],
  ])("%s, the culprit fails, an edited release is unknown, and nothing is deleted", async (_, line, rule) => {
    const repository = createRepository(files).append("apps/web.yaml", line);
    const report = await repository
      .write({
        "apps/edited.yaml": yaml(helmRelease("apps/edited", { values: { replicas: 2 } })),
        "apps/gone.yaml": null,
      })
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "fail", "apps/edited": "unknown" });
    expect(Object.values(objectsOf(report))).not.toContain("delete");
    expect(rulesOf(report)).toEqual([rule, "not-checked"]);
  });

  test("its children carry on", async () => {
    const repository = createRepository(fleet()).write({ "clusters/production/notes.yaml": "owner: platform\n" });
    const report = await bumpChart(repository).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([
      { "apps/web": "upgrade" },
      ["build-failed clusters/production/notes.yaml:1"],
    ]);
    expect(report.clusters[0].fluxVersion).toBe("2.6.4");
  });

  test("mending it installs nothing that was already there", async () => {
    const report = await createRepository({ ...fleet(), "apps/notes.yaml": "owner: platform\n" })
      .write({ "apps/notes.yaml": null })
      .check();
    expect([verdictsOf(report), objectsOf(report)]).toEqual([{ "apps/web": "unknown" }, {}]);
  });
});

describe("values that preflux cannot see", () => {
  const sops = { mac: "ENC[AES256_GCM,data:bQ==,type:str]" };
  const decryption = { provider: "sops" };
  const sealed = (id, key, data) => yaml({ ...secret(id, { [key]: `ENC[AES256_GCM,data:${data},type:str]` }), sops });

  test("new ciphertext in valuesFrom is unknown, and a readable edit beside it is an upgrade", async () => {
    const release = { valuesFrom: [{ kind: "Secret", name: "private" }] };
    const repository = createRepository({
      ...fleet({ release, apps: { decryption } }),
      "apps/private.yaml": sealed("apps/private", "values.yaml", "YQ=="),
    });
    expect(
      await verdictOf(repository.write({ "apps/private.yaml": sealed("apps/private", "values.yaml", "Yg==") })),
    ).toBe("unknown");
    expect(await verdictOf(bumpChart(repository))).toBe("upgrade");
  });

  test("an optional ConfigMap that enters or leaves Git is an upgrade", async () => {
    const without = fleet({ release: { valuesFrom: [{ kind: "ConfigMap", name: "extra", optional: true }] } });
    const extra = { "apps/extra.yaml": yaml(configMap("apps/extra", { "values.yaml": "replicas: 5" })) };
    expect(await verdictOf(createRepository(without).write(extra))).toBe("upgrade");
    expect(await verdictOf(createRepository({ ...without, ...extra }).write({ "apps/extra.yaml": null }))).toBe(
      "upgrade",
    );
  });

  test("a Secret that passes to or from a controller may hold the same values", async () => {
    const base = fleet({ release: { valuesFrom: [{ kind: "Secret", name: "extra" }] } });
    const plain = { "apps/extra.yaml": yaml(secret("apps/extra", { "values.yaml": "replicas: 5" })) };
    const fetched = { "apps/extra.yaml": yaml(object("external-secrets.io/v1", "ExternalSecret", "apps/extra")) };
    expect(await verdictOf(createRepository({ ...base, ...plain }).write(fetched))).toBe("unknown");
    expect(await verdictOf(createRepository({ ...base, ...fetched }).write(plain))).toBe("unknown");
  });

  test("an encrypted variable matters only to the releases that use it", async () => {
    const apps = { postBuild: { substituteFrom: [{ kind: "Secret", name: "variables" }] } };
    const repository = createRepository({
      ...fleet({ apps, release: { values: { tag: "v-${TAG}" } } }),
      "apps/idle.yaml": yaml(helmRelease("apps/idle")),
      "clusters/production/vault.yaml": yaml(kustomization("vault", "./vault", { decryption })),
      "vault/variables.yaml": sealed("flux-system/variables", "TAG", "YQ=="),
    });
    expect(
      verdictsOf(
        await repository.write({ "vault/variables.yaml": sealed("flux-system/variables", "TAG", "Yg==") }).check(),
      ),
    ).toEqual({ "apps/web": "unknown" });
  });

  test("the config can give a variable's value", async () => {
    const apps = { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "by-hand" }] } };
    const repository = createRepository({
      ...fleet({ apps }),
      ".prefluxrc": "clusters:\n  production:\n    variables: { TAG: two }\n",
    });
    const report = await repository.write(fleet({ apps, release: { values: { tag: "${TAG}" } } })).check();
    expect(changedLines(report.releases[0].diff)).toContain("+- image: registry.example.com/web:two");
  });
});

describe("a published chart, offline", () => {
  const fromRepository = (chart) =>
    fleetFromHelmRepository({ url: "https://charts.example.com" }, { version: "1.0.0", ...chart });
  const fromRegistry = (ref, name = "web") =>
    fleetFromOciRepository({ url: `oci://registry.example.com/${name}`, ref });
  const digest = (digit) => `sha256:${digit.repeat(64)}`;

  test.each([
    ["another version", fromRepository({}), fromRepository({ version: "1.1.0" }), "upgrade"],
    ["another range", fromRepository({ version: "1.x" }), fromRepository({ version: "2.x" }), "unknown"],
    ["another name", fromRepository({}), fromRepository({ chart: "shop" }), "reinstall"],
    [
      "another interval",
      fromRepository({ version: "1.x" }),
      fromRepository({ version: "1.x", interval: "2h" }),
      "unchanged",
    ],
    ["another tag", fromRegistry({ tag: "1.0.0" }), fromRegistry({ tag: "1.1.0" }), "upgrade"],
    [
      "a tag that is no version, before Flux 2.7",
      fromRegistry({ tag: "1.0.0" }),
      fromRegistry({ tag: "stable" }),
      "fail",
    ],
    ["another digest", fromRegistry({ digest: digest("a") }), fromRegistry({ digest: digest("b") }), "upgrade"],
    [
      "a tag under a digest",
      fromRegistry({ tag: "1.0.0", digest: digest("a") }),
      fromRegistry({ tag: "1.1.0", digest: digest("a") }),
      "unchanged",
    ],
    ["a move to chartRef", fromRepository({}), fromRegistry({ tag: "1.0.0" }), "upgrade"],
    ["a move to a URL of another name", fromRepository({}), fromRegistry({ tag: "1.0.0" }, "web-chart"), "unknown"],
  ])("%s", async (_, base, head, verdict) => {
    expect(await verdictOf(createRepository(base).write(head))).toBe(verdict);
  });
});

test("naming the Flux version for the first time upgrades nothing", async () => {
  const release = { apiVersion: "v2beta1", chart: { valuesFile: "charts/web/values.yaml" } };
  const unversioned = { ...fleet({ release }), "clusters/production/flux-system/gotk-components.yaml": "" };
  const config = { ".prefluxrc": "clusters: { production: { fluxVersion: 2.0 } }\n" };
  expect(await verdictOf(createRepository(unversioned).write(config))).toBe("unchanged");
});

test.each(["helm.toolkit.fluxcd.io", "helm.toolkit.fluxcd.oi/v2", "v2"])(
  "a release whose apiVersion slips to %s is refused, not uninstalled",
  async (apiVersion) => {
    const repository = createRepository(fleet()).replace("apps/web.yaml", "helm.toolkit.fluxcd.io/v2", apiVersion);
    const report = await repository.check();
    expect(report.findings[0]).toMatchObject({ rule: "api-not-served", help: "Use helm.toolkit.fluxcd.io/v2." });
    expect(verdictsOf(report)).toEqual({ "apps/web": "unknown" });
  },
);

test("a README is no edit to a release that already fails", async () => {
  const failing = fleet({ release: { chart: { valuesFiles: ["charts/web/values-prod.yaml"] } } });
  const repository = createRepository(failing).write({ "charts/web/README.md": "A shop\n" });
  expect(await verdictOf(repository)).toBe("unchanged");
  expect(await verdictOf(bumpChart(repository))).toBe("fail");
});

test.each([
  ["an inline value overrides", "replicas: 1", "replicas: 7", "unchanged"],
  ["no template here reads", "tag: one", "tag: one\nextra: 7", "unknown"],
])("beside values from outside Git, an unbumped default that %s", async (_, before, after, verdict) => {
  const release = { values: { replicas: 2 }, valuesFrom: [{ kind: "Secret", name: "private" }] };
  const repository = createRepository(fleet({ release })).replace("charts/web/values.yaml", before, after);
  expect(await verdictOf(repository)).toBe(verdict);
});
