import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { githubLinks } from "../../src/report/links.js";
import { COMMENT_BYTES, formatMarkdown } from "../../src/report/markdown/page.js";
import {
  BASE,
  finding,
  fleetReport,
  HEAD,
  ignoredEditReport,
  imageDiff,
  imageUpgrade,
  object,
  release,
  report,
  reportFilledWith,
} from "../support/sample-reports.js";

const count = (text: string, part: string) => text.split(part).length - 1;

function expectWhole(markdown: string, maxBytes = COMMENT_BYTES) {
  const html = marked.parse(markdown) as string;
  expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(maxBytes);
  expect(count(html, "<details>")).toBe(count(html, "</details>"));
  expect(html).toMatch(/<p><sub>Checked .*<\/sub><\/p>\n$/);
}

test("leads with consequences, then verdicts, findings, diffs and what was not checked", () => {
  const markdown = formatMarkdown(fleetReport(3));
  const spans = [
    "**Will not deploy:** edits to `apps/web` (eu)",
    "**Will fail:** `apps/search` (us)",
    "**Destroys:**\n> - PersistentVolumeClaim `apps/data` is deleted, with its data\n> - uninstalls `apps/legacy`",
    "**This change alters what preflux reports:** `.prefluxrc:1`",
    "| Verdict |",
    "**Fix:** run `preflux fix`, or set version to 0.1.3",
    "#### What does not deploy",
    "#### What deploys",
    "chart not cached, offline",
  ].map((part) => markdown.indexOf(part));
  expect(spans).not.toContain(-1);
  expect(spans).toEqual(spans.toSorted((a, b) => a - b));
});

test("a failing build leads even when no release has a verdict", () => {
  expect(formatMarkdown(report({ findings: [finding()] }))).toContain(
    "> **Will fail:** Kustomization `flux-system/apps` does not build",
  );
});

test("a harmless upgrade raises no alarm", () => {
  const markdown = formatMarkdown(report({ releases: [imageUpgrade("web")] }));
  expect(markdown).not.toContain("[!");
  expect(markdown).toContain("`registry.example.com/web` `1.0.0` → `1.1.0`");
});

test("a crowd of notices is folded away from the errors", () => {
  const findings = [finding(), finding(), ...Array.from({ length: 9 }, () => finding({ severity: "notice" }))];
  const [open] = formatMarkdown(report({ findings })).split("<details><summary>9 more notices");
  expect([count(open, "**Error**"), count(open, "**Notice**")]).toEqual([2, 0]);
});

test("a crowd of findings of one rule hides no other rule's", () => {
  const findings = [
    ...Array.from({ length: 12 }, () => finding()),
    finding({ rule: "data-loss", severity: "warning" }),
  ];
  const [open] = formatMarkdown(report({ findings })).split("<summary>9 more findings: <code>build-failed</code>");
  expect([count(open, "**Error**"), count(open, "**Warning**")]).toEqual([3, 1]);
});

test("the lead says each thing once", () => {
  const markdown = formatMarkdown(
    report({
      releases: [release({ verdict: "fail" })],
      objects: [object({ kind: "Namespace", namespace: null, name: "apps", change: "delete" })],
      findings: [
        finding({
          rule: "schema-invalid",
          message: "HelmRelease apps/web sets spec.intervall",
          subjects: ["HelmRelease apps/web"],
        }),
        finding({
          rule: "data-loss",
          severity: "warning",
          message: "Flux will delete Namespace apps",
          subjects: ["Namespace apps"],
        }),
      ],
    }),
  );
  expect(markdown.match(/^> \S.*/gm)).toEqual([
    "> [!CAUTION]",
    "> **Will fail:** `apps/web` (production)",
    "> **Destroys:** Flux will delete Namespace apps",
  ]);
});

test("a trailer can be copied in one piece", () => {
  const findings = [finding({ notes: ["add to a commit message: Preflux-Accept: data-loss:apps"] })];
  expect(formatMarkdown(report({ findings }))).toContain("message: `Preflux-Accept: data-loss:apps`");
});

test("a single cluster takes no column", () => {
  expect(
    formatMarkdown(report({ releases: [release({ diff: imageDiff("web", "1", "2") })] }, ["production"])).match(
      /^\|.*/gm,
    ),
  ).toEqual([
    "| Verdict | Release | Why |",
    "| :-- | :-- | :-- |",
    "| ⬆️&nbsp;upgrade | `apps/web` | its values change |",
  ]);
});

test("alike clusters share a row and a diff", () => {
  const markdown = formatMarkdown(ignoredEditReport());
  expect(markdown.match(/^\|.*apps\/web.*/gm)).toEqual([expect.stringContaining("| production, staging |")]);
  expect(count(markdown, "<details>")).toBe(1);
});

test("lines link to the commit that has them", () => {
  const linkTo = githubLinks("https://git.example.com/o/r", { base: BASE, head: HEAD });
  const markdown = formatMarkdown(fleetReport(1), { linkTo });
  expect(markdown).toContain(`(https://git.example.com/o/r/blob/${HEAD}/charts/web/Chart.yaml#L3)`);
  expect(markdown).toContain(`(https://git.example.com/o/r/blob/${BASE}/apps/data.yaml#L2)`);
  expect(linkTo({ file: "a (b)/c.md", line: 2, column: 1, label: "" })).toMatch(/\/a%20%28b%29\/c\.md\?plain=1#L2$/);
});

describe("over the size limit", () => {
  test("diffs are cut before findings and verdicts, and the comment says where they are", () => {
    const markdown = formatMarkdown(fleetReport(200), { restIsIn: "the job summary" });
    expectWhole(markdown);
    expect(markdown).toMatch(/\*\*Cut to fit:\*\* \d+ diffs\. The rest is in the job summary\./);
    expect(markdown).toContain("`data-loss`");
    expect(markdown).toContain("`apps/service-200`");
    expect(markdown).toContain("+          image: registry.example.com/web:prod-2");
  });

  test("one huge diff keeps some of its objects and leaves room for the others", () => {
    const diff = Array.from({ length: 900 }, (_, index) => imageDiff(`part-${index}`, "日本", "語")).join("");
    const markdown = formatMarkdown(report({ releases: [release({ diff }), imageUpgrade("small")] }));
    expectWhole(markdown);
    expect(markdown).toMatch(/\d+ more objects left out for size/);
    expect(markdown).toContain("+          image: registry.example.com/small:1.1.0");
  });

  test("no diff is shown at the cost of a finding", () => {
    const findings = Array.from({ length: 2000 }, () => ignoredEditReport().findings[0]);
    const markdown = formatMarkdown({ ...fleetReport(), findings });
    expectWhole(markdown);
    expect(markdown).toMatch(/Cut to fit:\*\* \d+ findings/);
    expect(count(markdown, "```diff")).toBeLessThanOrEqual(2);
  });

  test.each([4000, 9000, COMMENT_BYTES])("whatever the report, %i bytes are enough", (maxBytes) => {
    for (const sample of [fleetReport(500), reportFilledWith("語|`".repeat(30_000))])
      expectWhole(formatMarkdown(sample, { maxBytes }), maxBytes);
  });
});
