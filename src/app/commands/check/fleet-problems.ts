// Under `--fleet`, a finding points into the checked repository, and names the fleet's lines in a note.
import type { ProblemLocation } from "../../../build/declared/locations.js";
import { ownerReadsHere, releaseReadsHere } from "../../../build/fleet-readers.js";
import { releasesOf } from "../../../build/helm/release.js";
import { originOf } from "../../../build/origins/assignments.js";
import { firstEdit, spanOf, spanOfOrigin } from "../../../build/origins/locate.js";
import { describeObject } from "../../../flux/kube-object.js";
import { unique } from "../../../lib/collections.js";
import { listOf } from "../../../lib/phrases.js";
import { identityOf, type Problem } from "../../../plan/problem.js";
import { editedChartFiles } from "../../../plan/releases/chart-edits.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import type { CheckedCluster, Review } from "../../../rules/rule.js";

function lineInFleet(location: ProblemLocation): string[] {
  const origin =
    "span" in location || "release" in location.object.provenance
      ? undefined
      : originOf(location.object, location.path);
  const span = "span" in location ? location.span : origin && spanOfOrigin(origin, location.part);
  return span?.file.outsidePath === undefined ? [] : [`${span.file.outsidePath}:${span.line}`];
}

function releaseOf({ releases }: CheckedCluster, { subject, object }: Problem): ReleasePlan | undefined {
  return releases.find(
    (each) => each.object.key === object?.key || describeObject(each.object) === describeObject(subject),
  );
}

/** Whether the problem stops a Kustomization or release that reads this repository. */
function stopsReader({ head }: CheckedCluster, { object, stops, isFatal }: Problem): boolean {
  const [owner, release] = [head.owners.get(stops ?? ""), isFatal && releasesOf(head).get(object?.key ?? "")];
  return Boolean((owner && ownerReadsHere(head, owner)) || (release && releaseReadsHere(release)));
}

/** The first edited file that the problem's release or Kustomization reads. */
function editBehind(plan: CheckedCluster, problem: Problem, { base, head, changedPaths }: Review): ProblemLocation[] {
  const { charts } = releaseOf(plan, problem) ?? {};
  const inChart = charts?.base && charts.head ? editedChartFiles(charts.base, charts.head) : [];
  const ids = [problem.build, problem.stops, problem.object?.ownerId];
  const owners = [plan.head, plan.base].flatMap((declared) =>
    [...(declared?.owners.values() ?? [])].filter(
      (each) => ids.includes(each.id) || describeObject(each) === describeObject(problem.subject),
    ),
  );
  const read = new Set([
    ...inChart.map(({ before, after }) => (after ?? before)?.repoPath),
    ...owners.flatMap(
      ({ inputs }) => inputs?.request.artifact.tree.entries(inputs.files.keys()).map(([, file]) => file.repoPath) ?? [],
    ),
  ]);
  const edited = changedPaths.filter((path) => read.has(path));
  // A new version only ships the edit that matters.
  const path = edited.find((each) => !/(Chart\.yaml|\.md)$/.test(each)) ?? edited[0];
  const span = path === undefined ? undefined : firstEdit(base.files.get(path), head.files.get(path));
  return span ? [{ span, label: "edited by this change" }] : [];
}

/** Leaves out the fleet's own problems, and gives each of the others a line in this repository. */
export function seenFromHere(review: Review): Review {
  if (!review.workspace.fleet) return review;
  const brought = new Set(review.plans.flatMap((plan) => plan.brought.map(identityOf)));
  const atHead = new Set(review.plans.flatMap((plan) => plan.problems.map(identityOf)));
  const problems = review.problems.flatMap((problem) => {
    const plan = review.plans.find(({ name }) => name === problem.cluster);
    if (!plan) return problem;
    const isHere = problem.locations.some(spanOf);
    const edit = isHere ? [] : editBehind(plan, problem, review);
    // Without --all, every problem is already one that the change brings.
    const identity = identityOf(problem);
    const isFromChange = brought.has(identity) || (edit.length > 0 && !atHead.has(identity));
    if (review.everything && !isHere && !isFromChange && !stopsReader(plan, problem)) return [];
    const lines = unique(problem.locations.flatMap(lineInFleet));
    return {
      ...problem,
      // Problems at different lines of the fleet stay apart, though one edit may be behind them all.
      cause: problem.cause ?? (isHere || !lines[0] ? undefined : `${lines[0]} ${problem.detail}`),
      locations: [...problem.locations, ...edit],
      notes: [...(problem.notes ?? []), ...(lines.length > 0 ? [`in the fleet, see ${listOf(lines)}`] : [])],
    };
  });
  return { ...review, problems };
}
