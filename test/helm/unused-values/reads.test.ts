import { describe, expect, it } from "vitest";
import { chartReads } from "../../../src/build/helm/unused-values/reads.js";
import { chartOf, metadata, unusedPaths } from "./small-chart.js";

const VALUES = { a: { b: { used: 1, unused: 2 } } };
const define = (body, name = "t") => `{{ define "${name}" }}${body}{{ end }}`;

it.each([
  ["fields", "{{ .Values.a.b.used }}{{/* .Values.a.b.unused */}}"],
  ["both sides of a branch", "{{ if true }}{{ else if false }}{{ (.Values.a).b.used }}{{ end }}"],
  ["with", "{{ with .Values.a }}{{ with .c }}{{ else with .b }}{{ .used }}{{ end }}{{ end }}"],
  ["range", "{{ range $k, $v := .Values.a }}{{ $k }}{{ $v.used }}{{ end }}"],
  ["range over names", '{{ range list "c" "used" }}{{ index $.Values.a.b . }}{{ end }}'],
  ["range over a dict", '{{ range $k, $_ := dict "used" 1 }}{{ get $.Values.a.b $k }}{{ end }}'],
  ["an assignment in a branch", "{{ $v := dict }}{{ if 1 }}{{ $v = .Values.a.b }}{{ end }}{{ $v.used }}"],
  ["an assignment that replaces", "{{ $v := .Values.a.b }}{{ $v.used }}{{ $v = dict }}{{ toYaml $v }}"],
  ["a shadowed variable", "{{ $v := dict }}{{ with $v := .Values.a.b }}{{ $v.used }}{{ end }}{{ toYaml $v }}"],
  [
    "an assignment before break",
    "{{ $v := 0 }}{{ range until 2 }}{{ $v = $.Values.a.b }}{{ if . }}{{ break }}{{ end }}{{ $v = 0 }}{{ end }}{{ $v.used }}",
  ],
  ["the next round of a loop", "{{ $v := dict }}{{ range until 2 }}{{ $v.used }}{{ $v = $.Values.a.b }}{{ end }}"],
  [
    "a write in a loop",
    '{{ $d := dict }}{{ range until 2 }}{{ $d.k.used }}{{ $_ := set $d "k" $.Values.a.b }}{{ end }}',
  ],
  ["template", `${define("{{ $.used }}")}{{ template "t" .Values.a.b }}`],
  ["block", '{{ block "t" .Values.a }}{{ .b.used }}{{ end }}'],
  ["a definition that nothing calls", `${define("{{ toYaml .Values }}")}{{ .Values.a.b.used }}`],
  ["a dict as argument", `${define("{{ .x.used }}")}{{ include "t" (dict "x" .Values.a.b "root" $) }}`],
  [
    "a list as argument",
    `${define("{{ (index . 1).used }}{{ toYaml (first .) }}")}{{ include "t" (list 1 .Values.a.b) }}`,
  ],
  [
    "a computed name",
    `${define("{{ .used }}", "k.x")}${define("{{ .unused }}")}{{ include (printf "k.%s" .Values.k) .Values.a.b }}`,
  ],
  ["a computed key", '{{ index .Values.a.b (printf "us%s" .Release.Name) }}'],
  [
    "a key from a named template",
    `${define("{{ if . }}used{{ else }}c{{ end }}")}{{ get .Values.a.b (include "t" 1) }}`,
  ],
  ["a key made from a name", '{{ index .Values.a.b ("used-x" | trimSuffix "-x" | camelcase | untitle) }}'],
  ["a dotted path", '{{ $v := .Values }}{{ range splitList "." "a.b.used" }}{{ $v = index $v . }}{{ end }}{{ $v }}'],
  ["dig", '{{ dig "a" "b" "used" 0 .Values.AsMap }}'],
  ["hasKey", '{{ hasKey .Values.a.b "used" }}'],
  ["pick", '{{ toYaml (pick .Values.a.b "used") }}'],
  ["pluck", '{{ pluck "used" .Values.a.b dict | first }}'],
  ["default and its kin", '{{ (.Values.c | default (ternary .Values.a.b dict true) | required "m").used }}'],
  ["merge", "{{ $d := dict }}{{ $_ := mustMergeOverwrite $d (deepCopy .Values.a) }}{{ $d.b.used }}"],
  ["a write to the context", '{{ $_ := set . "Values" .Values.a }}{{ .Values.b.used }}'],
  ["append", "{{ $l := list }}{{ range .Values.a }}{{ $l = append $l . }}{{ end }}{{ range $l }}{{ .used }}{{ end }}"],
  ["toYaml and back", `${define("{{ toYaml . | nindent 0 }}")}{{ (include "t" .Values.a | fromYaml).b.used }}`],
  [
    "a string or a map",
    '{{ if kindIs "string" .Values.a.b }}{{ .Values.a.b }}{{ else }}{{ .Values.a.b.used }}{{ end }}',
  ],
  ["tpl of a literal", '{{ tpl "{{ .used }}" .Values.a.b }}'],
])("follows %s", (_, template) => {
  expect(unusedPaths(chartOf(template), VALUES)).toEqual(["a.b.unused"]);
});

it.each([
  ["toYaml", "{{ toYaml .Values.a | nindent 2 }}"],
  ["an unknown function", "{{ toToml .Values.a }}"],
  ["a checksum", "{{ toJson .Values | sha256sum }}"],
  ["a computed key", "{{ index .Values.a.b .Values.k }}"],
  ["keys", "{{ keys .Values.a.b }}"],
  ["YAML among other text", `${define("k: {{ toJson . }}")}{{ (include "t" .Values.a | fromYaml).k }}`],
  ["recursion", `${define('{{ range . }}{{ include "t" . }}{{ end }}')}{{ include "t" .Values }}`],
  ["a walk to any depth", "{{ $v := .Values }}{{ range .Values.keys }}{{ $v = index $v . }}{{ end }}"],
])("counts all keys as read by %s", (_, template) => {
  expect(unusedPaths(chartOf(`{{ .Values.a.b.used }}${template}`), VALUES)).toEqual([]);
});

it("reads NOTES.txt and included files, but not partials or crds", () => {
  const chart = chartOf('{{ include (print $.Template.BasePath "/_a.tpl") .Values.a }}', {
    "templates/NOTES.txt": "{{ .Values.notes }}",
    "templates/_a.tpl": "{{ .b }}",
    "templates/_b.tpl": "{{ .Values.partial }}",
    "crds/a.yaml": "{{ .Values.crd }}",
  });
  expect(unusedPaths(chart, { notes: 1, a: { b: 1 }, partial: 1, crd: 1 })).toEqual(["partial", "crd"]);
});

describe("tpl", () => {
  it.each([
    "{{ tpl .Values.text.k . }}",
    "{{ tpl (toYaml .Values.text | indent 2) . }}",
    "{{ range .Values.text }}{{ tpl (trim .) $ }}{{ end }}",
    `${define("k: {{ .Values.text.k }}")}{{ tpl (include "t" .) . }}`,
  ])("runs the strings in the values that reach %s", (template) => {
    const values = { text: { k: "{{ .Values.a }}" }, plain: "{{ .Values.b }}", a: 1, b: 1 };
    expect(unusedPaths(chartOf(`${template}{{ .Values.plain }}`), values)).toEqual(["b"]);
  });

  it("runs defaults, keys, and pieces that do not parse alone", () => {
    const chart = chartOf("{{ tpl (toYaml .Values.text) . }}", { "values.yaml": "text: {k: '{{ .Values.a }}'}" });
    const text = { "{{ .Values.b }}": ["{{ if .Values.c }}", "{{ end }}"] };
    expect(unusedPaths(chart, { text, a: 1, b: 1, c: 1, d: 1 })).toEqual(["d"]);
  });

  it.each([
    '{{ tpl (.Files.Get "conf/a.ini") . }}',
    '{{ tpl (.Files.Glob "conf/*.ini").AsConfig . }}',
    '{{ range $path, $_ := .Files.Glob "**.ini" }}{{ tpl ($.Files.Get $path) $ }}{{ end }}',
    '{{ range .Files.Glob "conf/*" }}{{ tpl (toString .) $ }}{{ end }}',
  ])("runs the files that reach %s", (template) => {
    const chart = chartOf(template, { "conf/a.ini": "{{ .Values.a }}", "README.md": "{{ .Values.b }}" });
    expect(unusedPaths(chart, { a: 1, b: 1 })).toEqual(["b"]);
  });
});

describe("subcharts", () => {
  const withDatabase = (dependency, template = "", files = {}) =>
    chartOf(template, {
      "Chart.yaml": metadata("app", { dependencies: [{ name: "db", version: "1.0.0", ...dependency }] }),
      "charts/x/Chart.yaml": metadata("db"),
      "charts/x/templates/a.yaml": "{{ .Values.size }}{{ .Values.global.zone }}",
      ...files,
    });

  it("read under their alias, and read globals at every level", () => {
    const global = { zone: 1, other: 1 };
    const values = { global, db: { size: 1 }, store: { size: 1, other: 1, global } };
    const unused = ["global.other", "db", "store.other", "store.global.other"];
    expect(unusedPaths(withDatabase({ alias: "store" }), values)).toEqual(unused);
  });

  it("have conditions and tags that Helm reads", () => {
    const values = { db: { on: false, off: true }, other: true, tags: { back: true, front: true } };
    const chart = withDatabase({ condition: "db.on,other", tags: ["back"] });
    expect(unusedPaths(chart, values)).toEqual(["db.off", "tags.front"]);
  });

  it("export values, and lend their context", () => {
    const imports = { "import-values": ["data", { child: "net", parent: "to" }] };
    const chart = withDatabase(imports, "{{ .Values.a }}{{ .Values.to.port }}{{ .Subcharts.db.Values.lent }}");
    const db = { exports: { data: { a: 1 } }, net: { port: 1, other: 1 }, lent: 1 };
    expect(unusedPaths(chart, { db })).toEqual(["db.net.other"]);
  });

  it("that are libraries only define templates, which the parent may replace", () => {
    const chart = withDatabase({}, `${define("{{ .Values.own }}", "u")}{{ include "t" . }}`, {
      "charts/x/Chart.yaml": metadata("db", { type: "library" }),
      "charts/x/templates/_a.tpl": define('{{ .Values.a }}{{ include "u" . }}') + define("{{ .Values.b }}", "u"),
    });
    expect(unusedPaths(chart, { a: 1, b: 1, own: 1 })).toEqual(["b"]);
  });

  it("that are missing may read their own values, globals and what their templates are given", () => {
    const files = { "Chart.yaml": metadata("app", { dependencies: [{ name: "db" }] }) };
    const chart = chartOf(
      '{{ .Values.db.a }}{{ .Values.global.a }}{{ .Values.c.a }}{{ include "t" .Values.c }}',
      files,
    );
    expect(unusedPaths(chart, { db: { b: 1 }, global: { b: 1 }, c: { b: 1 }, d: 1 })).toEqual(["d"]);
  });
});

it("does not know what a chart reads when it does not parse or takes too many steps", () => {
  const doubling = Array.from({ length: 40 }, (_, n) => define(`{{ template "t${n + 1}" . }}`.repeat(2), `t${n}`));
  const endless = chartOf(`${doubling.join("")}{{ template "t0" . }}`);
  expect(chartReads(endless, {}, { steps: 10_000 })).toEqual({
    status: "unknown",
    code: "over-budget",
    reason: "its templates take more than 10000 steps to follow",
  });
  expect(chartReads(chartOf("{{ if 1 }}"), {}).reason).toBe("app/templates/main.yaml does not parse: if has no end");
});

it("shares a cache entry among releases unless their template strings differ, and stores no value", () => {
  const stored = new Map();
  const cache = { getJson: (key) => stored.get(key), putJson: (key, value) => stored.set(key, value) };
  const template = "{{ index .Values (tpl .Values.text .) }}";
  const chart = chartOf(template);
  const first = chartReads(chart, { text: "hunter2" }, { cache });
  expect(chartReads(chartOf(template), { text: "{{ .Release.Name }}" }, { cache })).toBe(first);
  expect(chartReads(chart, { text: "hunter2{{ .Values.a }}" }, { cache })).not.toEqual(first);
  expect(JSON.stringify([...stored])).not.toContain("hunter2");
});

describe("the values that are used with lookup", () => {
  const LOOKUP = 'lookup "v1" "Secret" "apps"';
  const pathsIn = (template) =>
    chartReads(chartOf(`{{ .Values.before }}${template}{{ .Values.after }}`), {}).lookups.map(({ paths }) =>
      paths.map((keys) => keys.join(".")),
    );

  it.each([
    ["an argument", `{{ ${LOOKUP} .Values.a.b }}`],
    ["a part of an argument", `{{ $name := printf "%s-db" .Values.a.b }}{{ ${LOOKUP} $name }}`],
    ["a condition around it", `{{ with .Values.a }}{{ if .b }}{{ ${LOOKUP} "db" }}{{ end }}{{ .c }}{{ end }}`],
    ["a fallback", `{{ $live := ${LOOKUP} "db" }}{{ .Values.c }}{{ $live.data | default .Values.a.b }}`],
    [
      "a branch that it decides",
      `${define(`{{ ${LOOKUP} "db" }}`)}{{ if include "t" . }}{{ else }}{{ .Values.a.b }}{{ end }}`,
    ],
  ])("include %s", (_, template) => {
    expect(pathsIn(template)).toEqual([["a.b"]]);
  });

  it("are none if nothing calls the template that holds it", () => {
    expect(pathsIn(define(`{{ ${LOOKUP} .Values.a }}`))).toEqual([]);
  });
});
