import { marked } from "marked";
import { expect, test } from "vitest";
import { refusedValue } from "../../src/build/helm/rendering/schema-error.js";
import { imageEdits } from "../../src/flux/images.js";
import { Tree } from "../../src/lib/git/tree.js";
import { formatAuditReport } from "../../src/report/audit-formats.js";
import { formatDiffReport } from "../../src/report/diff-formats.js";
import { withEmbeddedData } from "../../src/report/findings/embedded.js";
import { unifiedDiff } from "../../src/report/findings/object-diff.js";
import { formatReport } from "../../src/report/formats.js";
import { formatMarkdown } from "../../src/report/markdown/page.js";
import { crdChange } from "../../src/report/summaries/crds.js";
import { newRights } from "../../src/report/summaries/rights.js";
import { fixOf } from "../../src/report/wording.js";
import { crd, object } from "../support/fleet.js";
import {
  FORMAT_OPTIONS,
  finding,
  HEAD,
  ignoredEditReport,
  imageDiff,
  release,
  report,
  reportFilledWith,
} from "../support/sample-reports.js";

function diffOf(old: string, now: string) {
  const [before, after] = withEmbeddedData({ data: { file: old } }, { data: { file: now } }, (value) => value);
  return unifiedDiff({ title: "ConfigMap a", before, after }).split("\n").slice(2);
}
const changed = (lines: string[]) => lines.filter((line) => /^[-+]/.test(line)).map((line) => line.replace(/ +/, " "));

test("a one-line dashboard is compared by its structure", () => {
  const dashboard = (expr) =>
    JSON.stringify({ panels: Array.from({ length: 99 }, (_, id) => ({ id, expr: id === 50 ? expr : "up" })) });
  const lines = diffOf(dashboard("up"), dashboard("down"));
  expect(lines[0]).toMatch(/@@ data\.file \(parsed JSON\)\.panels$/);
  expect(changed(lines)).toEqual(["- - expr: up", "+ - expr: down"]);
});

test("embedded YAML is parsed only where that gives a shorter diff, and a change of layout alone still shows", () => {
  expect(changed(diffOf("a:\n  b: 1\n  c: 2\n", "a:\n    c: 2\n    b: 3\n"))).toEqual(["- b: 1", "+ b: 3"]);
  expect(diffOf("# why\na: 1\n", "# why\na: 2\n").join()).toContain("# why");
  expect(changed(diffOf("a: 1 # old\n", "a: 1 # new\n"))).toEqual(["- a: 1 # old", "+ a: 1 # new"]);
});

test("a long line keeps the part that differs", () => {
  const lines = changed(
    diffOf(`${"a".repeat(9000)}OLD${"b".repeat(9000)}`, `${"a".repeat(9000)}NEW${"b".repeat(9000)}`),
  );
  expect(lines).toEqual([
    expect.stringMatching(/^-.{1,200}aOLDb.{1,200}$/),
    expect.stringMatching(/^\+.{1,200}aNEWb.{1,200}$/),
  ]);
});

test.each(["text", "markdown", "github", "junit", "short"] as const)(
  "no line of %s is over 2,000 characters",
  (format) => {
    for (const text of ["@someone & ".repeat(900), "\u001b".repeat(3000)]) {
      for (const print of [formatReport, formatDiffReport, formatAuditReport]) {
        const output = print(reportFilledWith(text), format, FORMAT_OPTIONS);
        expect(Math.max(...output.split("\n").map((line) => line.length))).toBeLessThanOrEqual(2000);
        if (format === "markdown")
          expect((marked.parse(output) as string).replace(/<code.*?<\/code>/gs, "")).not.toContain("@someone");
      }
    }
  },
);

test("a CRD is summarised by its versions and fields", () => {
  const withSpec = (properties) => crd("Widget", { schema: { properties: { spec: { properties } } } });
  const text = { type: "string" };
  const before = withSpec({ gone: text, size: text, name: text, ports: { items: { properties: {} } } });
  const after = withSpec({
    size: { type: "integer" },
    name: { ...text, description: "New" },
    ports: { items: { properties: { tls: { properties: { on: text } } } } },
  });
  after.spec.versions.push({ name: "v2", served: true }, { name: "v3", served: false });
  expect(crdChange(before, after)).toEqual({
    versionsAdded: ["v2"],
    versionsRemoved: [],
    fieldsAdded: ["spec.ports[].tls"],
    fieldsRemoved: ["spec.gone"],
    fieldsChanged: ["spec.size"],
  });
});

test("only rights that no old rule gave are new", () => {
  const rbac = (kind, rest) => object("rbac.authorization.k8s.io/v1", kind, "web", rest);
  const rule = (group, resources, verbs, resourceNames?) => ({ apiGroups: [group], resources, verbs, resourceNames });
  const before = rbac("ClusterRole", {
    rules: [rule("apps", ["*"], ["get"]), rule("", ["secrets"], ["get"], ["one"])],
  });
  const after = rbac("ClusterRole", {
    rules: [rule("apps", ["deployments/scale"], ["get", "patch"]), rule("", ["secrets", "pods"], ["list", "get"])],
  });
  expect(newRights(before, after)).toEqual(["patch on deployments.apps/scale", "get, list on secrets, pods"]);
  const binding = (...names) =>
    rbac("ClusterRoleBinding", {
      roleRef: { kind: "ClusterRole", name: "admin" },
      subjects: names.map((name) => ({ kind: "Group", name })),
    });
  expect(newRights(binding("a"), binding("b", "a"))).toEqual(["ClusterRole admin for Group b"]);
});

test("a custom resource's image counts, and a repository without a tag does not", () => {
  const at = (image) => ({ kind: "Prometheus", spec: { image } });
  expect(imageEdits(at("prom:v1"), at("prom:v2"))).toEqual([
    { before: "prom:v1", after: "prom:v2", path: ["spec", "image"] },
  ]);
  expect(imageEdits(at("localhost:5000/a"), at("localhost:5000/b"))).toEqual([]);
});

test("the comment shows workloads first, summarises a CRD and names what it leaves out", () => {
  const big = (title, lines) => `--- ${title}\n+++ ${title}\n@@ -1 +1 @@\n${"+some text that changes\n".repeat(lines)}`;
  const boards = Array.from({ length: 40 }, (_, index) => big(`ConfigMap apps/board-${index}`, 30));
  const diff = [
    ...boards,
    big("CustomResourceDefinition widgets", 3000),
    big("StatefulSet apps/db", 200),
    imageDiff("web", "1", "2"),
  ].join("");
  const summary = { ...crdChange(undefined, undefined), fieldsRemoved: ["spec.size"] };
  const objects = [
    {
      kind: "CustomResourceDefinition",
      namespace: null,
      name: "widgets",
      change: "update" as const,
      images: [],
      crd: summary,
    },
  ];
  const markdown = formatMarkdown(report({ releases: [release({ diff, objects })] }));
  expect(markdown.match(/^\+\+\+ .*/gm)?.slice(0, 2)).toEqual(["+++ StatefulSet apps/db", "+++ Deployment apps/web"]);
  expect(markdown).toContain("- CRD `widgets`: removes field `spec.size`");
  expect(markdown).toContain("**CRDs:** 1 changed, 1 field removed");
  expect(markdown).toMatch(/\d+ more objects left out for size:\* `ConfigMap apps\/board-\d+`/);
  expect(markdown.length).toBeLessThan(30_000);
});

test("the comment shows a change that a dashboard repeats once, and every hunk of a workload", () => {
  const hunk = (line, edit = "plugin") => `@@ -${line} +${line} @@ panels\n id: ${line}\n-${edit}: 1\n+${edit}: 2\n`;
  const hunks = [hunk(1), hunk(20, "expr"), hunk(40), hunk(60)].join("");
  const shown = (title) =>
    formatMarkdown(report({ releases: [release({ diff: `--- ${title}\n+++ ${title}\n${hunks}` })] }));
  expect(shown("ConfigMap apps/board")).toContain(
    `${hunk(1)}# … and the same change in 2 more places\n${hunk(20, "expr")}\`\`\``,
  );
  expect(shown("Deployment apps/web")).toContain(hunks);
});

test("a dashboard gets room after other objects, however small it is", () => {
  const part = (title, field, lines) =>
    `--- ${title}\n+++ ${title}\n@@ -1 +1 @@ ${field}\n${"+a change\n".repeat(lines)}`;
  const diff =
    part("ConfigMap apps/board", "data.a (parsed JSON)", 40) + part("PrometheusRule apps/alerts", "spec", 50);
  const markdown = formatMarkdown(report({ releases: [release({ diff })] }), { bytesForOthers: 700 });
  expect(markdown.match(/^\+\+\+ .*/gm)).toEqual(["+++ PrometheusRule apps/alerts"]);
});

test("a row with several images leaves out a registry, unless it changes", () => {
  const images = [
    { before: "example.com/shop/web:1.0", after: "example.com/shop/web:1.1" },
    { before: "example.com/shop/db:1.0", after: "example.org/shop/db:1.0" },
  ];
  expect(formatMarkdown(report({ releases: [release({ images, diff: imageDiff("web", "1.0", "1.1") })] }))).toContain(
    "· `shop/web` `1.0` → `1.1`<br>· `example.com/shop/db:1.0` → `example.org/shop/db:1.0`",
  );
});

test("preflux fix is offered after advice that is written as sentences", () => {
  const help = "Flux 2.9 removes it. Use image.toolkit.fluxcd.io/v1.";
  expect(fixOf(finding({ help, fixable: true }))).toBe(`${help} Or run preflux fix.`);
});

test("an audit starts with a summary", () => {
  const commits = ["2026-03-02", "2025-11-20"].map((date) => ({ commit: HEAD, date, subject: "Edit" }));
  const audit = report({ releases: ignoredEditReport().releases.map((each) => ({ ...each, commits })) });
  expect(formatAuditReport(audit, "text", FORMAT_OPTIONS).split("\n").slice(0, 2)).toEqual([
    "2 releases with edits that Flux never deployed in 2 clusters:",
    "  apps/web (production, staging): 2 commits since 2025-11-20 (+1 −1)",
  ]);
  expect(formatAuditReport(audit, "markdown", FORMAT_OPTIONS)).toMatch(/^###.*\n\n\| Release \| Never deployed/);
});

test.each([
  ["web:\n- at '': additional properties 'tagg', 'x' not allowed", ["tagg"]],
  ["web:\n- at '': 'allOf' failed\n  - at '/env/0/a~1b': got number, want string", ["env", 0, "a/b"]],
  ["web:\n- (root): Additional property tagg is not allowed", ["tagg"]],
  ["cache:\n- image.tag: Invalid type. Expected: string, given: integer", ["cache", "image", "tag"]],
])("the key that a schema refuses is found in %j", (violations, path) => {
  const files = Tree.fromContents([
    ["Chart.yaml", Buffer.from("name: web")],
    ["charts/cache/Chart.yaml", Buffer.from("name: cache")],
  ]);
  const error = `Error: values don't meet the specifications of the schema(s) in the following chart(s):\n${violations}\n`;
  expect(refusedValue(error, { name: "web", files } as never).path).toEqual(path);
});
