// For the formats that give each finding exactly one position and one level.
import type { Severity } from "../load/config/severity.js";
import type { Finding, Location, Report } from "./report.js";

/** An accepted finding is shown, but must not look like a failure. */
export function levelOf(finding: Finding): Severity {
  return finding.accepted ? "notice" : finding.severity;
}

/** Where a finding that no file causes is shown: at its cluster's directory. */
export function clusterLocation(finding: Finding, report: Report): Location {
  const cluster = report.clusters.find(({ name }) => finding.clusters.includes(name));
  return { file: cluster?.path || ".", line: 1, column: 1, label: "" };
}

/** The first line that the head has. A finding with lines only at the base is shown at the top of its file. */
export function primaryLocation(finding: Finding, report: Report): Location {
  const [first] = finding.locations;
  const atHead = finding.locations.find(({ side }) => side !== "base");
  return atHead ?? (first ? { file: first.file, line: 1, column: 1, label: "" } : clusterLocation(finding, report));
}
