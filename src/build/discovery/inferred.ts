import { describeObject, toKubeObject } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { baseName, childPath, isWithin, parentOf } from "../../lib/paths.js";
import { KUSTOMIZATION_FILE_NAMES, kustomizationFilesIn } from "../kustomize/kustomization-file.js";
import { directoriesWith, looksLikeManifest } from "../kustomize/scan.js";
import { bareRoot, type FoundRoot } from "./found-root.js";
import type { Declaration } from "./self-managing.js";
import type { YamlFiles } from "./yaml-files.js";

/** A directory with a kustomization file, or the loose manifests of one without. */
interface Part {
  readonly directory: string;
  readonly files?: readonly string[];
  /** The Flux objects that it defines. */
  readonly defines: readonly string[];
  readonly holdsFlux: boolean;
}

const FLUX_API =
  /^[\s{-]*["']?apiVersion["']?\s*:\s*["']?[\w.]*(toolkit\.fluxcd\.io|fluxcd\.controlplane\.io)\/|[{,]\s*["']?apiVersion["']?\s*:\s*["']?\w+\.toolkit\.fluxcd\.io\//m;

/** Whether a directory's name says that each of its subdirectories is a cluster. */
export function holdsClusters(directory: string): boolean {
  return /^(clusters|envs|environments|overlays)$/.test(baseName(directory));
}

/** With no bootstrap in Git, the roots are the directories that hold Flux objects and that nothing else includes. */
export function inferredRoots(yaml: YamlFiles, declared: readonly Declaration[]): FoundRoot[] {
  const parts = topParts(yaml, declared);
  const withFlux = parts.filter(({ holdsFlux }) => holdsFlux);
  const groups = groupsOf(withFlux, declared);
  const paths = groups.map(commonDirectory);
  return groups.map((group) => {
    const path = commonDirectory(group);
    const isNearest = ({ directory }: Part): boolean =>
      !paths.some((other) => other.length > path.length && isWithin(directory, other));
    const others = parts.filter((part) => !part.holdsFlux && isWithin(part.directory, path) && isNearest(part));
    return {
      ...bareRoot(path, "inference: it holds Flux objects that nothing else includes"),
      parts: [...group, ...others].map(({ directory, files }) => ({ directory, files })),
    };
  });
}

/**
 * If Kustomizations in `clusters/NAME` point at existing paths, those directories are the clusters, and the rest is
 * unused.
 */
function groupsOf(parts: readonly Part[], declared: readonly Declaration[]): Part[][] {
  const clusterOf = (directory: string): string | undefined => /^(.*\/)?clusters\/[^/]+/.exec(directory)?.[0];
  const pointsAtPaths = declared.some(({ path, reads }) => clusterOf(parentOf(path)) !== undefined && reads.size > 0);
  const inClusters = groupBy(
    parts.filter(({ directory }) => clusterOf(directory)),
    ({ directory }) => clusterOf(directory),
  );
  return pointsAtPaths && inClusters.size > 0 ? [...inClusters.values()].flatMap(split) : split(parts);
}

function topParts(yaml: YamlFiles, declared: readonly Declaration[]): Part[] {
  const { tree } = yaml;
  const yamlPaths = new Set(yaml.files.map(([path]) => path));
  const fluxFiles = new Set(yaml.filesMatching(FLUX_API).map(([path]) => path));
  const fileOf = (directory: string): string => kustomizationFilesIn(tree, directory)[0] ?? "";
  const directories = [...directoriesWith(tree, "", KUSTOMIZATION_FILE_NAMES)].filter(
    (directory) => yamlPaths.has(fileOf(directory)) || baseName(fileOf(directory)) === "Kustomization",
  );
  const included = new Set([
    ...declared.flatMap(({ reads, path }) => (reads.has(path) ? [] : [...reads])),
    ...directories.flatMap((directory) =>
      [...yaml.filesReadBy(directory)].filter((path) => path !== fileOf(directory)),
    ),
  ]);
  const templated = declared.flatMap(({ directory }) =>
    directory.includes("${") ? parentOf(`${directory.split("${")[0]}x`) || [] : [],
  );
  const isIncluded = (path: string): boolean =>
    included.has(path) ||
    templated.some((prefix) => isWithin(path, prefix) && !declared.some((each) => each.path === path));
  const toPart = (directory: string, reads: readonly string[], files?: readonly string[]): Part => {
    const holding = reads.filter((path) => fluxFiles.has(path));
    const objects = yaml.documentsIn(tree.entries(holding)).map(({ body }) => toKubeObject(body));
    const defines = unique(
      objects.filter(({ kind }) => kind === "HelmRelease" || kind === "Kustomization").map(describeObject),
    );
    return { directory, files, defines, holdsFlux: holding.length > 0 };
  };
  const built = directories
    .filter((directory) => !isIncluded(fileOf(directory)) && !isComponent(yaml, fileOf(directory)))
    .map((directory) => toPart(directory, [...yaml.filesReadBy(directory)]));
  const isLoose = (path: string): boolean => {
    const text = textOf(tree.files.get(path));
    const isTemplate = /^\s*\{[{%]|: \{\{/m.test(text) && yaml.documentsIn(tree.entries([path])).length === 0;
    const isBuiltElsewhere = isIncluded(path) || directories.includes(parentOf(path));
    return !isBuiltElsewhere && !path.startsWith(".") && looksLikeManifest(text) && !isTemplate;
  };
  const loose = groupBy([...yamlPaths].filter(isLoose), parentOf);
  return [
    ...built,
    ...[...loose].flatMap(([directory, files]) => {
      const whole = toPart(directory, files, files);
      // Files of one directory that define the same object are variants, which one build would refuse.
      const each = files.map((file) => toPart(directory, [file], [file]));
      return hasConflict(each) ? each : [whole];
    }),
  ];
}

function isComponent(yaml: YamlFiles, path: string): boolean {
  return yaml.documentsIn(yaml.tree.entries([path])).some(({ body }) => body.kind === "Component");
}

function hasConflict(parts: readonly Part[]): boolean {
  const defined = parts.flatMap(({ defines }) => defines);
  return new Set(defined).size < defined.length;
}

function commonDirectory(parts: readonly Part[]): string {
  let common = parts[0]?.directory ?? "";
  while (!parts.every(({ directory }) => isWithin(directory, common))) common = parentOf(common);
  return common;
}

/** One cluster, unless its parts define the same object twice or lie side by side under a name like `clusters`. */
function split(parts: readonly Part[]): Part[][] {
  if (parts.length === 0) return [];
  const common = commonDirectory(parts);
  const childOf = ({ directory }: Part): string =>
    childPath(common, directory.slice(common === "" ? 0 : common.length + 1).split("/")[0] ?? "");
  const groups = [...groupBy(parts, childOf).values()];
  if (groups.length === 1 || !(hasConflict(parts) || holdsClusters(common))) return [[...parts]];
  return groups.flatMap(split);
}
