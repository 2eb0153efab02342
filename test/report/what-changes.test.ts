import { expect, test } from "vitest";
import { formatReport } from "../../src/report/formats.js";
import { configMap, crd, deployment, fleet, helmRelease, object, secret, yaml } from "../support/fleet.js";
import { createRepository, findingsOf } from "../support/repository.js";
import { FORMAT_OPTIONS } from "../support/sample-reports.js";

const textOf = (report) => formatReport(report, "text", FORMAT_OPTIONS);
const chartAt = (version) => ({ "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: ${version}\n` });
const changesOf = ({ objects }) => Object.fromEntries(objects.map(({ name, change }) => [name, change]));

test("a values edit names its keys, its images and what restarts, and nothing from a Secret", async () => {
  const valuesFrom = [
    { kind: "Secret", name: "private" },
    { kind: "ConfigMap", name: "tuning" },
  ];
  const at = (n) => ({
    ...fleet({ release: { valuesFrom, values: { replicas: n } } }),
    "apps/values.yaml": yaml(
      secret("apps/private", {
        "values.yaml": `extra: { privatekeyname${n}: x }\nverb: secret-verb-${n}\nsidecar: hush.example.com/hush:${n}.0.0\nnote: "a&secret&note&${n}"\n`,
      }),
      configMap("apps/tuning", { "values.yaml": `tag: "${n}.0.0"\n` }),
    ),
    "charts/web/templates/more.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: web }
rules: [{ apiGroups: [""], resources: [pods], verbs: [{{ .Values.verb }}] }]
---
apiVersion: example.com/v1
kind: Widget
metadata: { name: web }
spec:
  image: {{ .Values.sidecar }}
  extra: {{ toJson .Values.extra | quote }}
  settings: {{ dict "note" .Values.note "pad" (repeat 300 "x") "size" .Values.replicas | toJson | quote }}
`,
  });
  const report = await createRepository(at(1)).write(at(2)).check();
  for (const line of [
    "value replicas 1 → 2",
    "value tag 1.0.0 → 2.0.0",
    "value changed under a secret key",
    "image registry.example.com/web 1.0.0 → 2.0.0",
    "restarts Deployment web",
    "new right Role web: <hidden> on pods",
  ])
    expect(textOf(report)).toContain(line);
  expect(JSON.stringify(report)).not.toMatch(/privatekeyname|secret-verb|hush|secret.{1,8}note/);
});

test("keys, images and version jumps are known without the chart", async () => {
  const chart = (version) => ({ chart: "db", version, sourceRef: { kind: "HelmRepository", name: "charts" } });
  const source = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "apps/charts", {
    spec: { interval: "1h", url: "https://charts.example.com" },
  });
  const at = (version, tag, password, tags) => ({
    ...fleet(),
    "apps/db.yaml": yaml(
      source,
      helmRelease("apps/db", {
        chart: chart("1.0.0"),
        values: { image: { repository: "example.com/db", tag }, password },
      }),
      helmRelease("apps/older", { chart: chart(version) }),
      ...tags.map((each, index) => deployment(`apps/app-${index}`, { image: `example.com/app-${index}:${each}` })),
    ),
  });
  const report = await createRepository(
    at("1.10.0", "15.2", "first-password", ["1.10.0", "1.2.3", "2025.12", "9876543", "1.9-alpine"]),
  )
    .write(at("1.9.0", "16.0", "other-password", ["1.9.0", "1.2", "2026.1", "1234567", "1.10-alpine"]))
    .check();
  for (const line of [
    "value image.tag 15.2 → 16.0",
    "value password changed",
    "image example.com/db 15.2 → 16.0",
    "the chart moves back from version 1.10.0 to 1.9.0",
  ])
    expect(textOf(report)).toContain(line);
  expect(JSON.stringify(report)).not.toContain("-password");
  const marked = formatReport(report, "markdown", FORMAT_OPTIONS).match(/^\| [^|]*version\*\* \| `[^`]+`/gm);
  expect(marked.map((row) => row.replaceAll("&nbsp;", " "))).toEqual([
    "| ⬇️ upgrade<br>**older version** | `apps/older`",
    "| ⬆️ upgrade<br>**major version** | `apps/db`",
    "| ✏️ update<br>**older version** | `Deployment apps/app-0`",
  ]);
  expect(
    report.findings
      .filter(({ rule }) => rule === "version-jump")
      .map(({ message }) => message)
      .sort(),
  ).toEqual([
    "the chart db goes down, from 1.10.0 to 1.9.0, in HelmRelease apps/older",
    "the image example.com/app-0 goes down, from 1.10.0 to 1.9.0, in Deployment apps/app-0",
    "the image example.com/db goes up by a major version, from 15.2 to 16.0, in HelmRelease apps/db",
  ]);
});

const claim = (name, annotations) =>
  object("v1", "PersistentVolumeClaim", name, {
    metadata: { annotations },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });
const hook = (name, event, text) => configMap(name, { text }, { annotations: { "helm.sh/hook": event } });
const OLD_OBJECTS = {
  "charts/web/templates/more.yaml": yaml(
    claim("kept", { "helm.sh/resource-policy": "keep" }),
    claim("capital", { "helm.sh/resource-policy": "Keep" }),
    claim("of-hook", { "helm.sh/hook": "pre-delete" }),
    hook("cleanup", "pre-delete", "old"),
    hook("migrate", "pre-upgrade", "old"),
  ),
};
const lost = ({ findings }) => findings.filter(({ rule }) => rule === "data-loss").flatMap(({ subjects }) => subjects);

test("an upgrade neither deletes what is kept nor deploys a pre-delete hook", async () => {
  const more = yaml(hook("cleanup", "pre-delete", "new"), hook("migrate", "pre-upgrade", "new"));
  const report = await createRepository({ ...fleet(), ...OLD_OBJECTS })
    .write({ ...chartAt("1.0.1"), "charts/web/templates/more.yaml": more })
    .check();
  expect(changesOf(report.releases[0])).toEqual({ kept: "orphan", capital: "delete", cleanup: "none", migrate: "run" });
  expect(report.releases[0].diff).not.toMatch(/kept|cleanup|of-hook/);
  expect(lost(report)).toEqual(["PersistentVolumeClaim apps/capital"]);
});

test("an uninstall leaves what is kept, and runs the pre-delete hooks", async () => {
  const report = await createRepository({ ...fleet(), ...OLD_OBJECTS })
    .write({ "apps/web.yaml": null })
    .check();
  expect(changesOf(report.releases[0])).toEqual({
    web: "delete",
    kept: "orphan",
    capital: "orphan",
    cleanup: "run",
    "of-hook": "run",
  });
  expect(lost(report)).toEqual([]);
});

test("a subchart's version label is left out of the diff, though it restarts pods", async () => {
  const labels = { app: "cache", "app.kubernetes.io/version": "{{ .Chart.AppVersion }}" };
  const workload = deployment("cache", {}, {}, labels);
  workload.spec.selector = { matchLabels: { app: "cache" } };
  const at = (n) => ({
    ...chartAt(`1.0.${n}`),
    "charts/web/charts/cache/Chart.yaml": `apiVersion: v2\nname: cache\nversion: 3.0.${n}\nappVersion: 7.${n}.0\n`,
    "charts/web/charts/cache/templates/cache.yaml": yaml(workload),
  });
  const report = await createRepository({ ...fleet(), ...at(1) })
    .write(at(2))
    .check();
  expect(report.releases[0].diff).toBeNull();
  expect(textOf(report)).toContain("a version label restarts Deployment apps/cache");
});

test("a value that the schema refuses is reported at its key, also in a ConfigMap", async () => {
  const at = (text) => ({
    ...fleet({ release: { valuesFrom: [{ kind: "ConfigMap", name: "tuning" }] } }),
    "charts/web/values.schema.json": '{ "properties": { "replicas": {}, "tag": {} }, "additionalProperties": false }',
    "apps/tuning.yaml": yaml(configMap("apps/tuning", { "values.yaml": text })),
  });
  const report = await createRepository(at("replicas: 1\n")).write(at("replicas: 2\ntagg: two\n")).check();
  expect(findingsOf(report)).toEqual(["render-failed apps/tuning.yaml:9"]);
});

test("an upgrade that leaves only a CRD behind is not said to be undeployed", async () => {
  const at = (version, names) => {
    const widgets = crd("Widget", { names });
    return { ...fleet(), ...chartAt(version), "charts/web/crds/widgets.yaml": yaml(widgets) };
  };
  const report = await createRepository(at("1.0.0", {}))
    .write(at("1.0.1", { shortNames: ["wd"] }))
    .check();
  const markdown = formatReport(report, "markdown", FORMAT_OPTIONS);
  expect(markdown).toContain("**Will not deploy:** the upgrade of HelmRelease `apps/web` does not update the CRD");
  expect(markdown).not.toContain("edits to");
});
