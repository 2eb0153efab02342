import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { Ajv } from "ajv";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import schema from "../../schemas/snapshot.schema.json" with { type: "json" };
import { audit } from "../../src/app/commands/audit/audit.js";
import { EXAMPLE_REPOSITORY } from "../../src/rules/examples/repository.js";
import { ruleOf } from "../../src/rules/index.js";
import { applyEdits, validChange } from "../rules/examples.js";
import { exportFlux, freePorts, startApiServer } from "../support/api-server.js";
import {
  bootstrap,
  configMap,
  deployment,
  fleet,
  gitRepository,
  helmRelease,
  kustomization,
  object,
  secret,
  yaml,
} from "../support/fleet.js";
import {
  changedLines,
  createRepository,
  findingsOf,
  PROJECT_ROOT,
  scratchDirectory,
  verdictsOf,
} from "../support/repository.js";

const PASSWORD = "correct-horse-battery";
const FILE = ".preflux/production.json";
const LIVE = { contexts: ["reader"], offline: false };
const FLUX_OBJECTS = {
  source: "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories/flux-system",
  chart: "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/helmcharts/apps-web",
  root: "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/flux-system",
  apps: "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/apps",
  web: "/apis/helm.toolkit.fluxcd.io/v2/namespaces/apps/helmreleases/web",
};
const home = fs.mkdtempSync(path.join(os.tmpdir(), "test-preflux-kube-"));
let server: Awaited<ReturnType<typeof startApiServer>>;

async function send(...request) {
  const { ok, body } = await server.request(...request);
  if (!ok) throw new Error(body.message);
}

function create(each) {
  const { apiVersion, kind, metadata } = each;
  const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  return send("POST", `${root}${metadata.namespace ? `/namespaces/${metadata.namespace}` : ""}/${plural}`, each);
}

const merge = (url, patch) => send("PATCH", url, patch, "application/merge-patch+json");

/** Gives Flux's objects these statuses, as their controllers would, and the others none. */
async function setStatuses(statuses = {}) {
  for (const [name, url] of Object.entries(FLUX_OBJECTS)) {
    const patch = [{ op: "add", path: "/status", value: statuses[name] ?? {} }];
    await send("PATCH", `${url}/status`, patch, "application/json-patch+json");
  }
}

const condition = (type, status, reason, message) => ({ type, status, reason, message, lastTransitionTime: at(0) });
const at = (minutes) => new Date(Date.UTC(2100, 0, 1, 0, minutes)).toISOString().replace(".000", "");
const artifact = (revision, minutes) => ({
  artifact: { revision, lastUpdateTime: at(minutes), path: "a", url: "http://a", digest: "sha256:0" },
});
const STALLED = {
  conditions: [
    condition("Stalled", "True", "RetriesExceeded", "Failed to upgrade after 1 attempt(s)"),
    condition("Ready", "False", "UpgradeFailed", `Invalid value: "${PASSWORD}"`),
  ],
};
const FAILING = { conditions: [condition("Ready", "False", "ReconciliationFailed", `Invalid value: "${PASSWORD}"`)] };

function writeKubeconfig() {
  const plugin = path.join(home, "plugin.mjs");
  const apiVersion = "client.authentication.k8s.io/v1";
  const credential = { apiVersion, kind: "ExecCredential", status: { token: "reader" } };
  fs.writeFileSync(plugin, `console.log(${JSON.stringify(JSON.stringify(credential))})`);
  const exec = (command, ...args) => ({ exec: { apiVersion, command, args, interactiveMode: "Never" } });
  const users = {
    reader: { token: "reader" },
    limited: { token: "limited" },
    tenant: { token: "tenant" },
    plugin: exec(process.execPath, plugin),
    "logged-out": exec(process.execPath, "-e", "console.error('run cloud login'); process.exit(1)"),
    uninstalled: exec("no-such-plugin"),
    expired: { token: "expired" },
    gone: { token: "reader" },
  };
  const config = {
    clusters: [
      { name: "up", cluster: server.cluster },
      { name: "gone", cluster: { server: goneUrl } },
    ],
    users: Object.entries(users).map(([name, user]) => ({ name, user })),
    contexts: Object.keys(users).map((name) => ({
      name,
      context: { cluster: name === "gone" ? name : "up", user: name, ...(name === "tenant" && { namespace: "apps" }) },
    })),
  };
  fs.writeFileSync(path.join(home, "config"), yaml({ apiVersion: "v1", kind: "Config", ...config }));
  process.env.KUBECONFIG = path.join(home, "config");
}

let goneUrl = "";

beforeAll(async () => {
  server = await startApiServer({ users: ["reader", "limited", "tenant"] });
  goneUrl = `https://127.0.0.1:${(await freePorts(1))[0]}`;
  writeKubeconfig();
  const flux = parseAllDocuments(await exportFlux()).map((document) => document.toJS());
  const isWanted = (each) =>
    each?.kind === "CustomResourceDefinition" && /\.(source|helm|kustomize)\.toolkit/.test(each.metadata.name);
  const properties = {
    spec: { type: "object", description: "Prose", properties: { description: { type: "string" } } },
  };
  const versions = [
    { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object", properties } } },
  ];
  const spec = { group: "broker.test", scope: "Namespaced", names: { kind: "Queue", plural: "queues" }, versions };
  await server.useCrds([
    ...flux.filter(isWanted),
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "queues.broker.test", { spec }),
  ]);

  const role = parse(
    /```yaml\n(.*?)```/s.exec(fs.readFileSync(path.join(PROJECT_ROOT, "docs/live-clusters.md"), "utf8"))[1],
  );
  const limited = {
    ...role,
    metadata: { name: "limited" },
    rules: role.rules.filter(({ resources }) => !/secrets|deployments/.test(resources)),
  };
  const bind = (user, name, namespace?) =>
    object(
      role.apiVersion,
      namespace ? "RoleBinding" : "ClusterRoleBinding",
      namespace ? `${namespace}/${user}` : user,
      {
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
        subjects: [{ kind: "User", name: user }],
      },
    );
  const controller = flux.find((each) => each?.kind === "Deployment" && each.metadata.name === "helm-controller");
  controller.spec.template.spec.containers[0].args.push("--feature-gates=OOMWatch=true");
  const sourceRef = { kind: "GitRepository", name: "flux-system" };
  for (const each of [
    ...["apps", "flux-system"].map((name) => object("v1", "Namespace", name)),
    ...[
      role,
      limited,
      bind("reader", "preflux"),
      bind("limited", "limited"),
      bind("tenant", "preflux", "apps"),
      controller,
    ],
    secret("apps/database", { password: PASSWORD }),
    configMap("flux-system/settings", { TAG: "from-the-cluster" }),
    gitRepository("flux-system"),
    kustomization("flux-system", "./clusters/production"),
    kustomization("apps", "./apps"),
    helmRelease("apps/web"),
    object("source.toolkit.fluxcd.io/v1", "HelmChart", "flux-system/apps-web", {
      spec: { interval: "1m", chart: "web", sourceRef },
    }),
  ])
    await create(each);
  await Promise.all(Array.from({ length: 130 }, (_, index) => create(configMap(`apps/many-${index}`, {}))));
  await deploy("one");
}, 180_000);

afterAll(async () => {
  await server?.stop();
  fs.rmSync(home, { recursive: true, force: true });
});

/** Writes Helm's record of the release apps/web, with this tag as its chart's default. */
async function deploy(tag) {
  const data = Buffer.from(fleet()["charts/web/templates/deployment.yaml"]).toString("base64");
  const chart = { templates: [{ name: "templates/deployment.yaml", data }], values: { replicas: 1, tag } };
  const release = gzipSync(JSON.stringify({ chart, config: { password: PASSWORD } })).toString("base64");
  await server.request("DELETE", "/api/v1/namespaces/apps/secrets/sh.helm.release.v1.web.v1");
  await create({ ...secret("apps/sh.helm.release.v1.web.v1", { release }), type: "helm.sh/release.v1" });
}

function deployedAt(minutes) {
  const times = { firstDeployed: at(0), lastDeployed: at(minutes) };
  const release = { name: "web", namespace: "apps", version: 1, status: "deployed", digest: "a", configDigest: "a" };
  return { storageNamespace: "apps", history: [{ ...release, ...times, chartName: "web", chartVersion: "1.0.0" }] };
}

test("a snapshot is stable, complete across pages, holds no Secret's value, and serves later runs", async () => {
  const repository = createRepository(fleet());
  const cache = scratchDirectory();
  const env = { PREFLUX_CACHE_DIR: cache };
  expect((await repository.cli(["snapshot", "--context", "reader"], { env })).stdout).toMatch(`wrote ${FILE}`);
  const text = repository.read(FILE);
  expect((await repository.cli(["snapshot", "--context", "production=plugin"], { env })).stdout).toMatch(
    "is up to date",
  );

  const snapshot = JSON.parse(text);
  expect(new Ajv({ allowUnionTypes: true }).validate(schema, snapshot)).toBe(true);
  expect(snapshot).toMatchObject({
    kubeVersion: expect.stringMatching(/^1\./),
    fluxVersion: expect.stringMatching(/^2\./),
    unread: [],
  });
  expect(snapshot.controllers[0].args).toContain("--feature-gates=OOMWatch=true");
  expect(snapshot.objects.Secret).toEqual({ "apps/database": { keys: ["password"] } });
  expect(Object.keys(snapshot.objects.ConfigMap).filter((name) => name.includes("many-"))).toHaveLength(130);
  expect(server.auditLog().some(({ requestURI }) => /configmaps\?.*continue=/.test(requestURI))).toBe(true);
  const cached = fs.readdirSync(cache, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const written = [
    text,
    ...cached.map((each) => fs.readFileSync(path.join(each.parentPath, each.name), "latin1")),
  ].join();
  for (const hidden of [PASSWORD, btoa(PASSWORD), "from-the-cluster", "Prose"]) expect(written).not.toContain(hidden);

  repository.commit();
  const queue = object("broker.test/v1", "Queue", "apps/orders", { spec: { description: 1 } });
  const report = await repository.write({ "apps/queue.yaml": yaml(queue) }).check();
  expect(findingsOf(report)).toEqual(["schema-invalid apps/queue.yaml:7"]);
  expect(report.clusters[0].kubeVersion).toBe(snapshot.kubeVersion);
});

test("with less access, the rest is used and what is missing is listed", async () => {
  const report = await createRepository(fleet()).check({ ...LIVE, contexts: ["limited"] });
  expect(report.clusters[0].kubeVersion).toMatch(/^1\./);
  expect(report.skipped.map(({ subject }) => subject)).toEqual(
    ["CustomResourceDefinition.apiextensions.k8s.io", "Deployment.apps", "Secret"].map(
      (kind) => `objects of the kind ${kind}`,
    ),
  );
});

test("an account with rights in one namespace reads that namespace", async () => {
  const worker = (namespace) => deployment(`${namespace}/worker`, { envFrom: [{ secretRef: { name: "mail" } }] });
  const repository = createRepository(fleet());
  await repository.cli(["snapshot", "--context", "tenant"]);
  const { objects, partlyRead, unread } = JSON.parse(repository.read(FILE));
  expect(objects.Secret).toEqual({ "apps/database": { keys: ["password"] } });
  expect(partlyRead.Secret).toEqual(["apps"]);
  expect(unread).toEqual(expect.arrayContaining(["Secret", "Namespace"]));
  repository.commit();
  const report = await repository.write({ "apps/a.yaml": yaml(worker("apps"), worker("flux-system")) }).check();
  expect(findingsOf(report)).toEqual(["reference-missing apps/a.yaml:20"]);
});

test.each([
  ["an exec plugin that fails", ["--context", "logged-out"], "run cloud login"],
  ["an exec plugin that is not installed", ["--context", "uninstalled"], "no-such-plugin not found"],
  ["an unreachable cluster", ["--context", "gone"], "cannot read the cluster of the context gone"],
  ["a failed login", ["--context", "expired"], "logged in"],
  ["an unknown context", ["--context", "nowhere"], "nowhere"],
  ["an unknown cluster", ["--context", "staging=reader"], "The clusters here are production"],
  ["--offline", ["--context", "reader", "--offline"], "--offline forbids"],
])("%s is exit 2", async (_, args, says) => {
  const { exitCode, stdout, stderr } = await createRepository(fleet()).cli(["check", ...args]);
  expect([exitCode, stdout, stderr]).toEqual([2, "", expect.stringContaining(says)]);
});

test("a context that syncs another path or repository is refused, and so is the repository's own kubeconfig", async () => {
  await expect(createRepository(bootstrap("staging")).check(LIVE)).rejects.toThrow("and not clusters/staging");
  const other = createRepository(fleet()).replace(
    "clusters/production/flux-system/gotk-sync.yaml",
    "shop/fleet",
    "bank/fleet",
  );
  other.commit();
  other.git("remote", "set-url", "origin", "https://git.example.com/bank/fleet.git");
  await expect(other.check(LIVE)).rejects.toThrow(
    "syncs ./clusters/production of https://git.example.com/shop/fleet.git",
  );

  const own = createRepository({ ...fleet(), ".kube/config": fs.readFileSync(process.env.KUBECONFIG) });
  for (const env of [{ KUBECONFIG: ".kube/config" }, { KUBECONFIG: "", HOME: own.root }]) {
    const { exitCode, stderr } = await own.cli(["snapshot", "--context", "reader"], { env });
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("part of the repository")]);
  }
});

test("a root that Git does not declare may sync an OCI artifact, whose URL matches no remote", async () => {
  const spec = { interval: "1m", url: "oci://registry.example.com/fleet" };
  await create(object("source.toolkit.fluxcd.io/v1", "OCIRepository", "flux-system/flux-system", { spec }));
  await merge(FLUX_OBJECTS.root, { spec: { sourceRef: { kind: "OCIRepository" } } });
  const repository = createRepository({ "clusters/production/web.yaml": yaml(helmRelease("apps/web")) });
  const { stdout } = await repository.cli(["snapshot", "--context", "reader", "--path", "clusters/production"]);
  await merge(FLUX_OBJECTS.root, { spec: { sourceRef: { kind: "GitRepository" } } });
  expect(stdout).toMatch(`wrote ${FILE}`);
});

test("variables come from a ConfigMap in the cluster, and a suspension by hand holds an edit", async () => {
  const apps = { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "settings" }] } };
  const repository = createRepository(fleet({ apps })).write(fleet({ apps, release: { values: { tag: "${TAG}" } } }));
  const { releases } = await repository.check(LIVE);
  expect(changedLines(releases[0].diff)).toContain("+- image: registry.example.com/web:from-the-cluster");
  const { stdout } = await repository.cli(["values", "apps/web", "--context", "reader"]);
  expect(stdout).toContain("${TAG} from the cluster");

  await merge(FLUX_OBJECTS.web, { spec: { suspend: true } });
  const [held, audited] = [await repository.check(LIVE), await audit({ repo: repository.root, ...LIVE })];
  await merge(FLUX_OBJECTS.web, { spec: { suspend: null } });
  for (const report of [held, audited]) {
    expect(verdictsOf(report)).toEqual({ "apps/web": "held" });
    expect(report.findings[0].help).toContain("flux resume helmrelease web -n apps --context reader");
  }
});

test("an unbumped edit is placed before a restart, after it, and after a forced upgrade", async () => {
  const repository = createRepository(fleet());
  const edit = repository.replace("charts/web/values.yaml", "one", "two").commit("Use two");
  const source = artifact(`main@sha1:${edit}`, 10);
  const applied = { lastAppliedRevision: source.artifact.revision };
  const auditWith = async (builtAt, web) => {
    await setStatuses({ source, root: applied, apps: applied, chart: artifact("1.0.0", builtAt), web });
    return audit({ repo: repository.root, ...LIVE });
  };
  const stale = await auditWith(0, deployedAt(0));
  expect(stale.releases).toMatchObject([{ verdict: "ignored", commits: [{ commit: edit }] }]);
  expect(stale.findings.map(({ help }) => help)).toEqual([
    expect.stringContaining("flux resume source chart apps-web -n flux-system --context reader && flux reconcile"),
  ]);

  const restarted = await auditWith(20, deployedAt(0));
  expect(restarted.releases).toMatchObject([{ verdict: "ignored", reason: expect.stringContaining("has rebuilt") }]);
  expect(restarted.findings[0].help).toMatch(/with `flux reconcile helmrelease web -n apps --context reader --force`/);
  const change = await repository
    .write(fleet({ release: { values: { replicas: 2 } } }))
    .replace("charts/web/values.yaml", "one", "two")
    .check(LIVE);
  expect(changedLines(change.releases[0].diff)).toContain("+- image: registry.example.com/web:two");

  await deploy("two");
  expect((await auditWith(20, deployedAt(30))).findings).toEqual([]);
  // A second restart leaves only Helm's record to show that the edit runs.
  expect((await auditWith(40, deployedAt(30))).findings).toEqual([]);
});

test("audit says what is stalled, failing or behind, and quotes no message that may hold a Secret", async () => {
  const repository = createRepository(fleet());
  const source = artifact(`main@sha1:${repository.git("rev-parse", "HEAD")}`, 0);
  repository.write({ "apps/new.yaml": yaml(helmRelease("apps/new")) }).commit();
  await setStatuses({ source, root: { lastAppliedRevision: source.artifact.revision }, apps: FAILING, web: STALLED });
  const { stdout, exitCode } = await repository.cli(["audit", "--context", "reader"]);
  expect(exitCode).toBe(1);
  expect(stdout.match(/(?<=^not running: ).*/gm)).toEqual([
    "Kustomization flux-system/apps is failing (ReconciliationFailed)",
    "HelmRelease apps/new is in Git, but not in the cluster",
    "HelmRelease apps/web has used up its retries (RetriesExceeded: Failed to upgrade after 1 attempt(s))",
    expect.stringMatching(/^GitRepository flux-system\/flux-system is at \w+, 1 commit behind/),
  ]);
  expect(stdout).toContain("flux reconcile helmrelease web -n apps --context reader --reset");
  expect(stdout).not.toContain(PASSWORD);
});

test("audit says what is in progress or marked by hand, and calls nothing absent whose name it cannot know", async () => {
  const apps = { postBuild: { substituteFrom: [{ kind: "Secret", name: "database" }] } };
  await create(secret("flux-system/database", { NAME: "web" }));
  const repository = createRepository({ ...fleet({ apps }), "apps/new.yaml": yaml(helmRelease("apps/${NAME}-two")) });
  const mark = (value) =>
    merge(FLUX_OBJECTS.apps, { metadata: { annotations: { "kustomize.toolkit.fluxcd.io/reconcile": value } } });
  await setStatuses({ web: { conditions: [condition("Ready", "Unknown", "Progressing", "Running 'upgrade'")] } });
  await mark("disabled");
  const { findings } = await audit({ repo: repository.root, ...LIVE });
  await mark(null);
  expect(findings.map(({ message }) => message).sort()).toEqual([
    "HelmRelease apps/web is still being deployed",
    expect.stringMatching(/^Kustomization flux-system\/apps has .*reconcile: disabled in the cluster/),
  ]);
});

test.each([
  ["release-stalled", { web: STALLED }],
  ["not-running", { apps: FAILING }],
])("the examples of %s", async (id, statuses) => {
  await setStatuses(statuses);
  const { examples, severity } = ruleOf(id);
  const run = ({ change = [] }) =>
    createRepository(EXAMPLE_REPOSITORY).write(applyEdits(EXAMPLE_REPOSITORY, change)).check(LIVE);
  const report = await run(examples.invalid);
  expect(findingsOf(report)).toEqual([`${id} ${examples.invalid.at}`]);
  expect(report.findings[0]).toMatchObject({ severity, message: expect.stringContaining(examples.invalid.names) });
  expect(findingsOf(await run(validChange(examples)))).toEqual([]);
});

test("a cluster that syncs nothing yet is accepted", async () => {
  await setStatuses();
  for (const url of [FLUX_OBJECTS.root, FLUX_OBJECTS.apps]) await send("DELETE", url);
  const { findings } = await audit({ repo: createRepository(fleet()).root, ...LIVE });
  expect(findings).toMatchObject([
    { message: "Kustomization flux-system/flux-system is in Git, but not in the cluster" },
  ]);
  const repository = createRepository({ ...fleet(), ...bootstrap("staging") });
  expect((await repository.cli(["snapshot", "--context", "reader"])).stderr).toMatch("could be any of the clusters");
  expect((await repository.cli(["snapshot", "--context", "staging=reader"])).stdout).toMatch(".preflux/staging.json");
});

test("in all of the above, the API server was sent nothing but reads", () => {
  expect(new Set(server.auditLog().map(({ verb }) => verb))).toEqual(new Set(["get", "list"]));
});
