import { nameLocation, type ProblemLocation, specLocation } from "../../build/declared/locations.js";
import { type ClusterRoot, isBuilt, isUnknownText, type Owner } from "../../build/declared/model.js";
import { versionLocation } from "../../build/helm/locations.js";
import { unfetchedEntries } from "../../build/kustomize/remote-bases.js";
import { editLocation, firstEdit } from "../../build/origins/locate.js";
import { listObjects } from "../../flux/kube-object.js";
import { startOf } from "../../lib/files/span.js";
import { differingPaths, type FieldPath, stringAt, valueAt } from "../../lib/json.js";
import { clampPath, isWithin, parentOf } from "../../lib/paths.js";
import { listOf } from "../../lib/phrases.js";
import { type Unknown, type UnknownCode, unknown } from "../../lib/unknown.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { messageOf, namedSubject, type Problem, type ProblemDetails, type Subject } from "../../plan/problem.js";
import { editedChartFiles } from "../../plan/releases/chart-edits.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { isOwnerEdited } from "../../plan/touched.js";
import { append } from "../examples/edits.js";
import { configMap, RELEASE } from "../examples/repository.js";
import { type Change, type CheckedCluster, defineRule, type InCluster } from "../rule.js";
import { existingFailures, isBuildFailure } from "../shared/already-failing.js";
import { unreadEdits } from "../shared/unread-edits.js";
import { unreadSubmodules } from "./not-checked/submodules.js";

function helpFor(code: UnknownCode): string {
  if (code === "offline") return "run once without --offline, so that it is fetched and cached";
  const canBeGiven = code === "not-in-git" || code === "unknown-variable";
  return `check this part by hand${canBeGiven ? ", or give what is missing in .prefluxrc" : ""}`;
}

function notChecked(
  subject: Subject,
  { code, reason }: Unknown,
  locations: readonly ProblemLocation[],
): ProblemDetails {
  const message = (subjects: readonly Subject[]): string =>
    subjects.length > 1
      ? `${listObjects(subjects)} were not fully checked. For each, ${reason}`
      : `${listObjects(subjects)} was not fully checked: ${reason}`;
  return { subject, detail: reason, cause: reason, message, help: helpFor(code), locations };
}

function gapIn({ verdict, code = "unsupported", reason, skips = [], isRoutine }: ReleasePlan): Unknown | undefined {
  if (verdict === "unknown") return { code, reason };
  return verdict === "unchanged" || verdict === "ignored" || isRoutine ? undefined : skips[0];
}

/** The edit that touches a release: to its own manifest, to its chart, or else to the chart's source. */
function editTo({ object, base, head, charts }: ReleasePlan): ProblemLocation {
  if (!head || base?.object.hash !== object.hash) return editLocation(base?.object, object, "");
  const [file] = charts?.base && charts.head ? editedChartFiles(charts.base, charts.head) : [];
  const span = file && firstEdit(file.before, file.after);
  return span?.file.repoPath ? { span, label: "" } : versionLocation(head, "");
}

function inReleases({ releases }: ClusterPlan): ProblemDetails[] {
  return releases.flatMap((release) => {
    const gap = gapIn(release);
    return gap ? [notChecked(release.object, gap, [editTo(release)])] : [];
  });
}

function editsIn(paths: readonly string[], { base, head }: Change): ProblemLocation[] {
  return paths.slice(0, 3).flatMap((path) => {
    const span = firstEdit(base.files.get(path), head.files.get(path));
    return span ? [{ span, label: "" }] : [];
  });
}

/** The changed files that an applier reads, or would read if its path were known. */
function editsUnder(owner: Owner, change: Change): ProblemLocation[] {
  const written = clampPath(stringAt(owner.spec, "path") ?? "");
  const directory = written.includes("${") ? parentOf(`${written.split("${")[0]}x`) : written;
  const isRead = (path: string): boolean =>
    owner.inputs?.files.has(path) ??
    (owner.source?.relation === "delivers" && isWithin(path, directory) && /\.ya?ml$/.test(path));
  return editsIn(change.changedPaths.filter(isRead), change);
}

function gapInOwner(owner: Owner, before: Owner | undefined, oldProblems: readonly Problem[]): Unknown | undefined {
  const own = oldProblems.filter(({ stops }) => stops === owner.id);
  // `build-failed` warns of these.
  if (own.some(isBuildFailure)) return undefined;
  const [standing] = own;
  if (standing)
    return unknown(
      "build-failed",
      `it already fails, so nothing in it deploys until that is mended (${messageOf(standing)})`,
    );
  const hasNewRemotes = unfetchedEntries(owner.inputs).join() !== unfetchedEntries(before?.inputs).join();
  return owner.state === "skipped" || (isBuilt(owner) && hasNewRemotes) ? owner.skips[0] : undefined;
}

function inOwners(plan: CheckedCluster, change: Change): ProblemDetails[] {
  const { base, head } = plan;
  const oldProblems = existingFailures(plan);
  return [...head.owners.values()].flatMap((owner) => {
    const before = base?.owners.get(owner.id);
    const gap = gapInOwner(owner, before, oldProblems);
    if (!gap) return [];
    const edits = editsUnder(owner, change);
    if (edits.length === 0 && !isOwnerEdited(before, owner)) return [];
    return [notChecked(owner, gap, edits.length > 0 ? edits : specLocation(owner, ["path"], ""))];
  });
}

function ofUnknownFate({ objects }: ClusterPlan): ProblemDetails[] {
  return [...objects.blocked.values()].flatMap(({ before, after, blockedBy }) => {
    const object = after ?? before;
    if (!object || blockedBy.kind !== "unknown" || object.kind === "HelmRelease") return [];
    return [notChecked(object, blockedBy, [nameLocation(object, "")])];
  });
}

function withUnknownVariables({ objects }: ClusterPlan): ProblemDetails[] {
  return [...objects.changes.values()].flatMap(({ before, after }) => {
    if (!after || Object.keys(after.unknowns).length === 0) return [];
    if (after.kind === "HelmRelease" || after.substitutionError) return [];
    const isUnknownAt = (path: FieldPath): boolean =>
      isUnknownText(after, JSON.stringify(valueAt(after.body, ...path)) ?? "");
    if (!differingPaths(before?.body, after.body).some(isUnknownAt)) return [];
    const reason = unknown("unknown-variable", "it uses variables whose values are not in Git");
    return [notChecked(after, reason, [editLocation(before, after, "")])];
  });
}

function skippedByRules({ unchecked }: CheckedCluster): ProblemDetails[] {
  return unchecked.flatMap(({ subject, edited, ...why }) => (edited ? notChecked(subject, why, edited) : []));
}

function inBlindSpots(plan: ClusterPlan, change: Change): ProblemDetails[] {
  return unreadEdits(plan, change).map(({ paths, ...why }) =>
    notChecked(namedSubject("", `the edit to ${listOf(paths)}`), why, editsIn(paths, change)),
  );
}

const GAP_FINDERS = [inReleases, inOwners, inBlindSpots, ofUnknownFate, withUnknownVariables, skippedByRules];

async function inSubmodules(plan: ClusterPlan, change: Change): Promise<ProblemDetails[]> {
  const reason = unknown("history", "its checkout lacks the old or the new commit");
  return (await unreadSubmodules(plan, change)).map(([path, file]) => ({
    ...notChecked(namedSubject("submodule", path), reason, [{ span: startOf(file), label: "" }]),
    help: "run `git submodule update --init --recursive`, with enough history for both commits",
  }));
}

function ofRemovedCluster({ name, path, declaredAt }: ClusterRoot): InCluster {
  const reason = unknown(
    "unsupported",
    `the change removes its entry ${path || "."}, so what becomes of its objects was not judged`,
  );
  const locations = declaredAt ? [{ span: declaredAt, label: "" }] : [];
  const help = "if its Flux still runs, remove its objects in an earlier merge: a missing path prunes nothing";
  return { ...notChecked(namedSubject("Cluster", name), reason, locations), help, cluster: name };
}

export default defineRule({
  id: "not-checked",
  category: "Will not take effect",
  severity: "notice",
  summary: "A changed file feeds something that preflux could not check",
  why: "Flux has what preflux may lack: decryption keys, objects created outside Git, and the network.",
  firesWhen: "A changed file feeds something skipped or unknown, so that a pass is never mistaken for a check.",
  safeWay: "Check that part by hand, run once without `--offline`, or give `variables` in .prefluxrc.",
  examples: {
    invalid: {
      change: [append(RELEASE, "  valuesFrom: [{ kind: ConfigMap, name: tuning }]")],
      at: "apps/web.yaml:11",
      names: "ConfigMap apps/tuning",
    },
    valid: {
      when: "when the values are in Git",
      also: [append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'))],
    },
  },
  async plan(plan, change) {
    const gaps = plan.base === plan.head ? [] : GAP_FINDERS.flatMap((find) => find(plan, change));
    return [...gaps, ...(await inSubmodules(plan, change))];
  },
  change: ({ removedClusters }) => removedClusters.map(ofRemovedCluster),
});
