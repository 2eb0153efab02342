// What the files around an unread manifest say about why no cluster reads it.

import type { YamlFiles } from "../../../build/discovery/yaml-files.js";
import {
  fileReferencesOf,
  kustomizationFilesIn,
  readKustomizationFile,
} from "../../../build/kustomize/kustomization-file.js";
import { linesOf, type Span, spanInFile, textOf } from "../../../lib/files/span.js";
import type { Tree, TreeFile } from "../../../lib/git/tree.js";
import { baseName, isWithin, isYamlPath, parentOf, resolveInside } from "../../../lib/paths.js";
import { YamlError } from "../../../lib/yaml/text.js";
import type { Reader } from "../../shared/files-read.js";

/** The directories from a file's own up to `root`, or up to the repository's root. */
function directoriesAbove(path: string, root = ""): string[] {
  const parent = parentOf(path);
  return path === "" || !isWithin(parent, root) ? [] : [parent, ...directoriesAbove(parent, root)];
}

function kustomizationIn(tree: Tree, directory: string): [string, TreeFile] | undefined {
  return tree.entries(kustomizationFilesIn(tree, directory))[0];
}

/** Tools whose configuration looks like a Kubernetes object, but is never applied. */
const TOOL_API =
  /^apiVersion: *["']?((cli|chainsaw)\.kyverno\.io|kuttl\.dev|test\.gatekeeper\.sh|skaffold|kind\.x-k8s\.io|k3d\.io|kpt\.dev|backstage\.io|eksctl\.io|kubeadm\.k8s\.io|ctlptl\.dev)\//m;
const FIXTURES = /^[._]*(tests|testdata|fixtures|examples?|samples?|e2e|(kyverno|chainsaw)-tests?)_*$/;

/** Whether the file is there for another tool, such as a Kyverno test. `root` is the outermost unread directory. */
export function isForAnotherTool(tree: Tree, path: string, root: string): boolean {
  const unread = directoriesAbove(path, root);
  if (TOOL_API.test(textOf(tree.files.get(path))) || unread.some((directory) => FIXTURES.test(baseName(directory))))
    return true;
  const directories = new Set([parentOf(path), ...unread]);
  return tree.pathsUnder(unread.at(-1) ?? parentOf(path)).some((other) => {
    const isScript = /(\.sh|\.tf|\/Makefile|\/[jJ]ustfile)$/.test(other);
    if (!directories.has(parentOf(other)) || !(isScript || isYamlPath(other))) return false;
    const text = textOf(tree.files.get(other));
    const isTest = TOOL_API.test(text) || /^kyverno-test\.ya?ml$/.test(baseName(other));
    return (isTest && unread.length > 0) || ((isTest || isScript) && text.includes(baseName(path)));
  });
}

/** The directory of the Component that the file is part of, if the base has that Component too. */
export function componentAround(base: Tree, path: string, root: string): string | undefined {
  return directoriesAbove(path, root).find((directory) => {
    const [, file] = kustomizationIn(base, directory) ?? [];
    return /^kind: *["']?Component\b/m.test(textOf(file));
  });
}

/** The line of an applied kustomization file that would list the file or its directory, were it not a comment. */
export function commentedOutEntry(readers: readonly Reader[], path: string, root: string): Span | undefined {
  const files = new Set(readers.flatMap(({ owner }) => owner.inputs?.layers.flatMap(({ file }) => file ?? []) ?? []));
  const spans = [...files].flatMap((file) =>
    linesOf(file).flatMap((line, index) => {
      const [, lead = "", entry] = /^(\s*#[#\s]*-\s+(?:path:\s*)?["']?)([^\s"']+)/.exec(line) ?? [];
      const listed = entry && file.repoPath !== undefined ? resolveInside(parentOf(file.repoPath), entry) : undefined;
      if (!entry || !listed || !isWithin(listed, root)) return [];
      // A directory's own Kustomization, such as ks.yaml, stands for all that is beside it.
      const isIt = isWithin(path, listed) || (root !== path && isYamlPath(listed) && isWithin(path, parentOf(listed)));
      return isIt ? { file, line: index + 1, column: lead.length + 1, width: entry.length } : [];
    }),
  );
  return spans[0];
}

/** An entry of a kustomization file that no cluster builds. */
export interface UnreachedEntry {
  readonly file: string;
  readonly span: Span;
  /** The file or directory that it lists. */
  readonly listed: string;
  /** The other files in its directory that it lists, and that are applied some other way. */
  readonly applied: readonly string[];
}

/**
 * Finds a new entry for the file in a kustomization file that looks as if it were applied, because its other entries
 * are. An overlay for a cluster that is not in Git does not count, since what it shares with others is outside it.
 */
export function unreachedEntry(
  base: YamlFiles,
  head: YamlFiles,
  path: string,
  read: ReadonlySet<string>,
): UnreachedEntry | undefined {
  for (const directory of directoriesAbove(path)) {
    const [name, file] = kustomizationIn(head.tree, directory) ?? [];
    if (!name || !file || read.has(name) || base.tree.files.get(name)?.id === file.id) continue;
    const files = head.filesReadBy(directory);
    const applied = [...files].filter((each) => read.has(each) && isWithin(each, directory));
    const content = readKustomizationFile(file);
    if (
      !files.has(path) ||
      applied.length === 0 ||
      base.filesReadBy(directory).has(path) ||
      content instanceof YamlError
    )
      continue;
    for (const reference of fileReferencesOf(content)) {
      const listed = resolveInside(directory, reference.entry);
      if (listed && isWithin(path, listed) && !applied.some((each) => isWithin(each, listed)))
        return { file: name, span: spanInFile(file, reference.path), listed, applied };
    }
  }
  return undefined;
}
