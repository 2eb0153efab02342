import { builtOwnersOf } from "../../build/declared/deferral.js";
import { nameLocation, type ProblemLocation, specLocation } from "../../build/declared/locations.js";
import { type ClusterRoot, isBuilt, isUnknownText, type Owner } from "../../build/declared/model.js";
import { versionLocation } from "../../build/helm/locations.js";
import { unfetchedEntries } from "../../build/kustomize/remote-bases.js";
import { editLocation, firstEdit } from "../../build/origins/locate.js";
import type { Workspace } from "../../build/workspace.js";
import { listObjects } from "../../flux/kube-object.js";
import { startOf } from "../../lib/files/span.js";
import { withSubmodules } from "../../lib/git/submodules.js";
import { changedPaths } from "../../lib/git/tree.js";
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
import { addTuning, RELEASE } from "../examples/repository.js";
import { type Change, type CheckedCluster, defineRule, type InCluster } from "../rule.js";
import { existingFailures, isBuildFailure } from "../shared/already-failing.js";
import { unreadEdits } from "../shared/unread-edits.js";
import { lookupMatters } from "./not-checked/lookups.js";
import { unfollowed } from "./not-checked/templates.js";

function helpFor(code: UnknownCode): string {
  if (code === "offline") return "run once without --offline, so that it is fetched and cached";
  const canBeGiven = code === "not-in-git" || code === "unknown-variable";
  return `check this part by hand${canBeGiven ? ", or describe what is missing in .prefluxrc" : ""}`;
}

function notChecked(subject: Subject, { code, reason }: Unknown, locations: ProblemLocation[]): ProblemDetails {
  const message = (subjects: readonly Subject[]): string =>
    subjects.length > 1
      ? `${listObjects(subjects)} were not fully checked. For each, ${reason}`
      : `${listObjects(subjects)} was not fully checked: ${reason}`;
  return { subject, detail: reason, cause: reason, message, help: helpFor(code), locations };
}

function unknownIn(plan: ReleasePlan, workspace: Workspace): Unknown | undefined {
  const { verdict, code = "unsupported", reason, skips = [], isRoutine } = plan;
  if (verdict === "unknown") return { code, reason };
  if (verdict === "unchanged" || verdict === "ignored" || isRoutine) return undefined;
  return skips.find((skip) => skip.code !== "lookup" || lookupMatters(workspace, plan)) ?? unfollowed(workspace, plan);
}

/** The edit that touches a release: to its own manifest, to its chart, or else to the chart's source. */
function editTo({ object, base, head, charts }: ReleasePlan): ProblemLocation {
  if (!head || base?.object.hash !== object.hash) return editLocation(base?.object, object, "");
  const [file] = charts?.base && charts.head ? editedChartFiles(charts.base, charts.head) : [];
  const span = file && firstEdit(file.before, file.after);
  return span?.file.repoPath ? { span, label: "" } : versionLocation(head, "");
}

function inReleases({ releases }: ClusterPlan, { workspace }: Change): ProblemDetails[] {
  return releases.flatMap((release) => {
    const why = unknownIn(release, workspace);
    return why ? [notChecked(release.object, why, [editTo(release)])] : [];
  });
}

function editsIn(paths: readonly string[], { base, head }: Change): ProblemLocation[] {
  return paths.slice(0, 3).flatMap((path) => {
    const span = firstEdit(base.files.get(path), head.files.get(path));
    return span ? [{ span, label: "" }] : [];
  });
}

/** The changed files that an owner reads, or would read if its path were known. */
function editsUnder(owner: Owner, change: Change): ProblemLocation[] {
  const written = clampPath(stringAt(owner.spec, "path") ?? "");
  const directory = written.includes("${") ? parentOf(`${written.split("${")[0]}x`) : written;
  const isRead = (path: string): boolean =>
    owner.inputs?.files.has(path) ??
    (owner.source?.relation === "delivers" && isWithin(path, directory) && /\.ya?ml$/.test(path));
  return editsIn(change.changedPaths.filter(isRead), change);
}

function unknownInOwner(owner: Owner, before: Owner | undefined, oldProblems: readonly Problem[]): Unknown | undefined {
  const own = oldProblems.filter(({ stops }) => stops === owner.id);
  // `build-failed` warns of these.
  if (own.some(isBuildFailure)) return undefined;
  const [failure] = own;
  if (failure) return unknown("build-failed", `it already fails, so nothing in it deploys (${messageOf(failure)})`);
  const hasNewRemotes = unfetchedEntries(owner.inputs).join() !== unfetchedEntries(before?.inputs).join();
  return owner.state === "skipped" || (isBuilt(owner) && hasNewRemotes) ? owner.skips[0] : undefined;
}

function inOwners(plan: CheckedCluster, change: Change): ProblemDetails[] {
  const { base, head } = plan;
  const oldProblems = existingFailures(plan);
  return builtOwnersOf(head).flatMap((owner) => {
    const before = base?.owners.get(owner.id);
    const why = unknownInOwner(owner, before, oldProblems);
    if (!why) return [];
    const edits = editsUnder(owner, change);
    if (edits.length === 0 && !isOwnerEdited(before, owner)) return [];
    return [notChecked(owner, why, edits.length > 0 ? edits : specLocation(owner, ["path"], ""))];
  });
}

function inObjects({ objects }: ClusterPlan): ProblemDetails[] {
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

function inUnreadFiles(plan: ClusterPlan, change: Change): ProblemDetails[] {
  return unreadEdits(plan, change).map(({ paths, ...why }) =>
    notChecked(namedSubject("", `the edit to ${listOf(paths)}`), why, editsIn(paths, change)),
  );
}

const FINDERS = [inReleases, inOwners, inUnreadFiles, inObjects, withUnknownVariables, skippedByRules];

/** The submodules that the change moves, and that this cluster's Flux checks out while preflux cannot. */
async function inSubmodules({ head: declared, releases }: ClusterPlan, change: Change): Promise<ProblemDetails[]> {
  const { base, head, workspace } = change;
  const { repository } = workspace.revisions;
  const recurses = declared.index
    .mentioning("recurseSubmodules", "GitRepository")
    .some(({ body }) => valueAt(body, "spec", "recurseSubmodules") === true);
  if (!repository || !recurses) return [];
  const [before, after] = await Promise.all([
    withSubmodules(repository, base, head),
    withSubmodules(repository, head, base),
  ]);
  // A release whose chart is in the submodule has a notice of its own.
  const holdsChart = (path: string): boolean =>
    releases.some(
      ({ verdict, head }) => verdict === "unknown" && isWithin(clampPath(head?.request?.chart ?? ""), path),
    );
  const reason = unknown("history", "its checkout lacks the old or the new commit");
  const help = "run `git submodule update --init --recursive`, with enough history for both commits";
  return after.entries(changedPaths(before, after)).flatMap(([path, file]) => {
    if (file.type !== "submodule" || holdsChart(path)) return [];
    return { ...notChecked(namedSubject("submodule", path), reason, [{ span: startOf(file), label: "" }]), help };
  });
}

function ofRemovedCluster({ name, path, declaredAt }: ClusterRoot): InCluster {
  const reason = unknown("unsupported", `the change removes ${path || "."}, the directory that its Flux syncs`);
  const locations = declaredAt ? [{ span: declaredAt, label: "" }] : [];
  const help =
    "if Flux still runs there, remove the objects in an earlier merge: Flux prunes nothing when its path is missing";
  return { ...notChecked(namedSubject("Cluster", name), reason, locations), help, cluster: name };
}

export default defineRule({
  id: "not-checked",
  category: "Will not take effect",
  severity: "notice",
  summary: "The change affects something that preflux could not check",
  why: "Flux has what preflux may lack: decryption keys, objects created outside Git, and the network.",
  firesWhen:
    "The change affects something that was skipped or is unknown. The notice keeps a clean report from being mistaken for a full check.",
  safeWay: "Check that part by hand, run once without `--offline`, or give `variables` in .prefluxrc.",
  examples: {
    invalid: {
      change: [append(RELEASE, "  valuesFrom: [{ kind: ConfigMap, name: tuning }]")],
      at: "apps/web.yaml:11",
      names: "ConfigMap apps/tuning",
    },
    valid: { when: "when the values are in Git", also: [addTuning] },
  },
  async plan(plan, change) {
    const found = plan.base === plan.head ? [] : FINDERS.flatMap((find) => find(plan, change));
    return [...found, ...(await inSubmodules(plan, change))];
  },
  change: ({ removedClusters }) => removedClusters.map(ofRemovedCluster),
});
