import type { Applier, Cluster } from "../../cluster/model.js";
import { isWithin, parentOf } from "../../core/paths.js";
import type { Change } from "../rule.js";

/** An applier, with the files of the repository that it reads and the directories in which it reads manifests. */
export interface Reader {
  readonly cluster: Cluster;
  readonly applier: Applier;
  readonly paths: readonly string[];
  readonly directories: ReadonlySet<string>;
}

function readerOf(cluster: Cluster, applier: Applier): Reader {
  const { inputs } = applier;
  const read = [...(inputs?.files ?? [])].flatMap(([path, role]) => {
    const repoPath = inputs?.request.artifact.tree.files.get(path)?.repoPath;
    return repoPath === undefined ? [] : [{ repoPath, role }];
  });
  const manifests = read.filter(({ role }) => role === "resource" || role === "kustomization");
  const directories = new Set(manifests.map(({ repoPath }) => parentOf(repoPath)));
  return { cluster, applier, paths: read.map(({ repoPath }) => repoPath), directories };
}

export function readersOf({ plans }: Change): Reader[] {
  return plans.flatMap(({ head }) => [...head.appliers.values()].map((applier) => readerOf(head, applier)));
}

/** Whether the file lies beside what a reader applies, or under its path. */
export function isInReach({ applier, directories }: Reader, path: string): boolean {
  const { inputs, source, isUnseen } = applier;
  // Which files an inferred scan takes is only a guess.
  if (isUnseen && directories.size > 0 && inputs?.layers.at(-1)?.file === undefined) return false;
  const readsCheckout = source?.relation === "delivers" && source.ref.kind !== "ExternalArtifact";
  const directory = inputs?.directory ?? "";
  return directories.has(parentOf(path)) || (readsCheckout && directory !== "" && isWithin(path, directory));
}
