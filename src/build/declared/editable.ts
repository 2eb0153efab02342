import type { TreeFile } from "../../lib/git/tree.js";
import { type Declared, originFileOf, type Resource } from "./model.js";

/** Whether a file that Flux reads is the one in this checkout, and not from another ref or repository. */
export function isInCheckout({ revision }: Declared, file: TreeFile | undefined): boolean {
  return file?.repoPath !== undefined && revision.tree.files.get(file.repoPath)?.id === file.id;
}

/** Whether `preflux fix` can reach an object through its manifest. */
export function isEditable(declared: Declared, object: Resource): boolean {
  const isPinned = declared.owners.get(object.ownerId)?.source?.relation === "pinned";
  return "built" in object.provenance && !isPinned && isInCheckout(declared, originFileOf(object));
}
