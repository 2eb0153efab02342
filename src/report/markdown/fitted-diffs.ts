// Which parts of the diffs a comment shows, and in which order.

import { describeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { crdSummary } from "../details.js";
import { type Diff, splitByObject } from "../diffs.js";
import type { Group } from "../groups.js";
import type { ObjectSummary, Report } from "../report.js";
import { diffFold } from "./diffs.js";
import { Room } from "./room.js";
import { bullets, code, fenced } from "./syntax.js";

/** One object of a diff: its lines, or for a CRD a sentence. */
interface Part {
  readonly group: Group<Diff>;
  readonly object: string;
  readonly text: string;
  readonly isSentence: boolean;
  readonly rank: number;
}

export interface FittedDiffs {
  readonly folds: ReadonlyMap<Group<Diff>, string>;
  /** How many diffs are missing, in whole or in part. */
  readonly cut: number;
}

const RANKS = { workload: 0, rights: 1, crd: 2, other: 3, dashboard: 4 };
const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod"];
/** A CRD's diff is shown as it is up to this many lines. */
const SHORT_CRD_LINES = 20;
const FEWEST_REPEATS = 3;
const MOST_NAMED = 12;

function rankOf(title: string, lines: readonly string[], summary: ObjectSummary | undefined): number {
  if (WORKLOAD_KINDS.includes(title.split(" ")[0] ?? "") || summary?.images.length) return RANKS.workload;
  if (summary?.rights || summary?.crd) return summary.rights ? RANKS.rights : RANKS.crd;
  const hunks = lines.filter((line) => line.startsWith("@@ "));
  return hunks.every((hunk) => hunk.includes(" (parsed JSON)")) ? RANKS.dashboard : RANKS.other;
}

/** Shows a change once if an object has it in many places, as a dashboard has a plugin's version in every panel. */
function withoutRepeats(lines: readonly string[]): string {
  const [header = "", ...hunks] = lines.join("\n").split(/\n(?=@@ )/);
  const editOf = (hunk: string): string =>
    [/^@@ .*? @@(.*)/.exec(hunk)?.[1], ...(hunk.match(/^[-+].*/gm) ?? [])].join("\n");
  const alike = groupBy(hunks, editOf);
  const shown = hunks.flatMap((hunk) => {
    const all = alike.get(editOf(hunk)) ?? [hunk];
    if (all.length < FEWEST_REPEATS) return hunk;
    return hunk === all[0] ? `${hunk}\n# … and the same change in ${all.length - 1} more places` : [];
  });
  return [header, ...shown].join("\n");
}

function partsOf(group: Group<Diff>): Part[] {
  const summaries = new Map(group.first.objects.map((each) => [describeObject(each), each]));
  return splitByObject(group.first.text).map(({ object, lines }) => {
    const summary = summaries.get(object);
    const crd = lines.length > SHORT_CRD_LINES ? summary?.crd : undefined;
    const rank = rankOf(object, lines, summary);
    const diff = rank >= RANKS.other ? withoutRepeats(lines) : lines.join("\n");
    const text = summary && crd ? `CRD ${code(summary.name)}: ${crdSummary(crd, code, 3)}` : diff;
    return { group, object, text, isSentence: crd !== undefined, rank };
  });
}

function leftOut(parts: readonly Part[]): string {
  const names = listOf(
    parts.map(({ object }) => code(object)),
    MOST_NAMED,
  );
  return parts.length === 0 ? "" : `*${countOf(parts.length, "more object")} left out for size:* ${names}`;
}

/**
 * Orders the parts by rank. Within a rank the diffs take turns, smallest part first, so that a huge one cannot crowd
 * out the others.
 */
function inOrderOfNeed(diffs: readonly (readonly Part[])[]): Part[] {
  const turns = diffs.flatMap((parts) =>
    [...groupBy(parts, ({ rank }) => rank).values()].flatMap((alike) =>
      alike.toSorted((a, b) => a.text.length - b.text.length).map((part, turn) => ({ part, turn })),
    ),
  );
  return turns
    .sort((a, b) => a.part.rank - b.part.rank || a.turn - b.turn || a.part.text.length - b.part.text.length)
    .map(({ part }) => part);
}

/**
 * One fold for each diff that there is room for. Workloads get room first, then roles and CRDs. All other objects share
 * `bytesForOthers`, dashboards last, since a reviewer does not read pages of them.
 */
export function fittedDiffs(
  groups: readonly Group<Diff>[],
  report: Report,
  room: Room,
  bytesForOthers: number,
): FittedDiffs {
  const diffs = new Map(groups.map((group) => [group, partsOf(group)]));
  const [opened, shown, others] = [new Set<Group<Diff>>(), new Set<Part>(), new Room(bytesForOthers)];
  const frames = new Map(
    [...diffs].map(([group, parts]) => {
      const longestNames = parts.length > 1 ? parts.toSorted((a, b) => b.object.length - a.object.length) : [];
      return [group, diffFold(group, report, leftOut(longestNames))];
    }),
  );
  for (const part of inOrderOfNeed([...diffs.values()])) {
    const block = fenced(part.text, "diff");
    if (part.rank >= RANKS.other && !others.claim(block)) continue;
    if (!room.claim(opened.has(part.group) ? block : `${frames.get(part.group)}\n\n${block}`)) continue;
    opened.add(part.group);
    shown.add(part);
  }

  const folds = new Map<Group<Diff>, string>();
  for (const [group, parts] of diffs) {
    if (!opened.has(group) && (parts.length < 2 || !room.claim(frames.get(group) ?? ""))) continue;
    const kept = parts.filter((part) => shown.has(part)).sort((a, b) => a.rank - b.rank);
    const textsOf = (isSentence: boolean): string[] =>
      kept.flatMap((part) => (part.isSentence === isSentence ? part.text : []));
    const lines = textsOf(false).join("\n");
    const missing = leftOut(parts.filter((part) => !shown.has(part)));
    folds.set(group, diffFold(group, report, lines && fenced(lines, "diff"), bullets(textsOf(true)), missing));
  }
  return { folds, cut: [...diffs.values()].filter((parts) => parts.some((part) => !shown.has(part))).length };
}
