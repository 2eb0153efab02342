import { isAbsolute, relative, sep } from "node:path";
import { sortedBy, uniqueBy } from "../../lib/collections.js";
import { PrefluxError } from "../../lib/errors.js";
import type { Tree } from "../../lib/git/tree.js";
import { stringAt } from "../../lib/json.js";
import { clampPath, isWithin, resolveInside } from "../../lib/paths.js";
import type { ClusterRoot } from "../declared/model.js";
import type { Workspace } from "../workspace.js";
import { instanceRoots } from "./flux-instance.js";
import { bareRoot, type FoundRoot } from "./found-root.js";
import { gotkRoots } from "./gotk.js";
import { inferredRoots } from "./inferred.js";
import { declaredKustomizations, selfManagingRoots } from "./self-managing.js";
import { YamlFiles } from "./yaml-files.js";

export const KUSTOMIZE_API = /kustomize\.toolkit\.fluxcd\.io\/v/;
const NAMED_LIKE_A_ROOT = /^kind: Kustomization\nmetadata:\n(?: .*\n)*? +name: ["']?flux-system\b/m;

/**
 * The clusters of one revision, sorted by name: those that `--path` gives, or else the configured and discovered ones.
 */
export async function discoverRoots(
  workspace: Workspace,
  tree: Tree,
  pathFlags: readonly string[] = [],
): Promise<ClusterRoot[]> {
  const { settings, builder, fleet } = workspace;
  if (fleet) return [...fleet.roots];
  const yaml = new YamlFiles(tree, settings.isExcluded);
  const bootstrapped = await bootstrappedIn(yaml, builder);
  const configured = new Map(
    Object.entries(settings.config.clusters ?? {}).flatMap(([name, { path }]) =>
      path === undefined ? [] : [[clampPath(path), name] as const],
    ),
  );
  const given = pathFlags.length > 0 ? givenPaths(workspace, pathFlags) : undefined;
  const rootAt = (path: string): FoundRoot =>
    bootstrapped.find((root) => root.path === path) ?? bareRoot(path, given ? "--path" : settings.source.name);
  const named = (given ?? [...configured.keys()]).filter((path) => tree.isDirectory(path)).map(rootAt);
  const found = given
    ? []
    : discovered(yaml, bootstrapped, named.length === 0).filter(({ path }) => !settings.isExcluded(path));
  const roots = uniqueBy([...named, ...found], ({ path }) => path);
  const paths = roots.map(({ path }) => path);
  const withNames = roots.map((root) => ({ ...root, name: configured.get(root.path) ?? nameOf(root.path, paths) }));
  return sortedBy(withNames, ({ name }) => name);
}

/** If a copied cluster still has the path of its original, the settings that lie in that path come first. */
async function bootstrappedIn(yaml: YamlFiles, builder: Workspace["builder"]): Promise<FoundRoot[]> {
  const instances = await instanceRoots(yaml, builder);
  const isInside = ({ declaredAt, path }: FoundRoot): number => Number(isWithin(declaredAt?.file.repoPath ?? "", path));
  return [gotkRoots(yaml, instances), instances].flatMap((roots) =>
    roots.toSorted((a, b) => isInside(b) - isInside(a)),
  );
}

/** What each gotk-sync.yaml and FluxInstance says, even if several name one path. */
export function writtenRoots({ settings, builder }: Workspace, tree: Tree): Promise<FoundRoot[]> {
  return bootstrappedIn(new YamlFiles(tree, settings.isExcluded), builder);
}

function discovered(yaml: YamlFiles, bootstrapped: readonly FoundRoot[], mayInfer: boolean): FoundRoot[] {
  const known = outermostOf(bootstrapped);
  if (known.length > 0) {
    const roots = yaml.filesMatching(NAMED_LIKE_A_ROOT).filter(([path]) => !path.includes("gotk-"));
    const declared = declaredKustomizations(yaml, roots).filter(
      ({ body }) => stringAt(body, "metadata", "name") === "flux-system",
    );
    return [...known, ...selfManagingRoots(declared)];
  }
  const declared = declaredKustomizations(yaml, yaml.filesMatching(KUSTOMIZE_API));
  const selfManaging = selfManagingRoots(declared);
  return selfManaging.length > 0 || !mayInfer ? selfManaging : inferredRoots(yaml, declared);
}

/** Ignores the clusters of a repository that is nested in this one, such as an example, unless there are no others. */
function outermostOf(roots: readonly FoundRoot[]): FoundRoot[] {
  const nested = roots.filter(
    ({ sourceRoot, rootSource }) => sourceRoot !== "" && rootSource?.kind === "GitRepository",
  );
  const isNested = (root: FoundRoot): boolean =>
    nested.some((each) => each === root || isWithin(root.declaredAt?.file.repoPath ?? "", each.sourceRoot));
  const outer = roots.filter((root) => !isNested(root));
  return outer.length > 0 ? outer : nested;
}

/** `--path` is relative to the current directory, or else to the repository's root. */
function givenPaths({ revisions }: Workspace, pathFlags: readonly string[]): string[] {
  return pathFlags.map((written) => {
    const path = (isAbsolute(written) ? relative(revisions.root, written) : written).split(sep).join("/");
    const starts = isAbsolute(written) ? [""] : [revisions.repository?.prefix ?? "", ""];
    const found = starts
      .map((start) => resolveInside(start, path))
      .find((each) => each !== undefined && revisions.head.tree.isDirectory(each));
    if (found !== undefined) return found;
    throw new PrefluxError(
      `--path ${written} is not a directory of this repository`,
      "Name the directory that Flux syncs, such as clusters/production.",
    );
  });
}

/** The shortest end of the path that no other cluster's path shares. */
function nameOf(path: string, all: readonly string[]): string {
  const segments = path.split("/");
  for (let length = 1; length < segments.length; length++) {
    const name = segments.slice(-length).join("/");
    if (!all.some((other) => other !== path && `/${other}`.endsWith(`/${name}`))) return name;
  }
  return path || "default";
}
