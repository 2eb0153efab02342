import { isAbsolute, relative, sep } from "node:path";
import { sortedBy, uniqueBy } from "../../lib/collections.js";
import { PrefluxError } from "../../lib/errors.js";
import type { Tree } from "../../lib/git/tree.js";
import { stringAt } from "../../lib/json.js";
import { clampPath, isWithin, resolveInside } from "../../lib/paths.js";
import { CONFIG_FILE } from "../../load/config/prefluxrc.js";
import type { ClusterRoot } from "../declared/model.js";
import type { Workspace } from "../workspace.js";
import { instanceRoots } from "./flux-instance.js";
import { bareEntry, type FoundRoot } from "./found-root.js";
import { gotkRoots } from "./gotk.js";
import { inferredRoots } from "./inferred.js";
import { declaredKustomizations, selfManagingRoots } from "./self-managing.js";
import { Survey } from "./survey.js";

export const KUSTOMIZE_API = /kustomize\.toolkit\.fluxcd\.io\/v/;
const NAMED_LIKE_A_ROOT = /^kind: Kustomization\nmetadata:\n(?: .*\n)*? +name: ["']?flux-system\b/m;

/** The clusters of one side, sorted by name: those that `--path` gives, or else the configured and discovered ones. */
export async function discoverRoots(
  workspace: Workspace,
  tree: Tree,
  pathFlags: readonly string[] = [],
): Promise<ClusterRoot[]> {
  const { settings, builder } = workspace;
  const survey = new Survey(tree, settings.isExcluded);
  const instances = await instanceRoots(survey, builder);
  const bootstrapped = [...gotkRoots(survey, instances), ...instances];
  const configured = new Map(
    Object.entries(settings.config.clusters ?? {}).flatMap(([name, { path }]) =>
      path === undefined ? [] : [[clampPath(path), name] as const],
    ),
  );
  const given = pathFlags.length > 0 ? givenPaths(workspace, pathFlags) : undefined;
  const named = (given ?? [...configured.keys()])
    .filter((path) => tree.isDirectory(path))
    .map(
      (path) =>
        bootstrapped.find((clusterRoot) => clusterRoot.path === path) ??
        bareEntry(path, given ? "--path" : CONFIG_FILE),
    );
  const found = given
    ? []
    : discovered(survey, bootstrapped, named.length === 0).filter(({ path }) => !settings.isExcluded(path));
  const roots = uniqueBy([...named, ...found], ({ path }) => path);
  const paths = roots.map(({ path }) => path);
  const withNames = roots.map((clusterRoot) => ({
    ...clusterRoot,
    name: configured.get(clusterRoot.path) ?? nameOf(clusterRoot.path, paths),
  }));
  return sortedBy(withNames, ({ name }) => name);
}

function discovered(survey: Survey, bootstrapped: readonly FoundRoot[], mayInfer: boolean): FoundRoot[] {
  const known = outermostOf(bootstrapped);
  if (known.length > 0) {
    const roots = survey.filesMatching(NAMED_LIKE_A_ROOT).filter(([path]) => !path.includes("gotk-"));
    const declared = declaredKustomizations(survey, roots).filter(
      ({ body }) => stringAt(body, "metadata", "name") === "flux-system",
    );
    return [...known, ...selfManagingRoots(declared)];
  }
  const declared = declaredKustomizations(survey, survey.filesMatching(KUSTOMIZE_API));
  const selfManaging = selfManagingRoots(declared);
  return selfManaging.length > 0 || !mayInfer ? selfManaging : inferredRoots(survey, declared);
}

/** A repository kept as an example inside another is no cluster of it, unless there is no other. */
function outermostOf(roots: readonly FoundRoot[]): FoundRoot[] {
  const nested = roots.filter(
    ({ sourceRoot, rootSource }) => sourceRoot !== "" && rootSource?.kind === "GitRepository",
  );
  const outer = roots.filter(
    (clusterRoot) =>
      !nested.some(
        (each) => each === clusterRoot || isWithin(clusterRoot.declaredAt?.file.repoPath ?? "", each.sourceRoot),
      ),
  );
  return outer.length > 0 ? outer : nested;
}

/** `--path` counts from where the user stands, or failing that from the root. */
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

/** The last segment, lengthened leftwards until no other path ends in it. */
function nameOf(path: string, all: readonly string[]): string {
  const segments = path.split("/");
  for (let length = 1; length < segments.length; length++) {
    const name = segments.slice(-length).join("/");
    if (!all.some((other) => other !== path && `/${other}`.endsWith(`/${name}`))) return name;
  }
  return path || "default";
}
