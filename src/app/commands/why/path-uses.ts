// The Kustomizations and releases that read a file or directory, and the objects that it goes into.
import { type Declared, type Owner, originFileOf, type Resource } from "../../../build/declared/model.js";
import { isChartInSource, type Release } from "../../../build/helm/release.js";
import { renderAfresh } from "../../../build/helm/rendered-release.js";
import { resolveChart } from "../../../build/helm/resolving/resolve-chart.js";
import { isChart, needsBump, type ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import type { BuildInputs, KustomizeLayer } from "../../../build/kustomize/inputs.js";
import { originOf } from "../../../build/origins/assignments.js";
import { manifestOf } from "../../../build/origins/origin.js";
import type { Workspace } from "../../../build/workspace.js";
import { unique } from "../../../lib/collections.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { objectAt } from "../../../lib/json.js";
import { isWithin, isYamlPath, relativePath } from "../../../lib/paths.js";
import type { Role } from "../../../report/terminal/inventory/why.js";
import { releasesIn } from "../inventory/charts.js";
import { inputsOf, pathInRepository } from "../inventory/files-in-use.js";
import { patchesSelecting } from "./changes.js";

/** What one Kustomization or one release does with the subject. */
export interface Found {
  readonly declared: Declared;
  readonly reader: Owner | Release;
  readonly roles: readonly Role[];
  /** The file as the Kustomization's source names it. */
  readonly file: string | undefined;
  readonly objects: readonly Resource[];
  readonly notes: readonly string[];
}

/** The layers whose kustomization file is among `paths`, and all that they list. */
function layersFrom({ layers }: BuildInputs, paths: ReadonlySet<string>): Set<KustomizeLayer> {
  const found = new Set(layers.filter(({ path, file }) => file && paths.has(path)));
  for (const { children } of found) for (const child of children) found.add(child);
  return found;
}

function objectsFrom(owner: Owner, inputs: BuildInputs, paths: ReadonlySet<string>): Resource[] {
  const layers = layersFrom(inputs, paths);
  const reached = [...paths, ...[...layers].flatMap(({ path, manifests }) => [path, ...manifests])];
  const files = new Set<TreeFile | undefined>(inputs.request.artifact.tree.entries(reached).map(([, file]) => file));
  const isGeneratedFrom = (object: Resource): boolean =>
    Object.keys(objectAt(object.body, "data") ?? {}).some((key) => files.has(originOf(object, ["data", key])?.file));
  const hasPatches = [...paths].some((path) => inputs.files.get(path) !== "resource");
  return owner.objects.filter(
    (object) =>
      files.has(originFileOf(object) ?? manifestOf(object)?.file) ||
      (hasPatches &&
        (isGeneratedFrom(object) ||
          patchesSelecting(object).some(({ file, layer }) => files.has(file) || layers.has(layer)))),
  );
}

function useByOwner(declared: Declared, owner: Owner, path: string): Found[] {
  const { inputs } = owner;
  const read = [...inputsOf(declared, owner)].filter(([repoPath]) => isWithin(repoPath, path));
  if (!inputs || read.length === 0) return [];
  const paths = new Set(read.map(([, inSource]) => inSource));
  const roles = [...paths].flatMap((each): Role | [] =>
    inputs.layers.some((layer) => layer.path === each && layer.isComponent)
      ? "component"
      : (inputs.files.get(each) ?? []),
  );
  const objects = objectsFrom(owner, inputs, paths);
  const isIdle =
    objects.length === 0 && owner.state === "built" && roles.every((role) => role === "resource" || role === "patch");
  const notes = isIdle ? ["no object of the build's output comes from it or is selected by it"] : [];
  const file = read.find(([repoPath]) => repoPath === path)?.[1];
  return [{ declared, reader: owner, roles: unique(roles), file, objects, notes }];
}

/** Why a file in a chart's directory has no effect on a release, if it has none. */
function whyIdle({ built, directory }: ResolvedChart, inSource: string, rendersNothing: boolean): string | undefined {
  if (!isChart(built) || directory === undefined) return undefined;
  const path = relativePath(directory, inSource);
  if (/^values[^/]*\.ya?ml$/.test(path)) return "it is not among this release's values files";
  // Subcharts are unpacked, and so have other paths in the package.
  if (!/^(\.\.|charts)\//.test(path) && !built.files.isFile(path)) return ".helmignore leaves it out of the chart";
  return rendersNothing && isYamlPath(path) ? "it renders no object with this release's values" : undefined;
}

async function useByRelease(workspace: Workspace, release: Release, path: string): Promise<Found[]> {
  const { request, declared } = release;
  const isHere =
    request &&
    (declared.sources.standIn(request.sourceRef) ||
      (isChartInSource(request) && declared.sources.readsThisRepository(request.sourceRef, request.chart)));
  if (!isHere) return [];
  const chart = await resolveChart(workspace, release);
  const read = [...(chart.inputs?.files ?? [])].filter(([inSource, file]) => {
    const repoPath = pathInRepository(declared, chart.source, inSource, file);
    return repoPath !== undefined && isWithin(repoPath, path);
  });
  if (read.length === 0) return [];
  const defaults = isChart(chart.built) ? chart.built.defaults : [];
  const roles = read.map(([, file]): Role => (defaults.some((each) => each.file === file) ? "values" : "chart"));
  const isOneTemplate = read.length === 1 && /(^|\/)(templates|crds)\//.test(read[0]?.[0] ?? "");
  const rendered = isOneTemplate ? (await renderAfresh(workspace, release)).render?.objects : undefined;
  const objects = rendered?.filter((object) => originFileOf(object)?.repoPath === path) ?? [];
  const [only] = read.length === 1 && roles[0] === "chart" ? read : [];
  const notes = [
    only && whyIdle(chart, only[0], rendered !== undefined && objects.length === 0),
    needsBump(request, chart) && !request.followsRevision && "an edit deploys only with a new version in Chart.yaml",
    chart.source?.relation === "pinned" &&
      `the chart is read at ${chart.source.follows}, so a merge does not change it`,
  ].filter((note) => typeof note === "string");
  return [
    {
      declared,
      reader: release,
      roles: unique(roles),
      file: undefined,
      objects: objects.length > 0 ? objects : [release.object],
      notes,
    },
  ];
}

export async function usesOfPath(workspace: Workspace, declared: Declared, path: string): Promise<Found[]> {
  const ofReleases = await Promise.all(releasesIn([declared]).map((release) => useByRelease(workspace, release, path)));
  return [...[...declared.owners.values()].flatMap((owner) => useByOwner(declared, owner, path)), ...ofReleases.flat()];
}
