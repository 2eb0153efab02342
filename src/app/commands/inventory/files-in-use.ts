// Which files of the repository the clusters read.
import { type Declared, isBuilt, type Owner, type Source } from "../../../build/declared/model.js";
import { isWrittenKustomization, type YamlFiles } from "../../../build/discovery/yaml-files.js";
import { KUSTOMIZATION_FILE_NAMES } from "../../../build/kustomize/kustomization-file.js";
import { directoriesWith } from "../../../build/kustomize/scan.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { type Json, stringAt, stringsAt } from "../../../lib/json.js";
import { childPath, clampPath, isYamlPath, parentOf } from "../../../lib/paths.js";

/** Where a file of a source is in this repository. A pinned source has another version of it. */
export function pathInRepository(
  declared: Declared,
  source: Source | undefined,
  path: string,
  file: TreeFile | undefined,
): string | undefined {
  return file?.repoPath ?? (source?.relation === "pinned" ? childPath(declared.sources.sourceRoot, path) : undefined);
}

/** The files that an owner's build reads: by their path in the repository, their path in its source. */
export function inputsOf(declared: Declared, { inputs, source }: Owner): Map<string, string> {
  const paths = [...(inputs?.files.keys() ?? [])].flatMap((path): [string, string][] => {
    const repoPath = pathInRepository(declared, source, path, inputs?.request.artifact.tree.files.get(path));
    return repoPath === undefined ? [] : [[repoPath, path]];
  });
  return new Map(paths);
}

/** The files that a Flux Kustomization with this spec may read. A variable in its path may stand for any directory. */
export function filesNamedBy(yaml: YamlFiles, spec: Json | undefined): string[] {
  const path = clampPath(stringAt(spec, "path") ?? "");
  const variable = path.search(/\$\{|<</);
  if (variable < 0) return [...yaml.filesReadBy(path, stringsAt(spec, "components"))];
  const above = parentOf(path.slice(0, variable));
  const overlays = [...directoriesWith(yaml.tree, above, KUSTOMIZATION_FILE_NAMES)];
  return [...yaml.tree.pathsUnder(above), ...overlays.flatMap((each) => [...yaml.filesReadBy(each)])];
}

/** What the owners that were not built may read, themselves or through the Kustomizations that they would apply. */
export function filesOfUnbuilt(yaml: YamlFiles, declared: Declared, owner: Owner): Set<string> {
  if (isBuilt(owner)) return new Set();
  const specs = owner.kind === "ResourceSet" ? pathsInTemplates(owner) : [owner.spec];
  // The root of another repository says nothing about this one. A directory of the same name may be published from here.
  const named = specs.filter(
    (spec) => owner.source?.relation !== "elsewhere" || clampPath(stringAt(spec, "path") ?? "") !== "",
  );
  const files = new Set([...inputsOf(declared, owner).keys(), ...named.flatMap((spec) => filesNamedBy(yaml, spec))]);
  for (const path of files) {
    const documents = isYamlPath(path) ? yaml.documentsIn(yaml.tree.entries([path])) : [];
    for (const { body } of documents.filter(isWrittenKustomization))
      for (const each of filesNamedBy(yaml, body.spec)) files.add(each);
  }
  return files;
}

function pathsInTemplates({ spec }: Owner): Json[] {
  return [...JSON.stringify(spec).matchAll(/\bpath"?: ?[\\"']*([^"'\\\s]+)/g)].map(([, path = ""]) => ({ path }));
}
