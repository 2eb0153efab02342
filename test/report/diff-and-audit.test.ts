import { describe, expect, test } from "vitest";
import { formatAuditReport } from "../../src/report/audit-formats.js";
import { formatDiffReport } from "../../src/report/diff-formats.js";
import { splitByObject } from "../../src/report/diffs.js";
import {
  FORMAT_OPTIONS,
  finding,
  HEAD,
  ignoredEditReport,
  imageUpgrade,
  release,
  report,
} from "../support/sample-reports.js";

describe("preflux diff", () => {
  const mixed = report({
    releases: [
      imageUpgrade("api", "production"),
      imageUpgrade("api", "staging"),
      ...ignoredEditReport().releases,
      release({ name: "db", reason: "its chart moves to 2.0.0" }),
    ],
    skipped: [{ cluster: "production", subject: "HelmRelease apps/db", reason: "chart not cached, offline" }],
  });

  test.each(["text", "markdown"] as const)(
    "keeps what deploys apart from what does not, once each, as %s",
    (format) => {
      const output = formatDiffReport(mixed, format, FORMAT_OPTIONS);
      const [deploys, doesNot] = output.split("What does not deploy");
      expect(deploys.match(/^\+.*api:1\.1\.0/gm)).toHaveLength(1);
      expect(deploys).toMatch(/1\.0\.0`? → `?1\.1\.0/);
      expect(deploys).not.toContain("prod-2");
      expect(doesNot.match(/^\+.*web:prod-2/gm)).toHaveLength(1);
      expect(doesNot).toContain("(production, staging)");
      expect(doesNot).toContain("chart not cached, offline");
    },
  );

  test("shows diffs that differ between clusters apart", () => {
    const releases = [imageUpgrade("api", "production"), imageUpgrade("api", "staging", "2.0.0")];
    expect(formatDiffReport(report({ releases }), "text", FORMAT_OPTIONS).match(/^# .*/gm)).toEqual([
      "# upgrade HelmRelease apps/api (production)",
      "# upgrade HelmRelease apps/api (staging)",
    ]);
  });

  test("is one line when nothing changes, but a failed build does not pass for that", () => {
    expect(formatDiffReport(report(), "text", FORMAT_OPTIONS)).toBe("no rendered changes to deploy\n");
    const broken = formatDiffReport(report({ findings: [finding()] }), "text", FORMAT_OPTIONS);
    expect(broken).toContain("Kustomization flux-system/apps does not build");
    expect(broken).toContain("preflux check reports 1 error");
  });

  test("does not take changed lines for an object's header", () => {
    const diff =
      "--- /dev/null\n+++ A a\n@@ -1,2 +1,2 @@\n--- x\n+++ y\n z\n--- B b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n";
    expect(splitByObject(diff).map(({ object }) => object)).toEqual(["A a", "B b"]);
  });
});

describe("preflux audit", () => {
  const commits = [{ commit: HEAD, date: "2026-03-02", subject: "Use the new image" }];
  const releases = ignoredEditReport().releases.map((each) => ({ ...each, commits }));

  test.each(["text", "markdown"] as const)("gives each stranded edit once, with its commits, as %s", (format) => {
    const output = formatAuditReport(
      report({ releases, notes: ["A restart may have shipped it."] }),
      format,
      FORMAT_OPTIONS,
    );
    expect(output.match(/9f8e7d6`? 2026-03-02 Use the new image/g)).toHaveLength(1);
    expect(output.match(/^\+.*web:prod-2/gm)).toHaveLength(1);
    expect(output).toContain("A restart may have shipped it.");
    expect(output).toContain("2 releases with edits that Flux never deployed");
  });

  test("is one line when there are none, unless something hid the answer", () => {
    expect(formatAuditReport(report(), "text", FORMAT_OPTIONS)).toBe("no undeployed edits found in 2 clusters\n");
    const skipped = [{ cluster: "staging", subject: "HelmRelease apps/web", reason: "the history is shallow" }];
    expect(formatAuditReport(report({ skipped }), "text", FORMAT_OPTIONS)).toContain("the history is shallow");
  });
});
