import type * as Sarif from "sarif";
import { uniqueBy } from "../lib/collections.js";
import type { Severity } from "../load/config/severity.js";
import type { FormatOptions } from "./formats.js";
import { urlPath } from "./links.js";
import { weakeningEdits, weakeningSentence } from "./policy.js";
import { clusterLocation, levelOf } from "./primary-location.js";
import type { Finding, Location, Report } from "./report.js";
import { inertJson } from "./safe-text.js";
import { findingSentences, withClusters } from "./wording.js";

const LEVELS = { error: "error", warning: "warning", notice: "note" } as const satisfies Record<Severity, string>;
// Code scanning keeps no more locations of one result.
const MOST_LOCATIONS = 100;

/** SARIF reads `[text](target)` in a plain message as a link. */
function messageOf(text: string): Sarif.Message {
  return { text: text.replaceAll("](", "\\](") };
}

function locationOf({ file, line, column, endColumn, label, side }: Location): Sarif.Location {
  // Regions refer to the head, so a line that only the base has is named in words.
  const region = side === "base" ? { startLine: 1 } : { startLine: line, startColumn: column, endColumn };
  const text = side === "base" ? `line ${line} before this change: ${label}` : label;
  return {
    physicalLocation: { artifactLocation: { uri: urlPath(file), uriBaseId: "%SRCROOT%" }, region },
    message: text ? messageOf(text) : undefined,
  };
}

function resultOf(finding: Finding, ruleIndex: number, report: Report): Sarif.Result {
  const [primary = clusterLocation(finding, report), ...related] = finding.locations.slice(0, MOST_LOCATIONS);
  return {
    ruleId: finding.rule,
    ruleIndex,
    // GitHub ignores `suppressions`, and would fail its own check for an error.
    level: LEVELS[levelOf(finding)],
    message: messageOf(findingSentences(finding, report).join("\n")),
    locations: [locationOf(primary)],
    relatedLocations: related.map((location, index) => ({ id: index + 1, ...locationOf(location) })),
    // The first is the only key that GitHub matches alerts by.
    partialFingerprints: { primaryLocationLineHash: finding.fingerprint, "preflux/v1": finding.fingerprint },
    // SARIF wants this on all of a run's results or on none.
    suppressions: finding.accepted ? [{ kind: "external", justification: "Accepted for this change." }] : [],
    properties: { clusters: finding.clusters, fixable: finding.fixable },
  };
}

export function formatSarif(report: Report, options: FormatOptions): string {
  const uncatalogued = report.findings.map(({ rule, severity }) => ({ id: rule, severity, summary: rule }));
  const rules = uniqueBy([...options.rules, ...uncatalogued], ({ id }) => id);
  const ids = rules.map(({ id }) => id);
  const remarks = [
    ...report.notes,
    ...report.skipped.map(
      ({ cluster, subject, reason }) => `Not checked: ${withClusters(subject, [cluster], report)}: ${reason}`,
    ),
  ];
  const run: Sarif.Run = {
    tool: {
      driver: {
        name: "preflux",
        version: options.toolVersion,
        rules: rules.map(({ id, severity, summary }) => ({
          id,
          shortDescription: { text: summary },
          fullDescription: { text: summary },
          help: { text: `Run "preflux rules ${id}" for an explanation with an example.` },
          defaultConfiguration: { level: LEVELS[severity] },
        })),
      },
    },
    invocations: [
      {
        executionSuccessful: true,
        toolExecutionNotifications: [
          ...weakeningEdits(report).map(
            (edit): Sarif.Notification => ({
              level: "warning",
              message: messageOf(weakeningSentence(edit)),
              locations: [locationOf(edit)],
            }),
          ),
          ...remarks.map((text): Sarif.Notification => ({ level: "note", message: messageOf(text) })),
        ],
      },
    ],
    columnKind: "utf16CodeUnits",
    results: report.findings.map((finding) => resultOf(finding, ids.indexOf(finding.rule), report)),
  };
  const log: Sarif.Log = { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
  return inertJson(log);
}
