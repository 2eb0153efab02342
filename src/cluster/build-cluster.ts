import { listAt, stringAt } from "../core/json.js";
import { listsNothing } from "../kustomize/inputs.js";
import { dependsOnFluxVersion } from "../kustomize/merge-spec.js";
import { ClusterApi } from "../versions/api.js";
import { type Behaviours, behavioursOf } from "../versions/behaviours.js";
import type { FluxInstall } from "../versions/detect.js";
import { fluxInstallOf } from "./flux-evidence.js";
import type { AppliedObject, Applier, Cluster } from "./model.js";
import { ObjectIndex, objectKey } from "./object-index.js";
import { type Walked, type WalkRequest, walkCluster } from "./walk.js";

export type ClusterRequest = Omit<WalkRequest, "settings" | "behaviours">;

/** Builds every Kustomization of a cluster on one side of the change, and finds out which Flux it runs. */
export async function buildCluster(request: ClusterRequest): Promise<Cluster> {
  const { workspace, entry, side, previous } = request;
  const settings = workspace.settings.forCluster(entry.name);
  const walk = (behaviours: Behaviours): Promise<Walked> => walkCluster({ ...request, settings, behaviours });
  // The version is read from what is built, and has a small say in how that is built.
  const guess = behavioursOf(settings.flux?.version ?? previous?.flux ?? null);
  const firstWalk = await walk(guess);
  const install = fluxInstallOf({ entry, side, ...firstWalk });
  const flux = settings.flux?.version ?? install.version;
  const behaviours = behavioursOf(flux);
  const walked = buildsAlike(firstWalk, guess, behaviours) ? firstWalk : await walk(behaviours);

  const kube = settings.kube?.version ?? null;
  const crds = walked.index.ofKind("CustomResourceDefinition").filter(({ target }) => target === "");
  const api = new ClusterApi({
    flux,
    fluxIsExplicit: settings.flux !== undefined,
    components: install.components,
    kube,
    crds,
  });
  const settled = mapAppliers(walked, (applier) => withoutStrayNamespaces(unlessWaiting(applier, install), api));
  return { request, entry, side, settings, ...settled, install, flux, kube, behaviours, api };
}

function buildsAlike({ appliers, index }: Walked, a: Behaviours, b: Behaviours): boolean {
  const picksChartTag = ({ body }: AppliedObject): boolean =>
    Boolean(stringAt(body, "spec", "ref", "semver") && stringAt(body, "spec", "layerSelector", "mediaType"));
  if (a.readsBuildMetadataInTags !== b.readsBuildMetadataInTags && index.ofKind("OCIRepository").some(picksChartTag))
    return false;
  const mergesAlike =
    a.mergesImageOverrides === b.mergesImageOverrides && a.readsLegacyPatches === b.readsLegacyPatches;
  const refusesAlike = a.refusesEmptyKustomizationFile === b.refusesEmptyKustomizationFile;
  return [...appliers.values()].every(
    ({ spec, inputs }) =>
      (mergesAlike || !dependsOnFluxVersion(spec)) && (refusesAlike || !inputs?.layers.some(listsNothing)),
  );
}

function mapAppliers(walked: Walked, change: (applier: Applier) => Applier): Walked {
  const changed = [...walked.appliers.values()].map(change);
  if (changed.every((applier) => applier === walked.appliers.get(applier.id))) return walked;
  const appliers = new Map(changed.map((applier) => [applier.id, applier]));
  return { ...walked, appliers, index: new ObjectIndex(changed.flatMap(({ objects }) => objects)) };
}

/** A ResourceSet that depends on the CRD of a controller which is not installed never applies anything. */
function unlessWaiting(applier: Applier, { components }: FluxInstall): Applier {
  if (applier.kind !== "ResourceSet" || !components) return applier;
  const awaited = listAt(applier.spec, "dependsOn")
    .map((dependency) => stringAt(dependency, "name") ?? "")
    .find((name) => {
      const group = /^\w+\.(helm|kustomize|source|notification)\.toolkit\.fluxcd\.io$/.exec(name)?.[1];
      return group !== undefined && !components.has(`${group}-controller`);
    });
  return awaited
    ? { ...applier, objects: [], skips: [`it waits for the CRD ${awaited}, which this cluster does not install`] }
    : applier;
}

/** Kustomize gives a namespace to every kind that it does not know, and the API server takes it off again. */
function withoutStrayNamespaces(applier: Applier, api: ClusterApi): Applier {
  const isStray = ({ namespace, group, kind }: AppliedObject): boolean =>
    namespace !== null && api.scopeOf(group, kind) === "cluster";
  if (!applier.objects.some(isStray)) return applier;
  const corrected = (object: AppliedObject): AppliedObject => ({
    ...object,
    namespace: null,
    key: objectKey({ ...object, namespace: null }, object.group),
  });
  return { ...applier, objects: applier.objects.map((object) => (isStray(object) ? corrected(object) : object)) };
}
