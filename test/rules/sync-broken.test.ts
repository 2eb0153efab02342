import { expect, test } from "vitest";
import {
  bootstrap,
  configMap,
  deployment,
  fleet,
  gitRepository,
  kustomization,
  ORIGIN,
  object,
  yaml,
} from "../support/fleet.js";
import { createRepository } from "../support/repository.js";
import { alarmsOf, review, rulesOf, unit } from "./scenes.js";

const SSH = "ssh://git@git.example.com/shop/fleet";
const WITH_KEY = { url: SSH, secretRef: { name: "flux-system" } };
const syncFile = (directory) => `clusters/${directory}/flux-system/gotk-sync.yaml`;
const sync = (directory, { source = {}, path = directory, root = {} } = {}) => ({
  [syncFile(directory)]: yaml(
    gitRepository("flux-system", source),
    kustomization("flux-system", `./clusters/${path}`, root),
  ),
});
const without = (files) => Object.fromEntries(Object.keys(files).map((file) => [file, null]));
const messagesOf = ({ findings }) =>
  Object.fromEntries(
    findings
      .filter(({ rule }) => rule === "sync-broken")
      .map(({ clusters, severity, message }) => [clusters.join(), `${severity}: ${message}`]),
  );

test("edits to the root source", async () => {
  const edits = {
    url: { ...WITH_KEY, url: "ssh://git@git.example.com/shop/flete" },
    branch: { ...WITH_KEY, ref: { branch: "mian" } },
    "branch-points-back": { ...WITH_KEY, ref: { branch: "old" } },
    "no-key": { url: SSH },
    "maybe-public": { url: ORIGIN },
    "other-key": { url: SSH, secretRef: { name: "deploy-key" } },
    scheme: { ...WITH_KEY, url: ORIGIN },
    harmless: { ...WITH_KEY, url: `${SSH}.git`, interval: "5m", ref: { name: "refs/heads/main" } },
  };
  const all = (files) => Object.assign({}, ...Object.entries(edits).map(files));
  const repository = createRepository(all(([name]) => ({ ...bootstrap(name), ...sync(name, { source: WITH_KEY }) })));
  repository.git("branch", "old");
  expect(messagesOf(await repository.write(all(([name, source]) => sync(name, { source }))).check())).toEqual({
    url: expect.stringMatching(/^error: .*shop\/flete/),
    branch: expect.stringMatching(/^error: .*mian, which this clone does not have/),
    "branch-points-back": expect.stringMatching(/^error: .*keep switching/),
    "no-key": expect.stringMatching(/^error: .*no secretRef/),
    "maybe-public": expect.stringMatching(/^warning: .*public/),
    "other-key": expect.stringMatching(/^warning: .*deploy-key/),
    scheme: expect.stringMatching(/^warning: .*https/),
  });
});

const cluster = (name, settings = name) => ({
  ...bootstrap(name),
  [`clusters/${name}/settings.yaml`]: yaml(configMap("default/settings", { settings })),
});

test("a root that is pointed at another cluster, and a copy that keeps the old path", async () => {
  const patch = {
    patch: "- { op: replace, path: /spec/path, value: ./clusters/edge }",
    target: { kind: "Kustomization" },
  };
  const report = await review(cluster("staging"), {
    ...sync("production", { path: "staging" }),
    ...{ ...cluster("dev"), ...sync("dev", { path: "staging" }) },
    ...{ ...cluster("edge"), ...sync("edge", { path: "staging" }) },
    "clusters/edge/flux-system/kustomization.yaml": yaml({ resources: ["gotk-sync.yaml"], patches: [patch] }),
  });
  expect(messagesOf(report)).toEqual({
    production: "error: Flux in production will sync clusters/staging, the directory of the cluster staging",
    staging: expect.stringContaining("set up from clusters/dev will sync clusters/staging"),
  });
  expect(report.findings.filter(({ rule }) => rule === "sync-broken")).toHaveLength(2);
});

test("directories that are renamed together", async () => {
  const old = { ...cluster("production"), ...cluster("staging") };
  const report = await review(old, {
    ...without(old),
    ...cluster("prod", "production"),
    ...cluster("stage", "staging"),
  });
  expect(messagesOf(report)).toEqual({
    prod: expect.stringContaining("go on looking for clusters/production"),
    stage: expect.stringContaining("go on looking for clusters/staging"),
  });
});

test("a renamed directory that a README keeps alive makes Flux delete itself", async () => {
  const report = await review(
    { "clusters/production/README.md": "Notes\n" },
    { ...without(bootstrap("production")), ...bootstrap("prod") },
  );
  expect(alarmsOf(report)).toEqual(["error sync-broken"]);
  expect(report.findings[0].notes[0]).toContain("deletes Namespace flux-system");
});

test("a rename in two merges is quiet", async () => {
  const first = { ...cluster("prod", "production"), ...sync("production", { path: "prod" }) };
  expect(rulesOf(await review(cluster("production"), first))).toEqual([]);
  const second = await review({ ...cluster("production"), ...first }, without(cluster("production")));
  expect(alarmsOf(second)).toEqual([]);
});

test("a root that needs its new spec to apply the commit that brings it", async () => {
  const report = await review(
    {},
    {
      ...sync("production", { root: { postBuild: { substitute: { NAME: "settings" } } } }),
      "clusters/production/settings.yaml": yaml(configMap("default/${NAME}", {})),
    },
  );
  expect(alarmsOf(report)).toEqual(["error sync-broken"]);
  expect(report.findings[0].message).toContain("old postBuild");
});

const instance = (more = {}, spec = {}) =>
  object("fluxcd.controlplane.io/v1", "FluxInstance", "flux-system/flux", {
    spec: {
      distribution: { version: "2.6.4", registry: "ghcr.io/fluxcd" },
      sync: { kind: "GitRepository", url: SSH, ref: "refs/heads/main", path: "clusters/production", ...more },
      ...spec,
    },
  });
const INSTANCE = "clusters/production/instance.yaml";
const COMPONENTS = "clusters/production/flux-system/gotk-components.yaml";
const controller = deployment("flux-system/helm-controller", { image: "ghcr.io/fluxcd/helm-controller:v1.3.0" });
const BOOTSTRAPPED = {
  ...fleet(),
  ...sync("production", { source: WITH_KEY }),
  [COMPONENTS]: `${fleet()[COMPONENTS]}---\n${yaml(controller)}`,
};
const COMPLETE = { pullSecret: "flux-system" };

test.each([
  ["nothing", instance(COMPLETE), []],
  ["the credentials", instance(), ["no sync.pullSecret"]],
  ["the path", instance({ ...COMPLETE, path: "cluster/production" }), ["cluster/production does not exist"]],
  [
    "a controller in use",
    instance(COMPLETE, { components: ["source-controller", "kustomize-controller"] }),
    ["leaves out helm-controller"],
  ],
])("a FluxInstance that takes over and loses %s", async (_, added, texts) => {
  const { findings } = await review(BOOTSTRAPPED, { [INSTANCE]: yaml(added) });
  expect(findings.map(({ message }) => message)).toEqual(texts.map((text) => expect.stringContaining(text)));
});

test("a FluxInstance that is pointed at another cluster, and one that is copied to another region", async () => {
  const at = (directory, path) => ({
    [`clusters/${directory}/instance.yaml`]: yaml(instance({ path: `clusters/${path}` })),
  });
  const report = await createRepository({ ...at("eu/live", "eu/live"), ...at("eu/test", "eu/test") })
    .write({ ...at("eu/live", "eu/test"), ...at("us/test", "eu/test") })
    .check();
  expect(messagesOf(report)).toEqual({
    live: expect.stringContaining("will sync clusters/eu/test"),
    test: expect.stringContaining("set up from clusters/us/test"),
  });
});

test("the bootstrap files leave Git without a finding once Flux Operator has taken over", async () => {
  const report = await review(
    { ...BOOTSTRAPPED, [INSTANCE]: yaml(instance(COMPLETE)) },
    without(bootstrap("production")),
  );
  expect(rulesOf(report)).toEqual([]);
});

test.each([
  ["the root", "clusters/production", "clusters/prod", ["error sync-broken"]],
  ["a child, which goes on syncing", "operator", "operator", []],
])("a renamed directory whose FluxInstance is applied by %s", async (_, from, to, alarms) => {
  const old = { ...unit("operator", []), [`${from}/instance.yaml`]: yaml(instance(COMPLETE)) };
  const report = await createRepository(old)
    .write({
      "clusters/production/operator.yaml": null,
      "clusters/prod/operator.yaml": old["clusters/production/operator.yaml"],
      [`${from}/instance.yaml`]: null,
      ...{ [`${to}/instance.yaml`]: yaml(instance({ ...COMPLETE, path: "clusters/prod" })) },
    })
    .check();
  expect(alarmsOf(report)).toEqual(alarms);
});

test("edits that leave nothing to read the next commit", async () => {
  const root = (name, spec = {}) => kustomization("flux-system", `./clusters/${name}`, spec);
  const from = (name) => ({ sourceRef: { kind: "GitRepository", name } });
  const source = gitRepository("flux-system");
  const edits = {
    "no-source": (name) => [root(name)],
    slip: (name) => [source, root(name, from("flux-sytem"))],
    "by-hand": (name) => [source, root(name, from("fleet"))],
    suspended: (name) => [source, root(name, { suspend: true })],
    "renamed-root": (name) => [source, kustomization("fleet", `./clusters/${name}`)],
    "renamed-source": (name) => [gitRepository("fleet"), root(name, from("fleet"))],
  };
  const all = (files) => Object.assign({}, ...Object.entries(edits).map(files));
  const listing = (...resources) => ({ "clusters/unlisted/flux-system/kustomization.yaml": yaml({ resources }) });
  const report = await createRepository({
    ...all(([name]) => bootstrap(name)),
    ...bootstrap("unlisted"),
    ...listing("gotk-components.yaml", "gotk-sync.yaml"),
  })
    .write({
      ...all(([name, edit]) => ({ [syncFile(name)]: yaml(...edit(name)) })),
      ...listing("gotk-components.yaml"),
    })
    .check();
  expect(messagesOf(report)).toEqual({
    unlisted: expect.stringMatching(/^error: Flux will delete its own Kustomization .* and GitRepository/),
    "no-source": expect.stringMatching(/^error: Flux will delete its own GitRepository/),
    "renamed-root": expect.stringMatching(/^error: Flux will delete its own Kustomization \S+, and stop/),
    slip: expect.stringMatching(/^error: .*flux-sytem/),
    "by-hand": expect.stringMatching(/^warning: .*flux-system\/fleet/),
    suspended: expect.stringMatching(/^notice: .*no later commit can resume it/),
  });
});
