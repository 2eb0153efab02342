import { isBuilt, isFromChart, type Owner, type Resource } from "../../../build/declared/model.js";
import { isChartInSource, type Release } from "../../../build/helm/release.js";
import { resolveChart } from "../../../build/helm/resolving/resolve-chart.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, qualifiedName } from "../../../flux/kube-object.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { listAt, objectAt, stringAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import type { CheckOptions } from "../../../load/config/options.js";
import type {
  ListedImage,
  ListedKustomization,
  ListedRelease,
  ListReport,
} from "../../../report/terminal/inventory/list.js";
import { withHeadClusters } from "../head-clusters.js";
import { chartFactsOf, releasesIn, renderAll } from "../inventory/charts.js";
import { imagesOfObject, imagesOfRelease } from "../inventory/images.js";
import { UnreadFiles } from "../inventory/unapplied.js";
import { type ClusterView, locationOf, viewsOf } from "../inventory/view.js";

const INVENTORIES = ["releases", "images", "kustomizations", "unapplied"] as const;

export interface ListOptions extends CheckOptions {
  /** `releases`, `images`, `kustomizations` or `unapplied`. */
  what: string;
}

async function listedRelease(workspace: Workspace, view: ClusterView, release: Release): Promise<ListedRelease> {
  const { object, request, spec } = release;
  // Only its own Chart.yaml has the version of a chart in a source. A published chart need not be downloaded.
  const resolved = request && isChartInSource(request) ? await resolveChart(workspace, release) : undefined;
  const { namespace, name } = view.nameOf(object);
  return {
    cluster: view.name,
    namespace,
    name,
    ...chartFactsOf(view, release, resolved),
    suspended: spec.suspend === true,
    appliedBy: view.appliedBy(object),
    location: locationOf(object),
  };
}

function listedImages(view: ClusterView): ListedImage[] {
  const listed = (user: Resource, foundIn: ListedImage["foundIn"], images: readonly string[]): ListedImage[] =>
    images.map((image) => ({ cluster: view.name, image, usedBy: view.nameOf(user), foundIn }));
  const written = view.declared.index.all.filter((object) => !isFromChart(object));
  const all = [
    ...written.flatMap((object) => listed(object, "manifest", imagesOfObject(view, object))),
    ...view.charts.flatMap((chart) =>
      listed(chart.release.object, chart.render?.objects ? "chart" : "values", imagesOfRelease(view, chart)),
    ),
  ];
  const keyOf = ({ image, usedBy }: ListedImage): string => `${image} ${describeObject(usedBy)}`;
  return sortedBy(uniqueBy(all, keyOf), keyOf);
}

function listedKustomization(view: ClusterView, owner: Owner): ListedKustomization {
  const { manifest, state, source } = owner;
  const spec = manifest ? objectAt(view.bodyOf(manifest), "spec") : owner.spec;
  const dependsOn = listAt(spec, "dependsOn").map((each) =>
    qualifiedName({ namespace: stringAt(each, "namespace") ?? null, name: stringAt(each, "name") ?? "" }),
  );
  return {
    cluster: view.name,
    ...view.nameOfOwner(owner),
    path: owner.kind === "Kustomization" ? stringAt(spec, "path") || "./" : null,
    source: source?.ref.name ? view.secrets.hide(describeObject(source.ref)) : null,
    dependsOn,
    suspended: owner.spec.suspend === true,
    state,
    objects: isBuilt(owner) ? owner.objects.length : null,
    appliedBy: manifest ? view.appliedBy(manifest) : null,
    location: locationOf(manifest),
  };
}

/** One inventory of the clusters at the head. Throws `PrefluxError` when it cannot do its job. */
export async function list(options: ListOptions): Promise<ListReport> {
  const what = INVENTORIES.find((each) => each === options.what);
  if (!what) {
    const meant = nearest(options.what.replace(/^helm/i, ""), INVENTORIES);
    throw new PrefluxError(
      `there is no list of "${options.what}"`,
      meant ? `Did you mean ${meant}?` : "Ask for releases, images, kustomizations or unapplied.",
    );
  }
  return withHeadClusters(options, async (workspace, clusters): Promise<ListReport> => {
    const charts = what === "images" ? await renderAll(workspace, releasesIn(clusters)) : [];
    const views = await viewsOf(workspace, clusters, charts);
    const common = {
      schemaVersion: 1,
      clusters: views.map(({ name }) => name),
      skipped: views.flatMap((view) => view.notRead()),
    } satisfies Partial<ListReport>;
    if (what === "unapplied") return { ...common, unapplied: new UnreadFiles(workspace, clusters).objects() };
    if (what === "images") return { ...common, images: views.flatMap(listedImages) };
    if (what === "kustomizations") {
      const kustomizations = views.flatMap((view) => {
        const owners = [...view.declared.owners.values()].filter(({ kind }) => kind !== "HelmRelease");
        return sortedBy(owners, describeObject).map((owner) => listedKustomization(view, owner));
      });
      return { ...common, kustomizations };
    }
    const releases = views.flatMap((view) =>
      sortedBy(releasesIn([view.declared]), ({ object }) => qualifiedName(object)).map((release) =>
        listedRelease(workspace, view, release),
      ),
    );
    return { ...common, releases: await Promise.all(releases) };
  });
}
