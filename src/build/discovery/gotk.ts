import { toKubeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { startOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { objectAt, stringAt } from "../../lib/json.js";
import { baseName, childPath, clampPath, isBootstrapFile, isWithin, parentOf } from "../../lib/paths.js";
import { bareEntry, type FoundRoot } from "./found-root.js";
import { isWrittenKustomization, type Survey, type Written } from "./survey.js";

const UNDER_A_BASE = /(^|\/)_?base(\/|$)/;

/** Clusters set up by `flux bootstrap`, also those whose gotk files are still placeholders. */
export function gotkRoots(survey: Survey, others: readonly FoundRoot[]): FoundRoot[] {
  const files = survey.files.filter(([path]) => isBootstrapFile(path));
  return [...groupBy(files, ([path]) => parentOf(path))].flatMap(([directory, gotkFiles]) => {
    const syncFiles = gotkFiles.filter(([path]) => baseName(path).startsWith("gotk-sync"));
    const documents = survey.documentsIn(syncFiles);
    const candidates = documents
      .filter(isWrittenKustomization)
      .map((sync) => ({ sync, clusterRoot: entryOf(sync, documents) }));
    if (candidates.length === 0)
      return placeholderEntry(directory, (syncFiles[0] ?? gotkFiles[0])[1], syncFiles.length > 0);

    const own = candidates.find(({ sync, clusterRoot }) => applies(survey, clusterRoot, sync));
    if (own) return own.clusterRoot;
    // Applied by hand, or by a root whose path is wrong; unless the file is a base for overlays, or another root's child.
    const root = candidates.find(({ clusterRoot }) => clusterRoot.root.name === "flux-system") ?? candidates[0];
    if (!root || baseName(directory) !== "flux-system") return [];
    const isBase = UNDER_A_BASE.test(parentOf(directory)) || root.clusterRoot.path.includes("${");
    return isBase || others.some((other) => applies(survey, other, root.sync)) ? [] : root.clusterRoot;
  });
}

function applies(survey: Survey, clusterRoot: FoundRoot, { path }: Written): boolean {
  return isWithin(path, clusterRoot.path) || survey.closureOf(clusterRoot.path).has(path);
}

/** Until bootstrap fills its files in, the entry is the parent of `flux-system/`. */
function placeholderEntry(directory: string, file: TreeFile, hasSyncFile: boolean): FoundRoot[] {
  const path = parentOf(directory);
  if (baseName(directory) !== "flux-system" || (!hasSyncFile && UNDER_A_BASE.test(path))) return [];
  const root = { namespace: "flux-system", name: "flux-system", spec: { path, prune: true } };
  return [{ ...bareEntry(path, "its flux-system directory"), declaredAt: startOf(file), root }];
}

/** The entry that `sync` would be the root of. Its source may be among `siblings`. */
function entryOf(sync: Written, siblings: readonly Written[]): FoundRoot {
  const spec = objectAt(sync.body, "spec") ?? {};
  const syncPath = clampPath(stringAt(spec, "path") ?? "");
  // A repository that is kept in a folder of another has its paths count from that folder.
  const home = parentOf(parentOf(sync.path));
  const sourceRoot = syncPath !== "" && home.endsWith(`/${syncPath}`) ? home.slice(0, -syncPath.length - 1) : "";
  const { namespace, name } = toKubeObject(sync.body);
  const source = siblings.find(({ body }) => body.kind === stringAt(spec, "sourceRef", "kind"));
  return {
    ...bareEntry(childPath(sourceRoot, syncPath), sync.path),
    sourceRoot,
    declaredAt: sync.spanOf("spec", "path"),
    root: { namespace, name, spec },
    rootSource: source && { ...toKubeObject(source.body), target: "", spec: objectAt(source.body, "spec") ?? {} },
    isUnseen: false,
  };
}
