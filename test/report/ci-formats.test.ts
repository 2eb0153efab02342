import { expect, test } from "vitest";
import { formatReport } from "../../src/report/formats.js";
import { FORMAT_OPTIONS, finding, report } from "../support/sample-reports.js";

const at = (file: string, line: number, side?: "base") => ({ file, line, column: 3, label: "", side });
const common = { clusters: ["staging"], notes: [], help: "", fixable: false };
const SAMPLE = report({
  findings: [
    finding({
      ...common,
      rule: "a",
      message: 'bad <"x"> &\nmore',
      help: "mend it",
      locations: [at("gone.yaml", 9, "base"), at("a.yaml", 2)],
    }),
    finding({ ...common, rule: "b", severity: "warning", message: "deleted", locations: [at("gone.yaml", 9, "base")] }),
    finding({ ...common, rule: "c", message: "no file", accepted: true, locations: [] }),
  ],
  skipped: [{ cluster: "staging", subject: "HelmRelease apps/db", reason: "offline" }],
});

test("short has one line for each finding, at a line that the head has", () => {
  expect(formatReport(SAMPLE, "short", FORMAT_OPTIONS).split("\n")).toEqual([
    'a.yaml:2:3: error: bad <"x"> & more (staging) [a]',
    "gone.yaml:1:1: warning: deleted (staging) [b]",
    "clusters/staging:1:1: notice: no file (staging) (accepted) [c]",
    "",
  ]);
});

test("gitlab has the fields that Code Quality requires", () => {
  const issues = JSON.parse(formatReport(SAMPLE, "gitlab", FORMAT_OPTIONS));
  expect(issues[0]).toEqual({
    description: 'bad <"x"> &\nmore (staging). Fix: mend it',
    check_name: "a",
    fingerprint: SAMPLE.findings[0].fingerprint,
    severity: "critical",
    location: { path: "a.yaml", lines: { begin: 2 } },
  });
  expect(issues.map(({ severity }) => severity)).toEqual(["critical", "minor", "info"]);
  expect(formatReport(report(), "gitlab", FORMAT_OPTIONS)).toBe("[]\n");
});

test.each([
  ["error", 1],
  ["warning", 2],
  ["never", 0],
] as const)("junit with --fail-on %s has %i failures", (failOn, failures) => {
  const xml = formatReport(SAMPLE, "junit", { ...FORMAT_OPTIONS, failOn });
  expect(xml).toContain(`<testsuite name="preflux" tests="5" failures="${failures}" errors="0" skipped="1">`);
  expect([xml.split("<testcase ").length - 1, xml.split("<failure ").length - 1]).toEqual([5, failures]);
  expect(xml).toContain("bad &#60;&#34;x&#34;&#62; &#38;\nmore");
});

test("junit has a test case even with no findings", () => {
  expect(formatReport(report(), "junit", FORMAT_OPTIONS)).toMatch(/tests="1" failures="0".*no findings in 2 clusters/s);
});
