import { describe, expect, test } from "vitest";
import { CHART, configMap, fleet, helmRelease, object, yaml } from "../support/fleet.js";
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const EXTRA = "charts/web/templates/extra.yaml";
const release = (spec) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", spec)) });
const source = (kind, spec) => ({
  "apps/source.yaml": yaml(
    object("source.toolkit.fluxcd.io/v1", kind, "apps/charts", { spec: { interval: "1h", ...spec } }),
  ),
});

test.each([
  ["an object twice", yaml(configMap("same", {}), configMap("same", {})), "fail"],
  ["one name in two namespaces", yaml(configMap("a/same", {}), configMap("b/same", {})), "upgrade"],
  ["a document with no kind", "apiVersion: v1\nmetadata:\n  name: a\n", "fail"],
  ["an object with no name", "apiVersion: v1\nkind: ConfigMap\n", "fail"],
])("a chart that renders %s", async (_, template, verdict) => {
  const report = await createRepository(fleet())
    .write({ [EXTRA]: template })
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
  expect(findingsOf(report)).toEqual(verdict === "fail" ? [`render-failed ${EXTRA}:1`] : []);
});

test("an absolute chart path fails", async () => {
  const report = await createRepository(fleet()).replace("apps/web.yaml", "./charts", "/charts").check();
  expect(findingsOf(report)).toEqual(["render-failed apps/web.yaml:10"]);
});

test.each([
  [{ chart: "Web_App" }, "fail"],
  [{ version: "latest" }, "fail"],
  [{ version: "v1.0.0" }, "unknown"],
  [{ version: "1.1.0" }, "upgrade"],
])("offline, a remote chart moved to %j is %s", async (edit, verdict) => {
  const chart = { chart: "web", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "charts" } };
  const report = await createRepository({
    ...fleet({ release: { chart } }),
    ...source("HelmRepository", { url: "https://charts.example.com" }),
  })
    .write(release({ chart: { ...chart, ...edit } }))
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
});

test.each([
  ["2.6.4", "fail"],
  ["2.7.0", "unknown"],
])("offline, the tag latest on Flux %s is %s", async (flux, verdict) => {
  const report = await createRepository({
    ...fleet({ flux, release: { chartRef: { kind: "OCIRepository", name: "charts" } } }),
    ...source("OCIRepository", { url: "oci://registry.example.com/web", ref: { tag: "1.0.0" } }),
  })
    .replace("apps/source.yaml", "1.0.0", "latest")
    .check();
  expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
});

describe("a chart that tells an upgrade from an install", () => {
  test.each([
    ['{{ if .Release.IsInstall }}{{ required "needed once" .Values.seed }}{{ end }}', "upgrade"],
    ['{{ if and .Release.IsUpgrade (eq .Values.tag "two") }}{{ fail "migrate first" }}{{ end }}', "fail"],
  ])("%s gives %s", async (template, verdict) => {
    const report = await createRepository({ ...fleet(), [EXTRA]: template })
      .write(release({ values: { tag: "two" } }))
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": verdict });
  });

  test("an unbumped edit to the part for upgrades is ignored", async () => {
    const template = `{{ if .Release.IsUpgrade }}\n${yaml(configMap("migration", { step: "old" }))}{{ end }}\n`;
    const report = await createRepository({ ...fleet(), [EXTRA]: template })
      .replace(EXTRA, "old", "new")
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "ignored" });
    expect(changedLines(report.releases[0].ignoredDiff)).toEqual(["-step: old", "+step: new"]);
  });
});

test("in a chart that moves, only the edited line is blamed", async () => {
  const moved = Object.entries(CHART).map(([path, text]) => [path.replace("web", "shop"), text]);
  const report = await createRepository(fleet())
    .write({ "charts/web": null, ...Object.fromEntries(moved) })
    .replace("apps/web.yaml", "charts/web", "charts/shop")
    .replace("charts/shop/values.yaml", "one", "two")
    .check();
  expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/shop/values.yaml:2"]);
});

test("a failure that a value causes points at that value first", async () => {
  const template = '{{ if eq .Values.tag "two" }}{{ fail "this tag is withdrawn" }}{{ end }}';
  const report = await createRepository({ ...fleet(), [EXTRA]: template })
    .write(release({ values: { replicas: 3, tag: "two" } }))
    .check();
  expect(findingsOf(report)).toEqual(["render-failed apps/web.yaml:17"]);
});

test("a release that loses its namespace fails under its old name", async () => {
  const report = await createRepository(fleet()).replace("apps/web.yaml", "  namespace: apps\n", "").check();
  expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
  expect(findingsOf(report)).toEqual(["namespace-missing apps/web.yaml:4"]);
});

test("before Flux 2.8 a null in a chart's defaults removes a subchart's default", async () => {
  const report = await createRepository({
    ...fleet(),
    "charts/web/charts/cache/Chart.yaml": "apiVersion: v2\nname: cache\nversion: 1.0.0\n",
    "charts/web/charts/cache/values.yaml": "limits:\n  size: small\n",
    "charts/web/charts/cache/templates/settings.yaml": yaml(
      configMap("cache", { size: "is {{ .Values.limits.size }}." }),
    ),
  })
    .append("charts/web/values.yaml", "cache:\n  limits:\n    size: null\n")
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .check();
  expect(changedLines(report.releases[0].diff)).toEqual(["-size: is small.", "+size: is ."]);
});
