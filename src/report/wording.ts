// Sentences that several formats share. They are plain text, which each format makes safe in its own way.

import { splitImage } from "../flux/images.js";
import { describeObject, qualifiedName } from "../flux/kube-object.js";
import { unique } from "../lib/collections.js";
import type { CommitSummary } from "../lib/git/commit-summary.js";
import { countOf, listOf } from "../lib/phrases.js";
import type { Severity } from "../load/config/severity.js";
import { SEVERITIES } from "../plan/problem.js";
import { emptyUpgrades, notableObjects, notableReleases } from "./groups.js";
import { weakeningEdits, weakeningSentence } from "./policy.js";
import type { Finding, ImageChange, Location, Report } from "./report.js";
import { safeLine } from "./safe-text.js";

export type Quote = (text: string) => string;

const EVERY_COMMIT = "reconcileStrategy: Revision upgrades on every commit";

export function countFindings(report: Report, severity: Severity): number {
  return report.findings.filter((finding) => finding.severity === severity && !finding.accepted).length;
}

/** `production, staging`, or `all 12 clusters` */
export function clusterList(clusters: readonly string[], report: Report): string {
  if (clusters.length > 3 && clusters.length === report.clusters.length) return `all ${clusters.length} clusters`;
  return clusters.length > 6 ? listOf(clusters, 5) : clusters.join(", ");
}

/** Adds the clusters in brackets, unless the report has only one. `quote` makes their names safe for the format. */
export function withClusters(text: string, clusters: readonly string[], report: Report, quote: Quote = String): string {
  return clusters.length === 0 || report.clusters.length < 2
    ? text
    : `${text} (${quote(clusterList(clusters, report))})`;
}

export function fixOf({ help, fixable }: Finding): string {
  if (!fixable) return help;
  // Advice that is written as sentences cannot follow "or".
  return /^[A-Z].*\.$/s.test(help) ? `${help} Or run preflux fix.` : `run preflux fix, or ${help}`;
}

/** A finding as a few lines of plain text, for formats that carry its primary location apart. */
export function findingSentences(finding: Finding, report: Report): string[] {
  return [
    withClusters(finding.message, finding.clusters, report),
    ...finding.notes,
    ...(finding.help ? [`Fix: ${fixOf(finding)}`] : []),
  ];
}

export function positionOf({ file, line, column, side }: Location): string {
  return `${file}:${line}:${column}${side === "base" ? " (before this change)" : ""}`;
}

/** `registry/web: 1.2 → 1.3`, with `quote` around each part that comes from the repository. */
export function withShortDigest(image: string): string {
  return image.replace(/(sha256:[0-9a-f]{12})[0-9a-f]{52}$/, "$1…");
}

export function imageChange({ before, after }: ImageChange, quote: Quote): string {
  if (before === null) return `${quote(after ?? "")} added`;
  if (after === null) return `${quote(before)} removed`;
  const [old, next] = [splitImage(before), splitImage(after)];
  if (old.name !== next.name || !old.version || !next.version) return `${quote(before)} → ${quote(after)}`;
  const short = (version: string): string => quote(withShortDigest(version));
  return `${quote(old.name)} ${short(old.version)} → ${short(next.version)}`;
}

export function commitLine({ commit, date, subject }: CommitSummary): string {
  return `${commit.slice(0, 7)} ${date} ${subject}`;
}

/** The one sentence for all upgrades with an empty diff, if there are any. */
export function emptyUpgradeSentence(report: Report): string | undefined {
  const upgrades = emptyUpgrades(report);
  if (upgrades.length === 0) return undefined;
  const names = listOf(unique(upgrades.map(qualifiedName)));
  const subject = withClusters(names, unique(upgrades.map(({ cluster }) => cluster)), report);
  const reasons = unique(upgrades.map(({ routine, reason }) => (routine ? EVERY_COMMIT : reason)));
  const restarting = unique(
    upgrades.flatMap(({ objects = [] }) => objects.filter(({ restarts }) => restarts).map(describeObject)),
  );
  const labels = restarting.length > 0 ? `; a version label restarts ${listOf(restarting)}` : "";
  return `${subject}: the rendered output does not change, but ${reasons.length > 1 ? "Helm runs" : reasons[0]}${labels}`;
}

/** `1 error` and `2 warnings`, from counts by their noun. A count of zero is left out. */
export function countsOf(counts: Record<string, number>): string[] {
  return Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? countOf(count, noun) : []));
}

/** `1 error, 2 warnings`, or `no findings` */
export function findingCounts(report: Report): string {
  const bySeverity = Object.fromEntries(SEVERITIES.map((severity) => [severity, countFindings(report, severity)]));
  const accepted = report.findings.filter((finding) => finding.accepted).length;
  return countsOf({ ...bySeverity, "accepted finding": accepted }).join(", ") || "no findings";
}

function effects(report: Report): string | undefined {
  const touched = countsOf({ release: notableReleases(report).length, object: notableObjects(report).length });
  if (touched.length > 0) return `${listOf(touched)} affected`;
  const mayHideChanges = report.scope === "all" || report.findings.length > 0;
  return mayHideChanges ? undefined : "no rendered changes";
}

/** What follows the count of findings in the closing line: what was looked at, and what was not. */
export function coverage(report: Report, hint = " (--all lists them)"): string {
  const sum = (key: "kustomizations" | "helmReleases"): number =>
    report.clusters.reduce((total, cluster) => total + cluster[key], 0);
  const size = `${countOf(sum("kustomizations"), "Kustomization")}, ${countOf(sum("helmReleases"), "HelmRelease")}`;
  const listing = report.scope === "all" ? "" : hint;
  return [
    ` in ${countOf(report.clusters.length, "cluster")} (${size})`,
    effects(report),
    report.silenced > 0 && `${countOf(report.silenced, "finding")} silenced`,
    report.skipped.length > 0 && `${countOf(report.skipped.length, "item")} not checked${listing}`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** The notes and the closing line, as lines that are safe in a log. */
export function closingLines(report: Report): string {
  const weaker = weakeningEdits(report).map((edit) => `${weakeningSentence(edit)}, at ${positionOf(edit)}`);
  const notes = [...report.notes, ...weaker].map((note) => `note: ${safeLine(note)}\n`);
  return `${notes.join("")}${findingCounts(report)}${coverage(report)}\n`;
}
