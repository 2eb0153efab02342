import { ClusterApi } from "../../flux/api/cluster-api.js";
import { type Behaviours, behavioursOf } from "../../flux/versions/behaviours.js";
import type { FluxInstall } from "../../flux/versions/detect.js";
import { listAt, stringAt } from "../../lib/json.js";
import { unknown } from "../../lib/unknown.js";
import { listsNothing } from "../kustomize/inputs.js";
import { dependsOnFluxVersion } from "../kustomize/merge-spec.js";
import { fluxInstallOf } from "./flux-evidence.js";
import type { Declared, Owner, Resource } from "./model.js";
import { withObservedInstall } from "./observed-install.js";
import { objectKey, ResourceIndex } from "./resource-index.js";
import { type Walked, type WalkRequest, walkCluster } from "./walk.js";

export type DeclareRequest = Omit<WalkRequest, "behaviours">;

/** Builds every Kustomization of a cluster at one revision, and detects which Flux it runs. */
export async function declare(request: DeclareRequest): Promise<Declared> {
  const { clusterRoot, revision, settings, previous } = request;
  const facts = request.workspace.factsOf(clusterRoot.name);
  const walk = (behaviours: Behaviours): Promise<Walked> => walkCluster({ ...request, behaviours });
  // The Flux version comes from the build but also affects it. Guess, build, and rebuild if the guess mattered.
  const guess = behavioursOf(settings.flux?.version ?? previous?.flux ?? null);
  const firstWalk = await walk(guess);
  const inGit = fluxInstallOf({ clusterRoot, tree: request.workspace.fleet?.tree ?? revision.tree, ...firstWalk });
  const install = withObservedInstall(inGit, facts);
  const flux = settings.flux?.version ?? install.version;
  const behaviours = behavioursOf(flux);
  const walked = buildsAlike(firstWalk, guess, behaviours) ? firstWalk : await walk(behaviours);

  const kube = settings.kube?.version ?? facts.kube ?? null;
  const crds = walked.index.ofKind("CustomResourceDefinition").filter(({ target }) => target === "");
  const fluxIsExplicit = settings.flux !== undefined;
  const api = new ClusterApi({ flux, fluxIsExplicit, components: install.components, kube, crds });
  const settled = mapOwners(walked, (owner) => withoutStrayNamespaces(unlessWaiting(owner, install), api));
  return { request, clusterRoot, revision, settings, facts, ...settled, install, flux, kube, behaviours, api };
}

function buildsAlike({ owners, index }: Walked, a: Behaviours, b: Behaviours): boolean {
  const picksChartTag = ({ body }: Resource): boolean =>
    Boolean(stringAt(body, "spec", "ref", "semver") && stringAt(body, "spec", "layerSelector", "mediaType"));
  if (
    a.readsBuildMetadataInTags !== b.readsBuildMetadataInTags &&
    index.mentioning("semver", "OCIRepository").some(picksChartTag)
  )
    return false;
  const mergesAlike =
    a.mergesImageOverrides === b.mergesImageOverrides && a.readsLegacyPatches === b.readsLegacyPatches;
  const refusesAlike = a.refusesEmptyKustomizationFile === b.refusesEmptyKustomizationFile;
  return [...owners.values()].every(
    ({ spec, inputs }) =>
      (mergesAlike || !dependsOnFluxVersion(spec)) && (refusesAlike || !inputs?.layers.some(listsNothing)),
  );
}

function mapOwners(walked: Walked, change: (owner: Owner) => Owner): Walked {
  const changed = [...walked.owners.values()].map((owner) => (owner.deferred ? owner : change(owner)));
  if (changed.every((owner) => owner === walked.owners.get(owner.id))) return walked;
  const owners = new Map(changed.map((owner) => [owner.id, owner]));
  return { ...walked, owners, index: ResourceIndex.of(changed) };
}

/** A ResourceSet that depends on the CRD of a controller which is not installed never applies anything. */
function unlessWaiting(owner: Owner, { components }: FluxInstall): Owner {
  if (owner.kind !== "ResourceSet" || !components) return owner;
  const awaited = listAt(owner.spec, "dependsOn")
    .map((dependency) => stringAt(dependency, "name") ?? "")
    .find((name) => {
      const group = /^\w+\.(helm|kustomize|source|notification)\.toolkit\.fluxcd\.io$/.exec(name)?.[1];
      return group !== undefined && !components.has(`${group}-controller`);
    });
  if (!awaited) return owner;
  const skip = unknown("needs-cluster", `it waits for the CRD ${awaited}, which this cluster does not install`);
  return { ...owner, objects: [], skips: [skip] };
}

/**
 * kustomize gives a namespace to every kind that it does not know. The API server drops it from cluster-scoped kinds.
 */
export function withoutStrayNamespaces(owner: Owner, api: ClusterApi): Owner {
  const isStray = ({ namespace, group, kind }: Resource): boolean =>
    namespace !== null && api.scopeOf(group, kind) === "cluster";
  if (!owner.objects.some(isStray)) return owner;
  const corrected = (object: Resource): Resource =>
    isStray(object)
      ? { ...object, namespace: null, key: objectKey({ ...object, namespace: null }, object.group) }
      : object;
  return { ...owner, objects: owner.objects.map(corrected) };
}
