import { inputsMark } from "../../cluster/fleet.js";
import { type Applier, type Entry, isBuilt, isUnknownText } from "../../cluster/model.js";
import { differingPaths, type FieldPath, listAt, stringAt, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { clampPath, isWithin, parentOf } from "../../core/paths.js";
import { listOf } from "../../core/phrases.js";
import { editSite, firstEdit } from "../../findings/locate.js";
import { unfetchedEntries } from "../../kustomize/remote-bases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { versionSite } from "../../plan/faults/release.js";
import { type Fault, nameSite, type Observation, type Site, specSite, wordsOf } from "../../plan/observation.js";
import { editedChartFiles } from "../../plan/releases/chart-edits.js";
import type { ReleasePlan } from "../../plan/releases/plans.js";
import { startOf } from "../../sources/place.js";
import { isBuildFailure, standingFaults } from "../failures/already-failing.js";
import { type Change, type ChangeCheck, inEachPlan, type Seen } from "../rule.js";
import { unreadEdits } from "./unread-edits.js";
import { unreadSubmodules } from "./unread-submodules.js";

function helpFor(reason: string): string {
  if (/offline/.test(reason)) return "run once without --offline, so that it is fetched and cached";
  const canBeGiven = /not in Git|outside Git|does not show/.test(reason);
  return `check this part by hand${canBeGiven ? ", or give what is missing in .prefluxrc" : ""}`;
}

function notChecked(subject: string, reason: string, sites: readonly Site[]): Observation {
  const message = (subjects: readonly string[]): string =>
    subjects.length > 1
      ? `${listOf(subjects)} were not fully checked. For each, ${reason}`
      : `${listOf(subjects)} was not fully checked: ${reason}`;
  return { rule: "not-checked", subject, detail: reason, cause: reason, message, help: helpFor(reason), sites };
}

function gapIn({ verdict, reason, skips = [], isRoutine }: ReleasePlan): string | undefined {
  if (verdict === "unknown") return reason;
  return verdict === "unchanged" || verdict === "ignored" || isRoutine ? undefined : skips[0];
}

/** The edit that touches a release: to its own manifest, to its chart, or else to the chart's source. */
function editTo({ object, base, head, charts }: ReleasePlan): Site {
  if (!head || base?.object.digest !== object.digest) return editSite(base?.object, object, "");
  const [file] = charts?.base && charts.head ? editedChartFiles(charts.base, charts.head) : [];
  const place = file && firstEdit(file.before, file.after);
  return place?.file.repoPath ? { place, label: "" } : versionSite(head, "");
}

function inReleases({ releases }: ClusterPlan): Observation[] {
  return releases.flatMap((release) => {
    const gap = gapIn(release);
    return gap ? [notChecked(describeObject(release.object), gap, [editTo(release)])] : [];
  });
}

function editsIn(paths: readonly string[], { base, head }: Change): Site[] {
  return paths.slice(0, 3).flatMap((path) => {
    const place = firstEdit(base.files.get(path), head.files.get(path));
    return place ? [{ place, label: "" }] : [];
  });
}

/** The changed files that an applier reads, or would read if its path were known. */
function editsUnder(applier: Applier, change: Change): Site[] {
  const written = clampPath(stringAt(applier.spec, "path") ?? "");
  const directory = written.includes("${") ? parentOf(`${written.split("${")[0]}x`) : written;
  const isRead = (path: string): boolean =>
    applier.inputs?.files.has(path) ??
    (applier.source?.relation === "delivers" && isWithin(path, directory) && /\.ya?ml$/.test(path));
  return editsIn(change.changedPaths.filter(isRead), change);
}

function gapInApplier(applier: Applier, before: Applier | undefined, oldFaults: readonly Fault[]): string | undefined {
  const own = oldFaults.filter(({ stops }) => stops === applier.id);
  if (own.some(isBuildFailure)) return undefined;
  const [standing] = own;
  if (standing) return `it already fails, so nothing in it deploys until that is mended (${wordsOf(standing)})`;
  const hasNewRemotes = unfetchedEntries(applier.inputs).join() !== unfetchedEntries(before?.inputs).join();
  return applier.state === "skipped" || (isBuilt(applier) && hasNewRemotes) ? applier.skips[0] : undefined;
}

function inAppliers(plan: ClusterPlan, change: Change): Observation[] {
  const { base, head } = plan;
  const oldFaults = standingFaults(plan);
  return [...head.appliers.values()].flatMap((applier) => {
    const before = base?.appliers.get(applier.id);
    const gap = gapInApplier(applier, before, oldFaults);
    if (!gap) return [];
    const edits = editsUnder(applier, change);
    if (edits.length === 0 && inputsMark(before) === inputsMark(applier)) return [];
    return [notChecked(describeObject(applier), gap, edits.length > 0 ? edits : specSite(applier, ["path"], ""))];
  });
}

function ofUnknownFate({ objects }: ClusterPlan): Observation[] {
  return [...objects.withheld.values()].flatMap(({ before, after, why }) => {
    const object = after ?? before;
    if (!object || !("unknown" in why) || object.kind === "HelmRelease") return [];
    return [notChecked(describeObject(object), why.unknown, [nameSite(object, "")])];
  });
}

function withUnknownVariables({ objects }: ClusterPlan): Observation[] {
  return [...objects.changes.values()].flatMap(({ before, after }) => {
    if (!after || Object.keys(after.unknowns).length === 0) return [];
    if (after.kind === "HelmRelease" || after.substitutionError) return [];
    const isUnknownAt = (path: FieldPath): boolean =>
      isUnknownText(after, JSON.stringify(valueAt(after.body, ...path)) ?? "");
    if (!differingPaths(before?.body, after.body).some(isUnknownAt)) return [];
    const reason = "it uses variables whose values are not in Git";
    return [notChecked(describeObject(after), reason, [editSite(before, after, "")])];
  });
}

function withUnseenDependencies({ objects, unverified }: ClusterPlan): Observation[] {
  return unverified.flatMap(({ holder, ref, path, field }) => {
    const change = field === "dependsOn" ? objects.changes.get(holder.key) : undefined;
    const former = listAt(change?.before?.body, "spec", "dependsOn");
    if (!change || former.some((entry) => stringAt(entry, "name") === ref.name)) return [];
    const reason = `it depends on ${describeObject(ref)}, which is not in Git`;
    return [notChecked(describeObject(holder), reason, [{ object: holder, path: [...path, "name"], label: "" }])];
  });
}

function inBlindSpots(plan: ClusterPlan, change: Change): Observation[] {
  return unreadEdits(plan, change).map(({ reason, paths }) =>
    notChecked(`the edit to ${listOf(paths)}`, reason, editsIn(paths, change)),
  );
}

const GAP_FINDERS = [inReleases, inAppliers, inBlindSpots, ofUnknownFate, withUnknownVariables, withUnseenDependencies];

const inClusters = inEachPlan((plan, change) =>
  plan.base === plan.head ? [] : GAP_FINDERS.flatMap((find) => find(plan, change)),
);

const inSubmodules = inEachPlan(async (plan, change) =>
  (await unreadSubmodules(plan, change)).map(([path, file]) => ({
    ...notChecked(`the submodule ${path}`, "its checkout lacks the old or the new commit", [
      { place: startOf(file), label: "" },
    ]),
    help: "run `git submodule update --init --recursive`, with enough history for both commits",
  })),
);

function ofRemovedCluster({ name, path, declaredAt }: Entry): Seen {
  const reason = `the change removes its entry ${path || "."}, so what becomes of its objects was not judged`;
  const sites = declaredAt ? [{ place: declaredAt, label: "" }] : [];
  const help = "if its Flux still runs, remove its objects in an earlier merge: a missing path prunes nothing";
  return { ...notChecked(`Cluster ${name}`, reason, sites), help, cluster: name };
}

export const notCheckedChanges: ChangeCheck = async (change) => [
  ...(await inClusters(change)),
  ...(await inSubmodules(change)),
  ...change.removedClusters.map(ofRemovedCluster),
];
