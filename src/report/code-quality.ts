import { sha256 } from "../lib/hash.js";
import type { Severity } from "../load/config/severity.js";
import { positionAtHead, weakeningEdits, weakeningSentence } from "./policy.js";
import { levelOf, primaryLocation } from "./primary-location.js";
import type { Report } from "./report.js";
import { inertJson } from "./safe-text.js";
import { fixOf, withClusters } from "./wording.js";

const SEVERITIES = { error: "critical", warning: "minor", notice: "info" } as const satisfies Record<Severity, string>;

/** GitLab's Code Quality report. */
export function formatCodeQuality(report: Report): string {
  const issues = report.findings.map((finding) => {
    const { file, line } = primaryLocation(finding, report);
    const message = withClusters(finding.message, finding.clusters, report) + (finding.accepted ? " (accepted)" : "");
    return {
      description: finding.help ? `${message}. Fix: ${fixOf(finding)}` : message,
      check_name: finding.rule,
      fingerprint: finding.fingerprint,
      severity: SEVERITIES[levelOf(finding)],
      location: { path: file, lines: { begin: line } },
    };
  });
  const weaker = weakeningEdits(report).map((edit) => ({
    description: weakeningSentence(edit),
    check_name: "policy",
    fingerprint: sha256(`${edit.file}|${edit.line}|${edit.label}`).slice(0, 32),
    severity: SEVERITIES.notice,
    location: { path: edit.file, lines: { begin: positionAtHead(edit).line } },
  }));
  return inertJson([...issues, ...weaker]);
}
