import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { baseName, isYamlPath, parentOf } from "../../lib/paths.js";
import { KUSTOMIZATION_FILE_NAMES } from "./kustomization-file.js";

/** Whether a file looks as if it held Kubernetes objects. A broken one that does still counts. */
export function looksLikeManifest(text: string): boolean {
  const isFlow = /^[ \t]*\{/m.test(text);
  const hasKey = (key: string): boolean =>
    new RegExp(`${isFlow ? "(^|[\\s,{])" : "^"}["']?${key}["']?\\s*:`, "m").test(text);
  return text.includes("apiVersion") && hasKey("apiVersion") && hasKey("kind");
}

/** The directories at or below `directory` that hold a file with one of `names`. */
export function directoriesWith(tree: Tree, directory: string, names: readonly string[]): Set<string> {
  return new Set(
    tree.pathsUnder(directory).flatMap((path) => (names.includes(baseName(path)) ? [parentOf(path)] : [])),
  );
}

/** The outermost of `directories` that holds `path`. */
export function outermostAround(path: string, directories: ReadonlySet<string>): string | undefined {
  let found: string | undefined;
  for (let directory = path; directory !== "" && directories.size > 0; ) {
    directory = parentOf(directory);
    if (directories.has(directory)) found = directory;
  }
  return found;
}

/**
 * What Flux lists for a path with no kustomization file: every `.yaml` and `.yml` file at any depth, except that a
 * directory with a kustomization file stands for all that is in it. A lenient scan, for a root whose Kustomization
 * is not in Git, also skips charts and YAML that holds no object.
 */
export function scanDirectory(tree: Tree, directory: string, lenient: boolean): string[] {
  const built = directoriesWith(tree, directory, KUSTOMIZATION_FILE_NAMES);
  const charts = lenient ? directoriesWith(tree, directory, ["Chart.yaml"]) : new Set<string>();
  const found = new Set<string>();
  for (const path of tree.pathsUnder(directory)) {
    if (outermostAround(path, charts) !== undefined) continue;
    const around = outermostAround(path, built);
    if (around !== undefined) found.add(around);
    else if (isYamlPath(path) && (!lenient || looksLikeManifest(textOf(tree.files.get(path))))) found.add(path);
  }
  return [...found];
}
