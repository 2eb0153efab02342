import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { hasNews } from "../../src/report/groups.js";
import { formatText } from "../../src/report/terminal/check.js";
import { snippetOf } from "../../src/report/terminal/snippet.js";
import { imageChange } from "../../src/report/wording.js";
import {
  finding,
  fleetReport,
  HEAD,
  ignoredEditReport,
  imageDiff,
  imageUpgrade,
  object,
  release,
  report,
} from "../support/sample-reports.js";

const text = (fields) => formatText(report(fields), false);
const SKIPPED = ["db", "cache"].map((name) => ({
  cluster: "production",
  subject: `HelmRelease apps/${name}`,
  reason: "offline",
}));

test("an ignored edit reads like a compiler's error", () => {
  expect(formatText(ignoredEditReport(), false)).toBe(`\
error[chart-edit-ignored]: Flux will not deploy this edit to apps/web (production, staging)
  --> charts/web/values-prod.yaml:2:8
2 |   tag: prod-2
  |        ^^^^^^ edited, and read through valuesFiles
  ::: charts/web/Chart.yaml:3:10
3 | version: 0.1.2
  |          ----- unchanged, so Flux keeps its stored chart

  not deployed:  Deployment apps/web
  -   image: registry.example.com/web:prod-1
  +   image: registry.example.com/web:prod-2

  = the edit may deploy later without warning, as part of an unrelated upgrade
  = fix: run preflux fix, or set version to 0.1.3

ignored   apps/web (production, staging): the chart changed but its version did not

1 error in 2 clusters (4 Kustomizations, 6 HelmReleases); 2 releases affected
`);
});

test("all is well in one line, which admits what was assumed, silenced and not checked", () => {
  expect(text({})).toBe("no findings in 2 clusters (4 Kustomizations, 6 HelmReleases); no rendered changes\n");
  expect(text({ skipped: SKIPPED, silenced: 1, notes: ["Flux 2.9 is assumed.", "Flux 2.9 is assumed."] })).toMatch(
    /^no findings .*; 1 finding silenced; 2 items not checked .*; note: Flux 2\.9 is assumed\.\n$/,
  );
});

test("notes that share the one line are not run together", () => {
  expect(text({ notes: ["One.", "Two."] })).toMatch(/; note: One; note: Two\.\n$/);
});

test("a whole-repository run lists what was skipped by reason, and claims nothing about changes", () => {
  const output = text({ scope: "all", base: null, skipped: SKIPPED });
  expect(output).toContain(
    "not checked:\n  - HelmRelease apps/db and HelmRelease apps/cache (production)\n    offline\n",
  );
  expect(output).not.toContain("no rendered changes");
});

test("a report on one cluster does not name it on every line", () => {
  const fields = { releases: [imageUpgrade("web")], objects: [object()], findings: [finding()], skipped: SKIPPED };
  const output = formatText(report({ ...fields, scope: "all" }, ["production"]), false);
  expect(output).toContain("upgrade   apps/web: ");
  expect(output).not.toContain("(production)");
});

test("many reasons with one code take one entry", () => {
  const skipped = Array.from({ length: 70 }, (_, index) => ({
    ...SKIPPED[0],
    subject: `r${index}`,
    code: "unreachable" as const,
    reason: `not rendered: chart ${index}`,
  }));
  expect(text({ scope: "all", skipped: [...skipped, SKIPPED[0]] }).match(/^ {4}\S.*/gm)).toEqual([
    "    not rendered: chart 0 (and 69 reasons like it, in the JSON report)",
    "    offline",
  ]);
});

test("preflux fix is named beside the alternative that it takes", () => {
  const findings = [finding({ fixable: true, help: "bump it, or use Revision" })];
  expect(text({ findings })).toContain("= fix: run preflux fix, or bump it, or use Revision\n");
});

test("releases share a line only when they share their clusters", () => {
  const diff = imageDiff("web", "1", "2");
  const releases = [
    ...["production", "staging"].flatMap((cluster) => [
      release({ cluster, name: "a", diff }),
      release({ cluster, name: "b", diff }),
    ]),
    release({ cluster: "staging", name: "c", diff }),
    release({ name: "d", verdict: "fail", reason: "no such chart" }),
    release({ name: "e", routine: true }),
    release({ name: "f", routine: true, reason: "another" }),
  ];
  expect(text({ releases }).split("\n").slice(0, 4)).toEqual([
    "fail      apps/d (production): no such chart",
    "upgrade   apps/a and apps/b (production, staging): its values change",
    "upgrade   apps/c (staging): its values change",
    expect.stringMatching(/^upgrade {3}apps\/e and apps\/f \(production\): the rendered output does not change/),
  ]);
});

test("a failure that a finding has just spelt out is not repeated", () => {
  const reason = "the chart does not render:\nline 3";
  const releases = [release({ name: "web", verdict: "fail", reason })];
  const findings = [finding({ rule: "render-failed", message: reason })];
  expect(text({ releases, findings })).toContain("fail      apps/web (production): see render-failed above\n");
  expect(text({ releases })).toContain("fail      apps/web (production): the chart does not render:\n");
});

test("upgrades with an empty diff share a line and are no news, unless they were not rendered", () => {
  const releases = [release({ name: "a", reason: "its chart moves" }), release({ name: "b", routine: true })];
  const upgradeLines = (fields) => text(fields).match(/^upgrade.*/gm);
  expect(upgradeLines({ releases })).toEqual([
    "upgrade   apps/a and apps/b (production): the rendered output does not change, but Helm runs",
  ]);
  expect(hasNews(report({ releases }))).toBe(false);
  const unrendered = { releases: [releases[0], release({ name: "db" })], skipped: SKIPPED };
  expect(upgradeLines(unrendered)).toEqual([
    "upgrade   apps/db (production): its values change",
    "upgrade   apps/a (production): the rendered output does not change, but its chart moves",
  ]);
  expect(hasNews(report(unrendered))).toBe(true);
});

test("an upgrade shows its images and the earlier edits that it ships, but no diff", () => {
  const commits = [{ commit: HEAD, date: "2026-03-02", subject: "Raise limits" }];
  const output = text({ releases: [{ ...imageUpgrade("web"), commits }] });
  expect(output).toContain("image registry.example.com/web 1.0.0 → 1.1.0");
  expect(output).toContain("ships an earlier, ignored edit: 9f8e7d6 2026-03-02 Raise limits");
  expect(output).toContain("preflux diff");
  expect(output).not.toContain("containerPort");
});

test("a long list of objects is cut, and deletions come first", () => {
  const objects = [
    ...Array.from({ length: 30 }, (_, index) => object({ name: `c${index}` })),
    object({ change: "delete" }),
  ];
  const lines = text({ objects }).split("\n");
  expect(lines[0]).toBe("delete    ConfigMap apps/settings (production)");
  expect(lines[10]).toBe("… and 21 more objects: 21 to update");
});

test("a long list of plain upgrades is cut, and no other verdict is", () => {
  const releases = Array.from({ length: 30 }, (_, index) => [
    imageUpgrade(`up-${index}`),
    release({ name: `bad-${index}`, verdict: "fail", reason: `cause ${index}` }),
  ]).flat();
  const output = text({ releases });
  expect([output.match(/^fail/gm).length, output.match(/^upgrade/gm).length]).toEqual([30, 20]);
  expect(output).toContain("\n… and 10 more releases: 10 to upgrade\n");
});

test("a HelmRelease with a verdict is not listed again as an object", () => {
  const objects = ["web", "renamed-only"].map((name) => object({ kind: "HelmRelease", name }));
  expect(text({ releases: [imageUpgrade("web")], objects }).match(/^update.*/gm)).toEqual([
    "update    HelmRelease apps/renamed-only (production)",
  ]);
});

test("the lines that will not deploy are capped", () => {
  const ignoredDiff = Array.from({ length: 10 }, (_, index) => imageDiff(`s${index}`, "1", "2")).join("");
  const output = text({ findings: [finding({ ignoredDiff })] });
  expect(output.match(/not deployed:/g)).toHaveLength(6);
  expect(output).toContain("… and 8 more lines (preflux diff)");
});

test("an accepted finding is marked and not counted as an error", () => {
  const output = text({ findings: [finding({ accepted: true })] });
  expect(output).toMatch(/^accepted error\[build-failed\]/);
  expect(output).toContain("\n1 accepted finding in 2 clusters");
});

test("a location without its line keeps its label, and says when it is gone", () => {
  const locations = [{ file: "secret.yaml", line: 120, column: 3, label: "removed", side: "base" as const }];
  expect(text({ findings: [finding({ locations })] })).toContain(
    "    --> secret.yaml:120:3 (before this change)\n    | removed\n",
  );
});

test("colour adds nothing that the words do not say", () => {
  const colored = formatText(fleetReport(3), true);
  expect(colored).toContain("\u001b[31m");
  expect(stripVTControlCharacters(colored)).toBe(formatText(fleetReport(3), false));
});

describe("the underline", () => {
  const under = (line: string, word: string) => {
    const column = line.indexOf(word) + 1;
    return snippetOf(line, { file: "f", line: 1, column, endColumn: column + word.length, label: "" });
  };

  test.each([
    ["名前: 値です", "値です", 6, 6],
    ["cafe\u0301: x", "x", 6, 1],
    ["👨‍👩‍👧 ⚠️ 🇪🇺: x", "x", 10, 1],
    ["\tkey: x", "x", 9, 1],
    ["a\u001bb: x", "x", 10, 1],
    ["##[a]: x", "x", 8, 1],
  ])("counts terminal cells in %j", (line, word, offset, width) => {
    expect(under(line, word)).toMatchObject({ offset, width });
  });

  test("stays on its word in a very long line", () => {
    const { text, offset, width } = under(`${"a".repeat(5000)}HERE${"b".repeat(5000)}`, "HERE");
    expect(text.length).toBeLessThanOrEqual(120);
    expect(text.slice(offset, offset + width)).toBe("HERE");
  });

  test("marks one cell past the end of the line", () => {
    expect(snippetOf("key:", { file: "f", line: 1, column: 9, label: "" })).toEqual({
      text: "key:",
      offset: 4,
      width: 1,
    });
  });
});

test.each([
  ["localhost:5000/web:1", "localhost:5000/web:2", "localhost:5000/web 1 → 2"],
  ["localhost:5000/web", "localhost:5001/web", "localhost:5000/web → localhost:5001/web"],
  [
    `web:1@sha256:${"a".repeat(64)}`,
    `web:1@sha256:${"b".repeat(64)}`,
    "web 1@sha256:aaaaaaaaaaaa… → 1@sha256:bbbbbbbbbbbb…",
  ],
  ["web", "web:2", "web → web:2"],
  [null, "web:2", "web:2 added"],
  ["web:1", null, "web:1 removed"],
])("an image that goes from %s to %s", (before, after, expected) => {
  expect(imageChange({ before, after }, String)).toBe(expected);
});
