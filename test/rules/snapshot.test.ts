import { expect, test } from "vitest";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { printSnapshot } from "../../src/load/cluster-facts/snapshot.js";
import { churns } from "../../src/load/cluster-facts/summaries.js";
import {
  bootstrap,
  configMap,
  deployment,
  fleet,
  gitRepository,
  kustomization,
  object,
  yaml,
} from "../support/fleet.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const FILE = ".preflux/production.json";
const properties = { apiVersion: { type: "string" }, kind: { type: "string" } };
const SNAPSHOT = {
  schemaVersion: 1,
  kubeVersion: "1.32.1",
  fluxVersion: "2.5.1",
  controllers: [],
  apiVersions: ["broker.test/v1", "metrics.k8s.io/v1beta1", "v1"],
  crds: {
    "queues.broker.test": {
      group: "broker.test",
      names: { kind: "Queue" },
      scope: "Namespaced",
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { properties } } }],
    },
  },
  objects: {
    ConfigMap: {
      "apps/pruned": { keys: [], kustomization: "flux-system/apps" },
      "flux-system/vars": { keys: ["TAG"] },
    },
    Namespace: { apps: {}, "by-hand": {}, "flux-system": {} },
    Secret: { "apps/database": { keys: ["password"] } },
    "StorageClass.storage.k8s.io": { standard: {} },
  },
  unread: [],
};
const withSnapshot = (files, more = {}) =>
  createRepository({ ...files, [FILE]: printSnapshot({ ...SNAPSHOT, ...more }) });
const fromKey = (key) => ({ name: key.toUpperCase(), valueFrom: { secretKeyRef: { name: "database", key } } });
const claim = (name, storageClassName) =>
  object("v1", "PersistentVolumeClaim", `apps/${name}`, {
    spec: { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });

test("what neither Git nor the snapshot has is an error, which says how old the snapshot is", async () => {
  const envFrom = [
    { secretRef: { name: "database" } },
    { secretRef: { name: "mail" } },
    { configMapRef: { name: "pruned" } },
  ];
  const report = await withSnapshot(fleet())
    .write({
      "apps/worker.yaml": yaml(
        deployment(
          "apps/worker",
          { envFrom, env: [fromKey("password"), fromKey("user")] },
          { serviceAccountName: "unread" },
        ),
        ...[configMap("by-hand/a", {}), configMap("nowhere/b", {})],
        ...[claim("a", "standard"), claim("b", "premium"), claim("c", "manual")],
        ...[object("broker.test/v1", "Queue", "apps/a"), object("other.test/v1", "Topic", "apps/a")],
      ),
    })
    .check();
  const snapshot = /the snapshot \.preflux\/production\.json \(0 days old, committed on [\d-]+\)/;
  expect(
    report.findings.map(({ severity, message }) => `${severity} ${message.replace(snapshot, "…")}`).sort(),
  ).toEqual([
    "error ConfigMap apps/pruned, named in the configMapRef of Deployment apps/worker, is neither in Git nor in …",
    "error Namespace nowhere, which ConfigMap nowhere/b needs, is neither in Git nor in …",
    "error Secret apps/database has no key user in …, and Deployment apps/worker uses it",
    "error Secret apps/mail, named in the secretRef of Deployment apps/worker, is neither in Git nor in …",
    "error StorageClass premium, named in the storageClassName of PersistentVolumeClaim apps/b, is neither in Git nor in …",
    "error Topic apps/a uses other.test/v1, but the CRD of Topic is neither in Git nor in …",
  ]);
  expect(report.clusters[0]).toMatchObject({ fluxVersion: "2.6.4", kubeVersion: "1.32.1" });
});

test.each([
  [{ valuesKey: "password", targetPath: "tag" }, [], "unknown"],
  [{ valuesKey: "passwd", targetPath: "tag" }, ["passwd"], "fail"],
  [{}, ["values.yaml"], "fail"],
  [{ optional: true }, [], "unknown"],
])("valuesFrom a Secret of the snapshot, with %j", async (entry, missing, verdict) => {
  const valuesFrom = [{ kind: "Secret", name: "database", ...entry }];
  const report = await withSnapshot(fleet())
    .write(fleet({ release: { valuesFrom } }))
    .check();
  expect(report.findings.flatMap(({ message }) => /has no key (\S+)/.exec(message)?.[1] ?? [])).toEqual(missing);
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
});

test("the names of variables are known", async () => {
  const apps = { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "vars" }] } };
  const report = await withSnapshot(fleet({ apps }))
    .write({ "apps/settings.yaml": yaml(configMap("apps/settings", { a: "v${TAG}", b: "v${REGION}" })) })
    .check();
  expect(findingsOf(report).filter((line) => !line.startsWith("not-checked"))).toEqual([
    "variable-undefined apps/settings.yaml:8",
  ]);
});

test("it gives the Flux that Git does not name, and an edit to it is pointed out and not applied", async () => {
  const repository = withSnapshot({
    "flux-system/gotk-sync.yaml": yaml(gitRepository("flux-system"), kustomization("flux-system", "./")),
  });
  const [{ name }] = (await repository.check()).clusters;
  const report = await repository
    .write({ [`.preflux/${name}.json`]: printSnapshot({ ...SNAPSHOT, unread: ["Service"] }) })
    .check();
  expect(report.clusters[0].fluxVersion).toBe("2.5.1");
  expect(report.findings).toEqual([]);
  expect(report.policyEdits).toMatchObject([
    { file: `.preflux/${name}.json`, label: expect.stringContaining("the snapshot") },
  ]);
});

test("a file that is not a snapshot is an error, but a byte-order mark and CRLF are not", async () => {
  const repository = createRepository(fleet());
  const check = (text) => repository.write({ [FILE]: text }).check();
  await expect(check("{")).rejects.toThrow(`${FILE} cannot be read as JSON`);
  await expect(check('{"schemaVersion":2}')).rejects.toThrow("reads only 1");
  await expect(check(JSON.stringify({ ...SNAPSHOT, objects: [] }))).rejects.toThrow("/objects must be object");
  const saved = `\uFEFF${printSnapshot(SNAPSHOT).replaceAll("\n", "\r\n")}`;
  expect((await check(saved)).clusters[0].kubeVersion).toBe("1.32.1");
});

test("a staged change is checked against the staged snapshot, also where its Kustomization's neighbours are deferred", async () => {
  const worker = deployment("apps/worker", { envFrom: [{ secretRef: { name: "mail" } }] });
  const repository = withSnapshot({
    ...fleet(),
    "clusters/production/other.yaml": yaml(kustomization("other", "./other")),
    "other/settings.yaml": yaml(configMap("apps/kept", {})),
  });
  repository.write({ "apps/worker.yaml": yaml(worker) }).git("add", "--all");
  const objects = { ...SNAPSHOT.objects, Secret: { "apps/mail": { keys: [] } } };
  repository.write({ [FILE]: printSnapshot({ ...SNAPSHOT, objects }) });
  expect(findingsOf(await repository.check({ staged: true }))).toEqual(["reference-missing apps/worker.yaml:20"]);
  expect(findingsOf(await repository.check({ configFrom: "base" }))).toEqual(["reference-missing apps/worker.yaml:20"]);
  expect(findingsOf(await repository.check())).toEqual([]);
});

test("a kind that was read in some namespaces shows absence only there", async () => {
  const worker = (namespace) => deployment(`${namespace}/worker`, { envFrom: [{ secretRef: { name: "mail" } }] });
  const report = await withSnapshot(fleet(), { unread: ["Secret"], partlyRead: { Secret: ["apps"] } })
    .write({ "apps/a.yaml": yaml(worker("apps")), "apps/b.yaml": yaml(worker("by-hand")) })
    .check();
  expect(findingsOf(report)).toEqual(["reference-missing apps/a.yaml:20"]);
  expect(report.skipped).toContainEqual(expect.objectContaining({ reason: expect.stringContaining("only in apps") }));
});

test.each([
  ["broker.test/v1/Queue", SNAPSHOT, "upgrade"],
  ["monitoring.test/v1", SNAPSHOT, "fail"],
  ["monitoring.test/v1", undefined, "unknown"],
  ["metrics.k8s.io/v1beta1/PodMetrics", SNAPSHOT, "unknown"],
])("a chart that insists on %s", async (api, snapshot, verdict) => {
  const guard = `{{ if and .Values.watch (not (.Capabilities.APIVersions.Has "${api}")) }}{{ fail "no API" }}{{ end }}`;
  const files = { ...fleet(), "charts/web/templates/guard.yaml": guard };
  const report = await (snapshot ? withSnapshot(files) : createRepository(files))
    .write(fleet({ release: { values: { watch: true } } }))
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
});

test("a snapshot of no cluster is pointed out", async () => {
  const staging = { ...bootstrap("staging"), ".preflux/staging.json": printSnapshot(SNAPSHOT) };
  const repository = withSnapshot({ ...fleet(), ...staging, ".preflux/old.json": printSnapshot(SNAPSHOT) });
  const { notes } = await repository.write(fleet({ release: { values: { tag: "two" } } })).check();
  expect(notes).toEqual([expect.stringContaining(".preflux/old.json is not read")]);
  expect((await repository.check({ clusters: ["production"] })).notes).toEqual([]);
});

test.each([
  ["settings", {}, false],
  ["settings-7h4k9c2mbt", {}, true],
  ["tls-x8k2p", { generateName: "tls-", ownerReferences: [{ kind: "Certificate" }] }, true],
  ["tls", { ownerReferences: [{ kind: "Certificate" }] }, false],
  ["lock", { ownerReferences: [{ kind: "Pod" }] }, true],
  ["sh.helm.release.v1.web.v3", { labels: { owner: "helm" } }, true],
])("whether the ConfigMap %s churns", (name, metadata, expected) => {
  expect(churns(toKubeObject(configMap(`apps/${name}`, {}, metadata)))).toBe(expected);
});
