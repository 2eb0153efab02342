import { type Declared, isBuilt, type Owner } from "../../build/declared/model.js";
import { textOf } from "../../lib/files/span.js";
import { isWithin, isYamlPath, parentOf } from "../../lib/paths.js";
import type { Change } from "../rule.js";

/** A Kustomization, with the files of the repository that it reads and the directories in which it reads manifests. */
export interface Reader {
  readonly declared: Declared;
  readonly owner: Owner;
  readonly paths: readonly string[];
  readonly directories: ReadonlySet<string>;
}

export function readerOf(declared: Declared, owner: Owner): Reader {
  const { inputs } = owner;
  const read = [...(inputs?.files ?? [])].flatMap(([path, role]) => {
    const repoPath = inputs?.request.artifact.tree.files.get(path)?.repoPath;
    return repoPath === undefined ? [] : [{ repoPath, role }];
  });
  const manifests = read.filter(({ role }) => role === "resource" || role === "kustomization");
  const directories = new Set(manifests.map(({ repoPath }) => parentOf(repoPath)));
  return { declared, owner, paths: read.map(({ repoPath }) => repoPath), directories };
}

export function readersOf({ plans }: Change): Reader[] {
  return plans.flatMap(({ head }) => [...head.owners.values()].map((owner) => readerOf(head, owner)));
}

/** Whether the file is beside manifests that the Kustomization applies, or under its path. */
export function isNearby({ owner, directories }: Reader, path: string): boolean {
  const { inputs, source, isUnseen } = owner;
  // Without the Kustomization in Git, preflux can only guess which files it reads.
  if (isUnseen && directories.size > 0 && inputs?.layers.at(-1)?.file === undefined) return false;
  const readsCheckout = source?.relation === "delivers" && source.ref.kind !== "ExternalArtifact";
  const directory = inputs?.directory ?? "";
  return directories.has(parentOf(path)) || (readsCheckout && directory !== "" && isWithin(path, directory));
}

const OWNER_API = /kustomize\.toolkit\.fluxcd\.io\/v|fluxcd\.controlplane\.io\/v/;

/** An owner that was not built may read any file, unless its inputs are known and hold no further owner. */
export function mayReadAnyFile({ owner }: Reader): boolean {
  const { inputs, kind, source } = owner;
  if ((!owner.deferred && isBuilt(owner)) || (kind !== "ResourceSet" && source?.relation !== "delivers")) return false;
  // A listed file that is absent leads nowhere, unlike a directory or a kustomization file that cannot be read.
  if (!inputs || inputs.problems.some(({ absent }) => !absent || !isYamlPath(absent))) return true;
  const files = inputs.request.artifact.tree.entries(inputs.files.keys());
  return files.some(([, file]) => OWNER_API.test(textOf(file))) && !isBuilt(owner);
}
