import { expect, it } from "vitest";
import { linesOfAnchorKeys } from "../../../src/build/helm/unused-values/anchors.js";
import { chartOf, unusedKeys, unusedPaths } from "./small-chart.js";

const CHART = chartOf(`{{ with .Values }}
  {{ .replicaCount }} {{ .image.tag }} {{ .image.pullPolicy }} {{ toYaml .resources }} {{ .podLabels }}
  {{ .ingress.enabled }} {{ .ingress.host }} {{ .metrics.enabled }} {{ .metrics.monitor.interval }}
  {{ range .volumes }}{{ .size }} {{ .class }}{{ end }}
{{ end }}`);

it.each([
  [{ image: { pullpolicy: "a" } }, "misspelt", "image.pullPolicy"],
  [{ resuorces: { a: 1 } }, "misspelt", "resources"],
  [{ "image.tag": "a" }, "dotted", "image.tag"],
  [{ tag: "a" }, "too-shallow", "image.tag"],
  [{ interval: "a" }, "too-shallow", "metrics.monitor.interval"],
  [{ data: { size: 1, class: "a" } }, "too-shallow", "volumes.data"],
  [{ image: { resources: {} } }, "too-deep", "resources"],
  [{ image: { host: "a" } }, "misplaced", "ingress.host"],
  [{ app: { replicaCount: 1 } }, "extra-level", ""],
  [{ replicas: 1 }, "renamed", "replicaCount"],
  [{ route: { enabled: true, host: "a" } }, "renamed", "ingress"],
])("suggests what %j meant", (values, mistake, path) => {
  const suggestion = unusedKeys(CHART, values)[0].suggestion();
  expect([suggestion.mistake, suggestion.path.join(".")]).toEqual([mistake, path]);
});

it.each([
  ["an unrelated key", { jobLabels: {} }],
  ["a key with several homes", { image: { enabled: true } }],
  ["a key that is set already", { tag: "a", image: { tag: "b" } }],
  ["a scalar where a map is read", { image: { metrics: true } }],
])("suggests nothing for %s", (_, values) => {
  expect(unusedKeys(CHART, values).map(({ suggestion }) => suggestion())).toEqual([undefined]);
});

it("gives the shallowest key, also inside a list", () => {
  const values = { other: { a: { b: 1 } }, volumes: [{ size: 1 }, { sise: 1 }] };
  expect(unusedPaths(CHART, values)).toEqual(["other", "volumes[1].sise"]);
});

it("spares conventions and placeholders", () => {
  expect(unusedPaths(CHART, { enabled: true, "x-team": 1, "${KEY}": 1, other: 1 })).toEqual(["other"]);
});

it("finds the keys that hold an anchor which is used outside them", () => {
  const lines = [
    "a: &a 1",
    "b:",
    "  c: &c {d: 1}",
    "mixed: [&e 1, 2]",
    "idle: &f 1",
    "g: &f 2",
    "h: [*a, *c, *e, *f, &own 1, *own]",
  ];
  expect([...linesOfAnchorKeys(lines.join("\r\n"))]).toEqual([1, 2, 3, 4, 6]);
});

it("finds them inside a ConfigMap's text too", () => {
  expect([...linesOfAnchorKeys("data:\n  values.yaml: |\n    b: 1\n    a: &a 1\n    c: *a\n")]).toEqual([4]);
});
