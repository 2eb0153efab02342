import type { FailOn } from "../load/config/severity.js";
import { primaryLocation } from "./primary-location.js";
import { type Finding, fails, type Report } from "./report.js";
import { clip, LONGEST_LINE, safeLine, terminalSafe } from "./safe-text.js";
import { closingLines, findingSentences, positionOf, withClusters } from "./wording.js";

type Attributes = Readonly<Record<string, string | number>>;

/** XML 1.0 has no way to write U+FFFE and U+FFFF. `terminalSafe` has replaced the other such characters. */
function escapeXml(text: string): string {
  return text.replace(/[&<>"]/g, (each) => `&#${each.charCodeAt(0)};`).replace(/[\ufffe\uffff]/g, "\ufffd");
}

/** A line has up to four such texts, and must stay within the limit for a line. */
function shortXml(text: string): string {
  return clip(escapeXml(text), LONGEST_LINE / 4 - 50).replace(/&[#\d]*…$/, "…");
}

function element(name: string, attributes: Attributes, content = ""): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${shortXml(safeLine(String(value)))}"`);
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}

function text(lines: readonly string[]): string {
  return terminalSafe(lines.join("\n")).split("\n").map(shortXml).join("\n");
}

function findingCase(finding: Finding, report: Report, isFailure: boolean): string {
  const location = primaryLocation(finding, report);
  const message = withClusters(finding.message, finding.clusters, report);
  const positions = finding.locations.map((each) => `${positionOf(each)} ${each.label}`.trimEnd());
  const details = text([...findingSentences(finding, report), ...positions]);
  const result = isFailure
    ? element("failure", { type: finding.severity, message }, details)
    : element("system-out", {}, `${finding.accepted ? "accepted" : finding.severity}: ${details}`);
  // Test reports show only one of the cases that have the same name.
  const name = `${positionOf(location)}: ${message}`;
  return element("testcase", { classname: finding.rule, name, file: location.file, line: location.line }, result);
}

/** One test case for each finding, which fails if the finding fails the run, and one for each item not checked. */
export function formatJunit(report: Report, failOn: FailOn = "error"): string {
  const failing = new Set(report.findings.filter((finding) => fails({ ...report, findings: [finding] }, failOn)));
  const cases = [
    // Always there, since some CI systems refuse a report without tests.
    element(
      "testcase",
      { classname: "preflux", name: "summary" },
      element("system-out", {}, text([closingLines(report)])),
    ),
    ...report.findings.map((finding) => findingCase(finding, report, failing.has(finding))),
    ...report.skipped.map(({ cluster, subject, reason }) => {
      const name = withClusters(subject, [cluster].filter(Boolean), report);
      return element("testcase", { classname: "not checked", name }, element("skipped", { message: reason }));
    }),
  ];
  const totals = { name: "preflux", tests: cases.length, failures: failing.size, errors: 0 };
  const body = `\n${cases.map((each) => `  ${each}\n`).join("")}`;
  const suite = element("testsuite", { ...totals, skipped: report.skipped.length }, body);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, `\n${suite}\n`)}\n`;
}
