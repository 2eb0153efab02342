import { positionAtHead, weakeningEdits, weakeningSentence } from "./policy.js";
import { levelOf, primaryLocation } from "./primary-location.js";
import type { Report } from "./report.js";
import { safeLine } from "./safe-text.js";
import { withClusters } from "./wording.js";

/** One line for each finding, as a compiler prints them: `file:line:column: severity: message [rule]`. */
export function formatShort(report: Report): string {
  const lines = report.findings.map((finding) => {
    const { file, line, column } = primaryLocation(finding, report);
    const message = withClusters(finding.message.replace(/\s*\n\s*/g, " "), finding.clusters, report);
    const accepted = finding.accepted ? " (accepted)" : "";
    return `${safeLine(`${file}:${line}:${column}: ${levelOf(finding)}: ${message}${accepted} [${finding.rule}]`)}\n`;
  });
  const weaker = weakeningEdits(report).map((edit) => {
    const { file, line, column } = positionAtHead(edit);
    return `${safeLine(`${file}:${line}:${column}: notice: ${weakeningSentence(edit)} [policy]`)}\n`;
  });
  return [...lines, ...weaker].join("");
}
