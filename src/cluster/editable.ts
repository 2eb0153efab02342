import type { TreeFile } from "../git/tree.js";
import { type AppliedObject, type Cluster, originFileOf } from "./model.js";

/** Whether a file that Flux reads is the one in this checkout, and not from another ref or repository. */
export function isInCheckout({ side }: Cluster, file: TreeFile | undefined): boolean {
  return file?.repoPath !== undefined && side.tree.files.get(file.repoPath)?.id === file.id;
}

/** Whether `preflux fix` can reach an object through its manifest. */
export function isEditable(cluster: Cluster, object: AppliedObject): boolean {
  const isPinned = cluster.appliers.get(object.applierId)?.source?.relation === "pinned";
  return "built" in object.provenance && !isPinned && isInCheckout(cluster, originFileOf(object));
}
