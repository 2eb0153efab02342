import { toKubeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { startOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { objectAt, stringAt } from "../../lib/json.js";
import { baseName, childPath, clampPath, isBootstrapFile, isWithin, parentOf } from "../../lib/paths.js";
import { bareRoot, type FoundRoot } from "./found-root.js";
import { isWrittenKustomization, type Written, type YamlFiles } from "./yaml-files.js";

const UNDER_A_BASE = /(^|\/)_?base(\/|$)/;

/** Clusters set up by `flux bootstrap`, also those whose gotk files are still placeholders. */
export function gotkRoots(yaml: YamlFiles, others: readonly FoundRoot[]): FoundRoot[] {
  const files = yaml.files.filter(([path]) => isBootstrapFile(path));
  return [...groupBy(files, ([path]) => parentOf(path))].flatMap(([directory, gotkFiles]) => {
    const syncFiles = gotkFiles.filter(([path]) => baseName(path).startsWith("gotk-sync"));
    const documents = yaml.documentsIn(syncFiles);
    const candidates = documents
      .filter(isWrittenKustomization)
      .map((sync) => ({ sync, found: rootOf(sync, documents) }));
    if (candidates.length === 0)
      return placeholderRoot(directory, (syncFiles[0] ?? gotkFiles[0])[1], syncFiles.length > 0);

    const own = candidates.find(({ sync, found }) => applies(yaml, found, sync));
    if (own) return own.found;
    // The file is applied by hand, or its path is wrong. It is a root unless it is a base for overlays or another root
    // applies it.
    const root = candidates.find(({ found }) => found.root.name === "flux-system") ?? candidates[0];
    if (!root || baseName(directory) !== "flux-system") return [];
    const isBase = UNDER_A_BASE.test(parentOf(directory)) || root.found.path.includes("${");
    return isBase || others.some((other) => applies(yaml, other, root.sync)) ? [] : root.found;
  });
}

function applies(yaml: YamlFiles, found: FoundRoot, { path }: Written): boolean {
  return isWithin(path, found.path) || yaml.filesReadBy(found.path).has(path);
}

/** While the gotk files are empty placeholders, the cluster root is the parent of `flux-system/`. */
function placeholderRoot(directory: string, file: TreeFile, hasSyncFile: boolean): FoundRoot[] {
  const path = parentOf(directory);
  if (baseName(directory) !== "flux-system" || (!hasSyncFile && UNDER_A_BASE.test(path))) return [];
  const root = { namespace: "flux-system", name: "flux-system", spec: { path, prune: true } };
  return [{ ...bareRoot(path, "its flux-system directory"), declaredAt: startOf(file), root }];
}

/** The cluster root that `sync` would define. Its source may be among `siblings`. */
function rootOf(sync: Written, siblings: readonly Written[]): FoundRoot {
  const spec = objectAt(sync.body, "spec") ?? {};
  const syncPath = clampPath(stringAt(spec, "path") ?? "");
  // If a repository is nested in a directory of another, its paths are relative to that directory.
  const home = parentOf(parentOf(sync.path));
  const sourceRoot = syncPath !== "" && home.endsWith(`/${syncPath}`) ? home.slice(0, -syncPath.length - 1) : "";
  const { namespace, name } = toKubeObject(sync.body);
  const source = siblings.find(({ body }) => body.kind === stringAt(spec, "sourceRef", "kind"));
  return {
    ...bareRoot(childPath(sourceRoot, syncPath), sync.path),
    sourceRoot,
    declaredAt: sync.spanOf("spec", "path"),
    root: { namespace, name, spec },
    rootSource: source && { ...toKubeObject(source.body), target: "", spec: objectAt(source.body, "spec") ?? {} },
    isUnseen: false,
  };
}
