import { describeObject, qualifiedName } from "../flux/kube-object.js";
import type { CommitSummary } from "../lib/git/commit-summary.js";
import { type Group, groupAlike, notableReleases } from "./groups.js";
import type { ObjectSummary, ReleaseResult, Report, Skipped } from "./report.js";

/** The diff of one release or one applied object on one cluster. */
export interface Diff {
  readonly cluster: string;
  /** `HelmRelease apps/web` */
  readonly subject: string;
  /** The verdict, or the kind of change. */
  readonly outcome: string;
  /** The diff is of a HelmRelease object itself, and not of what its chart renders. */
  readonly isManifest?: boolean;
  readonly text: string;
  /** The summaries of the objects in `text`. */
  readonly objects: readonly ObjectSummary[];
  /** Earlier commits whose ignored edits are part of `text`. */
  readonly commits: readonly CommitSummary[];
}

interface ObjectDiff {
  /** `Deployment apps/web` */
  readonly object: string;
  /** The two header lines, then the hunks. */
  readonly lines: readonly string[];
}

function releaseDiff(release: ReleaseResult, part: Pick<Diff, "text" | "objects" | "commits">): Diff {
  return {
    cluster: release.cluster,
    subject: `HelmRelease ${qualifiedName(release)}`,
    outcome: release.verdict,
    ...part,
  };
}

function groupIdentical(diffs: readonly Diff[]): Group<Diff>[] {
  const likeness = ({ cluster: _cluster, objects: _objects, ...rest }: Diff): unknown => rest;
  return groupAlike(diffs, ({ subject }) => subject, likeness);
}

/** The earlier, ignored commits that deploy now. If any edit is still ignored, they are too. */
export function shippedCommits(release: ReleaseResult): readonly CommitSummary[] {
  return release.diff && !release.ignoredDiff ? release.commits : [];
}

export function deployedDiffs(report: Report): Group<Diff>[] {
  return groupIdentical([
    ...notableReleases(report).flatMap((each) =>
      each.diff
        ? releaseDiff(each, { text: each.diff, objects: each.objects ?? [], commits: shippedCommits(each) })
        : [],
    ),
    ...report.objects
      .filter(({ diff }) => diff !== "")
      .map((each) => ({
        cluster: each.cluster,
        subject: describeObject(each),
        outcome: each.change,
        isManifest: each.kind === "HelmRelease",
        text: each.diff,
        objects: [each],
        commits: [],
      })),
  ]);
}

export function undeployedDiffs(report: Report): Group<Diff>[] {
  return groupIdentical(
    report.releases.flatMap((each) =>
      each.ignoredDiff
        ? releaseDiff(each, { text: each.ignoredDiff, objects: each.ignoredObjects ?? [], commits: each.commits })
        : [],
    ),
  );
}

/** The releases that the change affects but that have no diff, each with the reason. */
export function releasesWithoutDiff(report: Report): Skipped[] {
  return notableReleases(report)
    .filter(({ diff, ignoredDiff }) => !diff && !ignoredDiff)
    .map((release) => {
      const subject = `HelmRelease ${qualifiedName(release)}`;
      const skip = report.skipped.find((each) => each.cluster === release.cluster && each.subject === subject);
      return skip ?? { cluster: release.cluster, subject, reason: `${release.verdict}: ${release.reason}` };
    });
}

export function splitByObject(diff: string): ObjectDiff[] {
  const lines = diff.replace(/\n$/, "").split("\n");
  const objects: { object: string; lines: string[] }[] = [];
  for (const [index, line] of lines.entries()) {
    // A removed line may start with `--- ` too, but no hunk header follows it two lines on.
    const next = lines[index + 1] ?? "";
    if (line.startsWith("--- ") && next.startsWith("+++ ") && /^(@@|--- |$)/.test(lines[index + 2] ?? "")) {
      objects.push({ object: (next === "+++ /dev/null" ? line : next).slice(4), lines: [] });
    } else if (objects.length === 0) objects.push({ object: "", lines: [] });
    objects.at(-1)?.lines.push(line);
  }
  return objects;
}

function changedLines({ object, lines }: ObjectDiff): string[] {
  return lines.slice(object ? 2 : 0).filter((line) => /^[-+]/.test(line));
}

/** `+3 −1` */
export function diffSize(diff: string): string {
  const lines = splitByObject(diff).flatMap(changedLines);
  const added = lines.filter((line) => line.startsWith("+")).length;
  return `+${added} −${lines.length - added}`;
}

/** The first changed lines alone, without headers, context or the indentation that they share. */
export function excerptOf(diff: string, most = 12): { objects: ObjectDiff[]; linesLeftOut: number } {
  const objects: ObjectDiff[] = [];
  let [room, linesLeftOut] = [most, 0];
  for (const each of splitByObject(diff)) {
    const changed = changedLines(each);
    const shown = changed.slice(0, room);
    room -= shown.length;
    linesLeftOut += changed.length - shown.length;
    const indent = Math.min(...shown.map((line) => line.slice(1).search(/[^ ]/)).filter((width) => width >= 0));
    const lines = shown.map((line) => `${line[0]}   ${line.slice(1 + indent)}`.trimEnd());
    if (lines.length > 0) objects.push({ object: each.object, lines });
  }
  return { objects, linesLeftOut };
}
