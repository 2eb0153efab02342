// The ways in which the root's path stops leading to the cluster's own directory.

import { buildKustomization } from "../../../build/declared/kustomization.js";
import type { ProblemLocation } from "../../../build/declared/locations.js";
import type { ClusterRoot, Declared, Resource } from "../../../build/declared/model.js";
import { discoverRoots, writtenRoots } from "../../../build/discovery/discover.js";
import { describeObject, isFluxKustomization, listObjects } from "../../../flux/kube-object.js";
import { stringAt } from "../../../lib/json.js";
import { childPath, clampPath, isWithin, parentOf } from "../../../lib/paths.js";
import { type InterimBuild, pathOf } from "../../../plan/interim-builds.js";
import { prunedIn } from "../../../plan/objects/interim-deletions.js";
import { namedSubject } from "../../../plan/problem.js";
import type { Change, CheckedCluster, InCluster } from "../../rule.js";
import { describeInterim, interimLocations, twoMerges } from "../../shared/interim.js";
import type { SyncEdit, SyncProblem } from "./source-edits.js";

const shown = (path: string): string => path || "the repository's root";

function declarationOf({ declaredAt: span }: ClusterRoot, label: string): ProblemLocation[] {
  return span ? [{ span, label }] : [];
}

function movedAway(from: string, to: string): Pick<SyncProblem, "detail" | "message" | "help"> {
  return {
    detail: "path",
    message: `Flux will go on looking for ${shown(from)}, and never learn that it should sync ${shown(to)}`,
    help: twoMerges(
      `copy ${shown(from)} to ${shown(to)}, set the new path in both copies`,
      `delete ${shown(from)}`,
      undefined,
    ),
  };
}

/** The root cannot apply the commit that holds its own new spec. */
export function ofStuckRoot({ base, head }: CheckedCluster, build: InterimBuild): SyncProblem[] {
  const { old, now, failure } = build;
  const pruned = base ? prunedIn(base, build) : [];
  if (!failure && pruned.length === 0) return [];
  const inSpec = now.manifest ? interimLocations(build) : [];
  const locations = inSpec.length > 0 ? inSpec : declarationOf(head.clusterRoot, "Flux never applies this");
  const outcome = failure ? `fails: ${failure}` : `deletes ${listObjects(pruned)}`;
  // Without its manifest in Git, the root may get its new spec from something else, such as Terraform.
  const severity = old.isUnseen ? "warning" : "error";
  if (pathOf(old) !== pathOf(now))
    return [
      { ...movedAway(pathOf(old), pathOf(now)), severity, notes: [`with the old path, it ${outcome}`], locations },
    ];
  if (!failure || !now.manifest) return [];
  return [
    {
      detail: "spec",
      message: `${describeInterim(build)}, fails, and so never applies its own new spec`,
      help: twoMerges(`change the spec of ${describeObject(now)}`, "add the files that need it", undefined),
      notes: [`with the old spec, it ${outcome}`],
      locations,
    },
  ];
}

export function missingPath(path: string, locations: ProblemLocation[]): SyncProblem {
  return {
    detail: "path",
    message: `Flux will stop syncing: the root's path ${path} does not exist`,
    help: "correct the path; to rename the directory, first copy it and set the new path in both copies, then delete the old one in a later merge",
    locations,
  };
}

/** The root is given a path that does not exist, or that is another cluster's. */
export async function ofNewPath({ plan, old, now }: SyncEdit, change: Change): Promise<SyncProblem[]> {
  const { head, objects, brought } = plan;
  if (old.path === now.path || now.isUnknown(now.path) || old.sourceKind !== now.sourceKind) return [];
  const directory = childPath(head.clusterRoot.sourceRoot, now.path);
  const locations = now.locate("path", "the root's path");
  if (!change.head.isDirectory(directory))
    return brought.some(({ rule }) => rule === "sync-broken") ? [] : [missingPath(now.path, locations)];
  const other = (await discoverRoots(change.workspace, change.base)).find(({ path }) => path === directory);
  const [root] = head.owners.values();
  // If nothing else changes, the directory is a copy that was merged to prepare a rename.
  const isCopy = !now.instance && [...objects.changes.keys()].every((key) => key === root?.manifest?.key);
  if (!other || other.path === plan.base?.clusterRoot.path || isCopy) return [];
  return [
    {
      detail: "path",
      message: `Flux in ${plan.name} will sync ${now.path}, the directory of the cluster ${other.name}`,
      help: `set the path back to ${shown(old.path)}`,
      notes: [
        `from then on it reads its own settings from ${now.path}, so reverting this commit does not bring it back`,
      ],
      locations,
    },
  ];
}

/** The path that a directory's build gives the root, which a patch may have changed. Undefined if it gives none. */
async function pathBuiltFrom(declared: Declared, directory: string): Promise<string | undefined> {
  const [root] = declared.owners.values();
  if (!root) return undefined;
  const pending = { ...root, manifest: undefined, variables: undefined, spec: { path: directory } };
  const options = { behaviours: declared.behaviours, scan: undefined, fetch: false };
  const { objects } = await buildKustomization(declared.request.workspace, pending, options);
  const pathIn = (object: Resource): string[] => {
    const isRoot = isFluxKustomization(object) && object.name === root.name;
    const field =
      object.kind === "FluxInstance" ? ["sync", "path"] : isRoot ? ["path"] : ["values", "instance", "sync", "path"];
    const path = stringAt(object.body, "spec", ...field);
    return path === undefined ? [] : [clampPath(path)];
  };
  return objects.flatMap(pathIn)[0];
}

/** Copies of a cluster's directory, at the same depth and under the same top directory, that still name its path. */
export async function copiesWithOldPath(change: Change): Promise<InCluster[]> {
  const { workspace, plans, base, head, changedPaths, everything } = change;
  const isBeside = (file: string, path: string): boolean =>
    path !== "" && isWithin(file, parentOf(path).split("/")[0] ?? "") && !isWithin(file, path);
  const added = changedPaths.filter((path) => !base.isFile(path));
  if (!everything && !plans.some((plan) => added.some((file) => isBeside(file, plan.head.clusterRoot.path)))) return [];
  const problems: InCluster[] = [];
  for (const { path, sourceRoot, declaredAt: span } of await writtenRoots(workspace, head)) {
    const file = span?.file.repoPath ?? "";
    const original = plans.find((plan) => plan.head.clusterRoot.path === path);
    if (!span || !original || !isBeside(file, path) || !(everything || added.includes(file))) continue;
    const home = file.split("/", path.split("/").length).join("/");
    // A copy has its sync settings where its original has them. A base for overlays is no cluster.
    const isBase = /(^|\/)_?(base|template|common)s?(\/|$)/.test(home);
    const isCopy = !isBase && home !== file && head.isFile(childPath(path, file.slice(home.length + 1)));
    // Halfway through a rename, both directories are the same.
    const isRenamed = everything && head.subtree(home).hash === head.subtree(path).hash;
    if (!isCopy || isRenamed || sourceRoot !== "" || (await pathBuiltFrom(original.head, home)) !== path) continue;
    problems.push({
      cluster: original.name,
      subject: namedSubject("directory", home),
      detail: "path",
      message: `a cluster that is set up from ${home} will sync ${path}, the directory of the cluster ${original.name}`,
      help: `set the path to ./${home}`,
      notes: [`no cluster applies the files in ${home}`],
      locations: [{ span, label: "still the path of the original" }],
    });
  }
  return problems;
}

/** Clusters that are renamed together, and so were not matched with their new directories. */
export function renamedClusters({ removedClusters, plans, base, head }: Change): InCluster[] {
  const added = plans.flatMap((plan) => (plan.base ? [] : plan.head.clusterRoot));
  return removedClusters.flatMap((old): InCluster[] => {
    if (!old.declaredAt || head.isDirectory(old.path)) return [];
    const files = [...base.subtree(old.path).files];
    const sameFiles = ({ path }: ClusterRoot): number =>
      files.filter(([name, { id }]) => head.files.get(childPath(path, name))?.id === id).length;
    const [now] = added
      .filter((each) => sameFiles(each) * 2 >= files.length)
      .sort((a, b) => sameFiles(b) - sameFiles(a));
    if (!now) return [];
    return [
      {
        ...movedAway(old.path, now.path),
        cluster: now.name,
        subject: namedSubject("Cluster", old.name),
        severity: old.isUnseen ? "warning" : "error",
        locations: declarationOf(now, "Flux never applies this"),
      },
    ];
  });
}
