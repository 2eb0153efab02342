// Clusters often have the same results. These functions group them, so that every format shows each once.

import { describeObject, qualifiedName } from "../flux/kube-object.js";
import type { Verdict } from "../flux/verdict.js";
import { groupBy, sortedBy, unique, uniqueBy } from "../lib/collections.js";
import type { ImageChange, ObjectResult, ReleaseResult, Report, Skipped } from "./report.js";

export type ReleaseOutcome = Verdict | ObjectResult["change"];

/** Every one of `names` on every one of `clusters`. */
export interface Group<Item> {
  /** Represents the others, which are equal in the fields that they were grouped by. */
  readonly first: Item;
  readonly all: readonly Item[];
  readonly names: readonly string[];
  readonly clusters: readonly string[];
}

const MOST_ALIKE_REASONS = 5;
const MOST_URGENT_FIRST: readonly Verdict[] = [
  "fail",
  "ignored",
  "reinstall",
  "uninstall",
  "held",
  "unknown",
  "orphan",
  "install",
  "upgrade",
];
const MOST_DRASTIC_FIRST: readonly ObjectResult["change"][] = ["delete", "orphan", "create", "update"];

export function groupAlike<Item extends { cluster: string }>(
  items: readonly Item[],
  nameOf: (item: Item) => string,
  likeness: (item: Item) => unknown,
): Group<Item>[] {
  return [...groupBy(items, (item) => JSON.stringify(likeness(item))).values()].flatMap((alike) => {
    const named = [...groupBy(alike, nameOf)].map(([name, each]) => ({
      name,
      items: each,
      clusters: sortedBy(unique(each.map((item) => item.cluster)), String),
    }));
    return [...groupBy(named, ({ clusters }) => JSON.stringify(clusters)).values()].map((each) => ({
      first: each[0].items[0],
      all: each.flatMap(({ items }) => items),
      names: each.map(({ name }) => name),
      clusters: each[0].clusters,
    }));
  });
}

/** Helm runs and renders what it rendered before. A release that was not fully checked may lack a diff for that reason. */
export function emptyUpgrades({ releases, skipped }: Report): ReleaseResult[] {
  const unchecked = new Set(skipped.map(({ cluster, subject }) => `${cluster} ${subject}`));
  const isEmpty = (release: ReleaseResult): boolean =>
    release.verdict === "upgrade" &&
    !release.diff &&
    !release.ignoredDiff &&
    !release.objects?.some(({ change }) => change === "orphan" || change === "none") &&
    !unchecked.has(`${release.cluster} HelmRelease ${qualifiedName(release)}`);
  return releases.filter((release) => release.routine || isEmpty(release));
}

/** Among releases with one verdict: a downgrade, a major version, new rights or a deletion, and then the rest. */
function rankAmongAlike({ versionJump, objects = [] }: ReleaseResult): number {
  if (versionJump) return versionJump === "down" ? 0 : 1;
  return objects.some(({ rights, change }) => rights || change === "delete") ? 2 : 3;
}

/** Releases to which something happens, empty upgrades aside, the most urgent first. */
export function notableReleases(report: Report): ReleaseResult[] {
  const empty = new Set(emptyUpgrades(report));
  return MOST_URGENT_FIRST.flatMap((verdict) =>
    report.releases
      .filter((release) => release.verdict === verdict && !empty.has(release))
      .sort((a, b) => rankAmongAlike(a) - rankAmongAlike(b)),
  );
}

export function verdictGroups(report: Report): Group<ReleaseResult>[] {
  const likeness = ({ verdict, reason, images, values, commits }: ReleaseResult): unknown => [
    verdict,
    reason,
    images,
    values ?? [],
    commits,
  ];
  return groupAlike(notableReleases(report), qualifiedName, likeness);
}

/** Changed objects, the most drastic first, without the HelmReleases whose verdict already says more. */
export function notableObjects(report: Report): ObjectResult[] {
  const keyOf = (each: ObjectResult | ReleaseResult): string => `${each.cluster} ${qualifiedName(each)}`;
  const withVerdict = new Set(notableReleases(report).map(keyOf));
  const objects = report.objects.filter((object) => object.kind !== "HelmRelease" || !withVerdict.has(keyOf(object)));
  return MOST_DRASTIC_FIRST.flatMap((change) => objects.filter((object) => object.change === change));
}

export function objectGroups(report: Report): Group<ObjectResult>[] {
  const objects = notableObjects(report);
  return groupAlike(objects, describeObject, (object) => [
    object.change,
    describeObject(object),
    object.images,
    object.restarts,
    object.rights,
    object.crd,
  ]);
}

interface SkippedGroup {
  readonly reason: string;
  readonly subjects: readonly string[];
  readonly clusters: readonly string[];
}

/** By reason. Many reasons with one code, as when no chart can be fetched, are represented by the first of them. */
export function skippedGroups(skipped: readonly Skipped[]): SkippedGroup[] {
  const summarize = (reason: string, each: readonly Skipped[]): SkippedGroup => ({
    reason,
    subjects: unique(each.map(({ subject }) => subject)),
    clusters: unique(each.map(({ cluster }) => cluster).filter(Boolean)),
  });
  return [...groupBy(skipped, ({ code, reason }) => code ?? reason).values()].flatMap((alike) => {
    const byReason = groupBy(alike, ({ reason }) => reason);
    if (byReason.size <= MOST_ALIKE_REASONS) return [...byReason].map(([reason, each]) => summarize(reason, each));
    return summarize(`${alike[0].reason} (and ${byReason.size - 1} reasons like it, in the JSON report)`, alike);
  });
}

export function imageChanges(report: Report): ImageChange[] {
  const images = [...report.releases, ...report.objects].flatMap((result) => result.images);
  return uniqueBy(images, ({ before, after }) => JSON.stringify([before, after]));
}

/** Whether the report is worth a comment. Upgrades with an empty diff are not, since some come with every commit. */
export function hasNews(report: Report): boolean {
  const { findings, objects, policyEdits } = report;
  return [findings, notableReleases(report), objects, policyEdits].some((list) => list.length > 0);
}
