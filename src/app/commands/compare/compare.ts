import { originFileOf, type Resource } from "../../../build/declared/model.js";
import { discoverRoots } from "../../../build/discovery/discover.js";
import { missingName } from "../../../build/discovery/select.js";
import { declareAll, requestedScope, requireFluxObjects } from "../../../build/fleet.js";
import type { RenderedRelease } from "../../../build/helm/rendered-release.js";
import type { Workspace } from "../../../build/workspace.js";
import { imageFieldsOf } from "../../../flux/images.js";
import { describeObject } from "../../../flux/kube-object.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { type FieldPath, sameJson, startsWithPath } from "../../../lib/json.js";
import { clampPath, isBootstrapFile } from "../../../lib/paths.js";
import { unknown } from "../../../lib/unknown.js";
import type { CheckOptions } from "../../../load/config/options.js";
import type { CompareReport, Sides } from "../../../report/terminal/inventory/compare.js";
import { withHeadWorkspace } from "../head-clusters.js";
import { chartFactsOf, releasesIn, renderAll } from "../inventory/charts.js";
import { imagesOfObject, imagesOfRelease } from "../inventory/images.js";
import { type ClusterView, viewsOf } from "../inventory/view.js";
import { fieldDifferences, imageDifferences, valueDifferences } from "./differences.js";
import { mapSides, pairObjects } from "./pairs.js";

/** `a` and `b` are the names of two clusters, or their directories. */
export interface CompareOptions extends CheckOptions, Sides<string> {}

const ENCRYPTED = unknown("encrypted", "its encrypted values were not compared");

/** The fields of a HelmRelease that the lists of charts and values cover. */
const COVERED: readonly FieldPath[] = [
  ["spec", "values"],
  ["spec", "chart", "spec", "chart"],
  ["spec", "chart", "spec", "version"],
];

/** Builds the two clusters, and no other. */
async function openClusters(workspace: Workspace, given: Sides<string>): Promise<Sides<ClusterView>> {
  const roots = await discoverRoots(workspace, workspace.revisions.head.tree, workspace.options.paths);
  const names = mapSides(given, (word) => {
    const root = roots.find(({ name }) => name === word) ?? roots.find(({ path }) => path === clampPath(word));
    if (!root && roots.length > 0) throw missingName("the name", word, roots);
    return root?.name ?? word;
  });
  if (names.a === names.b)
    throw new PrefluxError(
      `both names are the cluster ${names.a}`,
      "Name two clusters. `preflux diff` compares two revisions of one.",
    );
  const scope = { ...requestedScope(workspace), clusters: [names.a, names.b] };
  const clusters = await declareAll(workspace, { scope });
  requireFluxObjects(workspace, clusters);
  const views = await viewsOf(workspace, clusters, await renderAll(workspace, releasesIn(clusters)));
  return mapSides(names, (name) => {
    const view = views.find((each) => each.name === name);
    if (view) return view;
    throw new PrefluxError(
      `the cluster ${name} does not read this repository`,
      "Compare them in the fleet's repository, without --fleet.",
    );
  });
}

function addLone(report: CompareReport, views: Sides<ClusterView>, objects: Sides<readonly Resource[]>): void {
  for (const side of ["a", "b"] as const) {
    const view = views[side];
    for (const object of objects[side])
      report.onlyIn.push({ cluster: view.name, ...view.nameOf(object), appliedBy: view.appliedBy(object) });
  }
}

function addRelease(report: CompareReport, views: Sides<ClusterView>, charts: Sides<RenderedRelease>): void {
  const name = views.a.nameOf(charts.a.release.object);
  const facts = mapSides(charts, ({ release, chart }, side) => chartFactsOf(views[side], release, chart));
  const chartIn = mapSides(facts, ({ chart, version, constraint }) => [chart, version, constraint]);
  if (!sameJson(chartIn.a, chartIn.b)) report.charts.push({ ...name, ...facts });
  const [a, b] = [charts.a.render?.objects, charts.b.render?.objects];
  // A render on one side only would make every image of the chart look like a difference.
  const images = mapSides(charts, (chart, side) => imagesOfRelease(views[side], chart, !a || !b));
  report.images.push(...imageDifferences(images).map((each) => ({ ...name, ...each })));
  const fields = valueDifferences(views, charts);
  if (fields.length > 0) report.values.push({ ...name, fields });
  if (!a || !b) return;
  // The Flux objects that a chart renders are compared with those from Git.
  const own = mapSides({ a, b }, (objects, side) => objects.filter(({ key }) => !views[side].declared.index.get(key)));
  addLone(report, views, pairObjects(own).only);
}

function addObject(report: CompareReport, views: Sides<ClusterView>, objects: Sides<Resource>): void {
  const name = views.a.nameOf(objects.a);
  const images = imageDifferences(mapSides(objects, (object, side) => imagesOfObject(views[side], object)));
  report.images.push(...images.map((each) => ({ ...name, ...each })));
  const { fields, hasUnread } = fieldDifferences(views, objects);
  if (hasUnread) report.skipped.push(views.a.skip(name, ENCRYPTED), views.b.skip(name, ENCRYPTED));
  const covered = objects.a.kind === "HelmRelease" ? COVERED : images.length > 0 ? imageFieldsOf(objects.a.body) : [];
  const rest = fields.filter(({ path }) => !covered.some((each) => startsWithPath(path, each)));
  if (rest.length > 0) report.objects.push({ ...name, fields: rest });
}

function isFluxItself(object: Resource): boolean {
  const path = originFileOf(object)?.repoPath ?? "";
  return isBootstrapFile(path) && path.includes("gotk-components");
}

/** What differs between two clusters at the head. Throws `PrefluxError` when it cannot do its job. */
export function compare({ a, b, ...options }: CompareOptions): Promise<CompareReport> {
  return withHeadWorkspace({ ...options, clusters: undefined }, async (workspace) => {
    const views = await openClusters(workspace, { a, b });
    const clusters = mapSides(views, ({ name, declared }) => ({ name, fluxVersion: declared.flux?.text ?? null }));
    const skipped = [views.a, views.b].flatMap((view) => view.notRead({ values: true }));
    const report: CompareReport = {
      schemaVersion: 1,
      clusters,
      charts: [],
      images: [],
      values: [],
      objects: [],
      onlyIn: [],
      skipped,
    };
    // Between two versions of Flux, hundreds of fields of its own manifests differ. The versions say that in one line.
    const isCompared = (object: Resource): boolean =>
      clusters.a.fluxVersion === clusters.b.fluxVersion || !isFluxItself(object);
    const declared = mapSides(views, ({ declared }) =>
      uniqueBy(declared.index.all.filter(isCompared), ({ key }) => key),
    );
    const { both, only } = pairObjects(mapSides(declared, (objects) => sortedBy(objects, describeObject)));
    addLone(report, views, only);
    for (const objects of sortedBy(both, (pair) => describeObject(pair.a))) {
      const charts = mapSides(objects, ({ key }, side) =>
        views[side].charts.find(({ release }) => release.object.key === key),
      );
      if (charts.a && charts.b) addRelease(report, views, { a: charts.a, b: charts.b });
      addObject(report, views, objects);
    }
    return report;
  });
}
