import { specLocation } from "../../build/declared/locations.js";
import { type Declared, isBuilt, type Resource } from "../../build/declared/model.js";
import { objectAt, sameJson, stringAt } from "../../lib/json.js";
import { childPath } from "../../lib/paths.js";
import { pathOf } from "../../plan/interim-builds.js";
import { namedSubject, type ProblemDetails } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { SYNC } from "../examples/repository.js";
import { type Change, type CheckedCluster, defineRule } from "../rule.js";
import { droppedControllers } from "./sync-broken/controllers.js";
import { copiesWithOldPath, missingPath, ofNewPath, ofStuckRoot, renamedClusters } from "./sync-broken/paths.js";
import { rootProblems } from "./sync-broken/root-objects.js";
import { type SyncProblem, sourceProblems } from "./sync-broken/source-edits.js";
import { syncSettingsOf } from "./sync-broken/sync-settings.js";

function inCluster({ clusterRoot }: Declared, problem: SyncProblem): ProblemDetails {
  const note = "no later commit can repair this; someone has to correct it in the cluster";
  const notes = problem.notes ?? (problem.severity === undefined || problem.severity === "error" ? [note] : []);
  return { ...problem, subject: namedSubject("Cluster", clusterRoot.name), notes };
}

/** Whether the change may edit the cluster's sync settings. This makes no look-up. */
function touchesSync({ base, head, objects }: CheckedCluster): boolean {
  const [old, now] = [base, head].map((declared) => declared?.owners.values().next().value);
  if (!old || !now) return false;
  const secret = stringAt(now.source?.object?.body.spec ?? head.clusterRoot.rootSource?.spec, "secretRef", "name");
  const isSetting = (object: Resource | undefined): boolean =>
    object?.kind === "FluxInstance" ||
    (object?.kind === "Secret" && object.name === secret) ||
    objectAt(object?.body, "spec", "values", "instance") !== undefined;
  return (
    pathOf(old) !== pathOf(now) ||
    old.source?.specHash !== now.source?.specHash ||
    !sameJson(base?.clusterRoot.instance?.body, head.clusterRoot.instance?.body) ||
    [...objects.changes.values()].some(({ before, after }) => isSetting(after ?? before))
  );
}

async function ofEditedSettings(plan: CheckedCluster, change: Change): Promise<SyncProblem[]> {
  const { base, head } = plan;
  if (!base || base === head || !touchesSync(plan)) return [];
  const [target, follows] = [change.workspace.settings.targetBranch, base.sources.rootFollows];
  if (target !== undefined && follows?.type === "branch" && follows.value !== target) return [];
  const [old, now] = [await syncSettingsOf(base), await syncSettingsOf(head)];
  const edit = old && now && { plan, old, now };
  const ofSync = edit ? [...(await ofNewPath(edit, change)), ...(await sourceProblems(edit))] : [];
  return [...ofSync, ...droppedControllers(plan)];
}

export default defineRule({
  id: "sync-broken",
  category: "Will fail",
  severity: "error",
  summary: "Flux will stop syncing a cluster, or sync another cluster's directory",
  why: "Flux reads its own sync settings through those same settings. Once they are wrong, no later commit reaches the cluster.",
  firesWhen:
    "A cluster's directory is renamed, or its root gets a path that is missing or is another cluster's, a URL or ref that is not this repository's, or no credentials. Also when the root or its source is pruned, a copied cluster keeps the old path, the root needs its new spec to apply the commit that brings it, or a FluxInstance leaves out a controller that is in use. It is a warning where only the cluster can show whether the new settings work.",
  safeWay:
    "Make the new settings work before Flux gets them. To rename a directory, first copy it and set the new path in both copies, then delete the old one in a later merge.",
  headline: "Will fail",
  acceptIf: "you have prepared the cluster for this",
  examples: {
    invalid: {
      change: [replace(SYNC, "  ref: { branch: main }", "  ref: { branch: mian }")],
      at: "clusters/production/flux-system/gotk-sync.yaml:7",
      names: "branch mian",
    },
    valid: {
      when: "for another spelling of the same branch",
      instead: [replace(SYNC, "  ref: { branch: main }", "  ref: { name: refs/heads/main }")],
    },
  },
  owner(root, { declared, before }) {
    const { clusterRoot, revision } = declared;
    if (root.parentId !== undefined || root.state !== "failed") return [];
    const old = before?.declared.owners.get(root.id);
    if (!old || !isBuilt(old) || revision.tree.isDirectory(childPath(clusterRoot.sourceRoot, pathOf(root)))) return [];
    const span = clusterRoot.declaredAt;
    const locations = root.manifest || !span ? specLocation(root, ["path"], "") : [{ span, label: "" }];
    return [{ ...inCluster(declared, missingPath(pathOf(root), locations)), stops: root.id }];
  },
  async plan(plan, change) {
    const stuck = plan.interim.builds.flatMap((build) => (build.isStuck ? ofStuckRoot(plan, build) : []));
    const problems = stuck.length > 0 ? stuck : [...rootProblems(plan), ...(await ofEditedSettings(plan, change))];
    return problems.map((problem) => inCluster(plan.head, problem));
  },
  async change(change) {
    return [...renamedClusters(change), ...(await copiesWithOldPath(change))];
  },
});
