import { countOf } from "../lib/phrases.js";
import type { Severity } from "../load/config/severity.js";
import { SEVERITIES } from "../plan/problem.js";
import { positionAtHead, weakeningEdits, weakeningSentence } from "./policy.js";
import { levelOf } from "./primary-location.js";
import type { Finding, Report } from "./report.js";
import { clip, LONGEST_LINE, safeLine, terminalSafe } from "./safe-text.js";
import { closingLines, findingSentences, positionOf } from "./wording.js";

// The runner drops further annotations of a step.
const MOST_PER_SEVERITY = 10;

type Properties = Record<string, string | number | undefined>;

function escapeMessage(text: string): string {
  return text.replaceAll("%", "%25").replaceAll("\n", "%0A");
}

function escapeProperty(value: string | number): string {
  return escapeMessage(safeLine(String(value)))
    .replaceAll(":", "%3A")
    .replaceAll(",", "%2C");
}

/** A workflow command that shows `message` as an annotation. */
export function annotation(severity: Severity, message: string, properties: Properties): string {
  const pairs = Object.entries(properties).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${escapeProperty(value)}`,
  );
  const line = `::${severity} ${pairs.join(",")}::${escapeMessage(terminalSafe(message))}`;
  return clip(line, LONGEST_LINE).replace(/%\w?…$/, "…");
}

function findingAnnotation(finding: Finding, report: Report): string {
  // GitHub's line numbers refer to the head, so a line that only the base has cannot be annotated.
  const primary = finding.locations.find((location) => location.side !== "base");
  const others = finding.locations.filter((location) => location !== primary);
  const message = [
    ...findingSentences(finding, report),
    ...others.map((location) => `${positionOf(location)} ${location.label}`.trimEnd()),
  ];
  return annotation(levelOf(finding), message.join("\n"), {
    file: (primary ?? finding.locations[0])?.file,
    line: primary?.line,
    col: primary?.column,
    endColumn: primary?.endColumn,
    title: `preflux: ${finding.rule}${finding.accepted ? " (accepted)" : ""}`,
  });
}

export function annotationLines(report: Report): string[] {
  const shown = SEVERITIES.flatMap((severity) =>
    report.findings.filter((finding) => levelOf(finding) === severity).slice(0, MOST_PER_SEVERITY),
  );
  const weaker = weakeningEdits(report)
    .slice(0, MOST_PER_SEVERITY)
    .map((edit) => {
      const { file, line } = positionAtHead(edit);
      return annotation("notice", weakeningSentence(edit), { file, line, title: "preflux" });
    });
  const lines = [...weaker, ...shown.map((finding) => findingAnnotation(finding, report))];
  const rest = report.findings.length - shown.length;
  const limit = `GitHub shows ${MOST_PER_SEVERITY} of each severity`;
  return rest > 0 ? [...lines, `${countOf(rest, "more finding")} not annotated: ${limit}`] : lines;
}

/** Annotations for a GitHub Actions step, then plain lines for its log. */
export function formatAnnotations(report: Report): string {
  return [...annotationLines(report), closingLines(report)].join("\n");
}
