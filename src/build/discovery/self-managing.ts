import { toKubeObject } from "../../flux/kube-object.js";
import { remember, sortedBy, uniqueBy } from "../../lib/collections.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { objectAt, stringAt, stringsAt } from "../../lib/json.js";
import { clampPath } from "../../lib/paths.js";
import { bareRoot, type FoundRoot } from "./found-root.js";
import { isWrittenKustomization, type Written, type YamlFiles } from "./yaml-files.js";

/** A Flux Kustomization, or a patch of one, that names a path. */
export interface Declaration extends Written {
  readonly directory: string;
  /** The files that a build of that path reads. */
  readonly reads: ReadonlySet<string>;
}

export function declaredKustomizations(yaml: YamlFiles, files: readonly [string, TreeFile][]): Declaration[] {
  return yaml
    .documentsIn(files)
    .filter(isWrittenKustomization)
    .flatMap((written) => {
      const path = stringAt(written.body, "spec", "path");
      // A Kustomization of the root directory most likely reads another repository.
      if (path === undefined || (clampPath(path) === "" && toKubeObject(written.body).name !== "flux-system"))
        return [];
      const directory = clampPath(path);
      return {
        ...written,
        directory,
        reads: yaml.filesReadBy(directory, stringsAt(written.body, "spec", "components")),
      };
    });
}

/** Clusters whose root Kustomization is among what it applies, directly or through its children. */
export function selfManagingRoots(declared: readonly Declaration[]): FoundRoot[] {
  const direct = new Map<ReadonlySet<string>, Declaration[]>();
  const reached = new Map<Declaration, Set<Declaration>>();
  const childrenOf = ({ reads }: Declaration): Declaration[] =>
    remember(direct, reads, () => declared.filter(({ path }) => reads.has(path)));
  const reachOf = (start: Declaration): Set<Declaration> =>
    remember(reached, start, () => {
      const found = new Set(childrenOf(start));
      for (const each of found) for (const child of childrenOf(each)) found.add(child);
      return found;
    });
  // Of those that reach each other, the one with the outermost path is the root.
  const outranks = (other: Declaration, candidate: Declaration): boolean =>
    other.directory !== candidate.directory &&
    reachOf(other).has(candidate) &&
    (!reachOf(candidate).has(other) || rank(other) < rank(candidate));
  const roots = declared.filter(
    (each) =>
      !objectAt(each.body, "spec", "kubeConfig") &&
      reachOf(each).has(each) &&
      !declared.some((other) => outranks(other, each)),
  );
  return uniqueBy(sortedBy(roots, rank), ({ directory }) => directory).map(({ directory, path, body, spanOf }) => {
    const { namespace, name } = toKubeObject(body);
    const clusterRoot = bareRoot(directory, `${path}, a Kustomization that applies itself`);
    return { ...clusterRoot, declaredAt: spanOf("spec", "path"), root: { namespace, name, spec: { path: directory } } };
  });
}

function rank({ directory, body }: Declaration): string {
  const isUsualRoot = toKubeObject(body).name === "flux-system";
  return `${isUsualRoot ? 0 : 1} ${String(directory.length).padStart(4, "0")} ${directory}`;
}
