import type { CommitSummary } from "../../lib/git/commit-summary.js";
import { listOf } from "../../lib/phrases.js";
import { type Diff, diffSize } from "../diffs.js";
import { type Group, skippedGroups } from "../groups.js";
import type { Report, Skipped } from "../report.js";
import { withClusters } from "../wording.js";
import { blocks, bullets, code, fenced, folded, htmlCode, prose } from "./syntax.js";

const MOST_COMMITS = 10;

export function commitList(commits: readonly CommitSummary[]): string {
  const items = commits.map((each) => `${code(each.commit.slice(0, 7))} ${prose(`${each.date} ${each.subject}`)}`);
  const more = items.length - MOST_COMMITS;
  return bullets(more > 0 ? [...items.slice(0, MOST_COMMITS), `and ${more} more`] : items);
}

/** `parts` are the blocks of the fold's body. */
export function diffFold({ first, clusters }: Group<Diff>, report: Report, ...parts: string[]): string {
  const quote = (names: string): string =>
    /^[\w ,-]+$/.test(names) && !/gh-\d/i.test(names) ? names : htmlCode(names);
  const subject = `${first.isManifest ? "the manifest of " : ""}${htmlCode(first.subject)}`;
  const summary = `<b>${first.outcome}</b> ${withClusters(subject, clusters, report, quote)} ${diffSize(first.text)}`;
  const earlier =
    first.commits.length > 0 && blocks("With earlier edits that Flux ignored:", commitList(first.commits));
  return folded(summary, blocks(earlier, ...parts));
}

/** One fold for each diff, with nothing left out. */
export function wholeFolds(groups: readonly Group<Diff>[], report: Report): string[] {
  return groups.map((group) => diffFold(group, report, fenced(group.first.text.replace(/\n$/, ""), "diff")));
}

/** One list item for each reason, with the first few of its subjects. */
export function skippedItems(skipped: readonly Skipped[], report: Report): string[] {
  return skippedGroups(skipped).map(
    ({ reason, subjects, clusters }) =>
      `- ${withClusters(listOf(subjects.map(code), 5), clusters, report, prose)}: ${prose(reason)}`,
  );
}
