import type { CommitSummary } from "../../lib/git/commit-summary.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { type Diff, diffSize, splitByObject } from "../diffs.js";
import { type Group, skippedGroups } from "../groups.js";
import type { Report, Skipped } from "../report.js";
import { withClusters } from "../wording.js";
import type { Room } from "./room.js";
import { blocks, bullets, code, fenced, folded, htmlCode, prose } from "./syntax.js";

const MOST_COMMITS = 10;

interface Folds {
  readonly folds: readonly string[];
  /** How many diffs are missing, in whole or in part. */
  readonly cut: number;
}

export function commitList(commits: readonly CommitSummary[]): string {
  const items = commits.map((each) => `${code(each.commit.slice(0, 7))} ${prose(`${each.date} ${each.subject}`)}`);
  const more = items.length - MOST_COMMITS;
  return bullets(more > 0 ? [...items.slice(0, MOST_COMMITS), `and ${more} more`] : items);
}

function fold({ first, clusters }: Group<Diff>, report: Report, text: string, remark = ""): string {
  const quote = (names: string): string =>
    /^[\w ,-]+$/.test(names) && !/gh-\d/i.test(names) ? names : htmlCode(names);
  const subject = `${first.isManifest ? "the manifest of " : ""}${htmlCode(first.subject)}`;
  const summary = `<b>${first.outcome}</b> ${withClusters(subject, clusters, report, quote)} ${diffSize(first.text)}`;
  const earlier =
    first.commits.length > 0 && blocks("With earlier edits that Flux ignored:", commitList(first.commits));
  return folded(summary, blocks(earlier, fenced(text.replace(/\n$/, ""), "diff"), remark));
}

/** As many of a diff's objects as there is room for, the smallest first. */
function partialFold(group: Group<Diff>, report: Report, room: Room): string | undefined {
  const objects = splitByObject(group.first.text).map(({ lines }) => lines.join("\n"));
  const smallestFirst = objects.toSorted((a, b) => a.length - b.length);
  for (let count = Math.floor(objects.length * 0.75); count > 0; count = Math.floor(count * 0.75)) {
    const kept = new Set(smallestFirst.slice(0, count));
    const remark = `*${countOf(objects.length - count, "more object")} left out for size.*`;
    const block = fold(group, report, objects.filter((each) => kept.has(each)).join("\n"), remark);
    if (room.claim(block)) return block;
  }
  return undefined;
}

/** One fold for each diff, in order. Small diffs get their room first, so that one huge diff cannot crowd them out. */
export function diffFolds(groups: readonly Group<Diff>[], report: Report, room: Room): Folds {
  const shown = new Map<Group<Diff>, string | undefined>();
  let cut = 0;
  for (const group of groups.toSorted((a, b) => a.first.text.length - b.first.text.length)) {
    const whole = fold(group, report, group.first.text);
    const fits = room.claim(whole);
    if (!fits) cut++;
    shown.set(group, fits ? whole : partialFold(group, report, room));
  }
  return { folds: groups.flatMap((group) => shown.get(group) ?? []), cut };
}

/** One list item for each reason, with the first few of its subjects. */
export function skippedItems(skipped: readonly Skipped[], report: Report): string[] {
  return skippedGroups(skipped).map(
    ({ reason, subjects, clusters }) =>
      `- ${withClusters(listOf(subjects.map(code), 5), clusters, report, prose)}: ${prose(reason)}`,
  );
}
