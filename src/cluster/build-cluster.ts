import { uniqueBy } from "../core/collections.js";
import { type JsonObject, stringAt } from "../core/json.js";
import type { KubeObject } from "../core/kube-object.js";
import { childPath, clampPath } from "../core/paths.js";
import { dependsOnFluxVersion } from "../kustomize/merge-spec.js";
import { documentsOf, textOf } from "../sources/place.js";
import { ClusterApi } from "../versions/api.js";
import { behavioursOf } from "../versions/behaviours.js";
import { detectFlux, type FluxEvidence } from "../versions/detect.js";
import type { AppliedObject, Applier, Cluster } from "./model.js";
import { ObjectIndex, objectKey } from "./object-index.js";
import { releaseValues } from "./release-values.js";
import { ClusterWalk, type WalkRequest } from "./walk.js";

export type ClusterRequest = Omit<WalkRequest, "settings" | "behaviours">;
type Walked = Pick<Cluster, "appliers" | "index" | "sources">;

/** Builds every Kustomization of a cluster on one side of the change, and finds out which Flux it runs. */
export async function buildCluster(request: ClusterRequest): Promise<Cluster> {
  const { workspace, entry, side } = request;
  const settings = workspace.settings.forCluster(entry.name);
  // The version is read from what is built, and has a small say in how that is built.
  const guess = behavioursOf(settings.flux?.version ?? request.previous?.flux ?? null);
  let walked = await new ClusterWalk({ ...request, settings, behaviours: guess }).run();
  const install = detectFlux(evidenceIn(walked, request));
  const flux = settings.flux?.version ?? install.version;
  const behaviours = behavioursOf(flux);
  const mergesAlike =
    guess.mergesImageOverrides === behaviours.mergesImageOverrides &&
    guess.readsLegacyPatches === behaviours.readsLegacyPatches;
  if (!mergesAlike && [...walked.appliers.values()].some(({ spec }) => dependsOnFluxVersion(spec))) {
    walked = await new ClusterWalk({ ...request, settings, behaviours }).run();
  }
  const kube = settings.kube?.version ?? null;
  const crds = walked.index.ofKind("CustomResourceDefinition").filter(({ target }) => target === "");
  const api = new ClusterApi({
    flux,
    fluxIsExplicit: settings.flux !== undefined,
    components: install.components,
    kube,
    crds,
  });
  return { entry, side, settings, ...withoutStrayNamespaces(walked, api), install, flux, kube, behaviours, api };
}

/** Kustomize gives a namespace to every kind that it does not know, and the API server takes it off again. */
function withoutStrayNamespaces(walked: Walked, api: ClusterApi): Walked {
  const isStray = (object: AppliedObject): boolean =>
    object.namespace !== null && api.scopeOf(object.group, object.kind) === "cluster";
  if (!walked.index.all.some(isStray)) return walked;
  const corrected = (object: AppliedObject): AppliedObject =>
    isStray(object)
      ? { ...object, namespace: null, key: objectKey({ ...object, namespace: null }, object.group) }
      : object;
  const appliers = new Map(
    [...walked.appliers].map(([id, applier]) => [id, { ...applier, objects: applier.objects.map(corrected) }]),
  );
  return { ...walked, appliers, index: new ObjectIndex([...appliers.values()].flatMap(({ objects }) => objects)) };
}

function evidenceIn({ appliers, index }: Walked, { side, previous }: ClusterRequest): FluxEvidence {
  const local = [...appliers.values()].filter(({ destination }) => destination === "");
  // A build that fails leaves the Flux that was there.
  const inputs = local.flatMap(
    (applier: Applier) =>
      (applier.state === "failed" ? previous?.appliers.get(applier.id) : undefined)?.inputs ?? applier.inputs ?? [],
  );
  const mayBeFlux = local.filter(({ parentId, objects }) => parentId === undefined || objects.some(isPartOfFlux));
  const headers = inputs
    .filter((each) => mayBeFlux.some((applier) => applier.inputs?.directory === each.directory))
    .flatMap(({ files, request }) => request.artifact.tree.entries(files.keys()))
    .flatMap(([path, file]) => {
      const text = textOf(file).slice(0, 2000);
      return /^#\s*flux version/im.test(text) ? { file: file.repoPath ?? path, text } : [];
    });
  const valuesOf = (release: KubeObject): JsonObject =>
    releaseValues(release as AppliedObject, index, behavioursOf(null)).composed.values;
  const localChartOf = (release: KubeObject): { name: string; version: string } | undefined => {
    const path = stringAt(release.body, "spec", "chart", "spec", "chart") ?? "";
    const file = path.includes("flux") ? side.tree.files.get(childPath(clampPath(path), "Chart.yaml")) : undefined;
    const metadata = file && documentsOf(file, "text")[0]?.value;
    const [name, version] = [stringAt(metadata, "name"), stringAt(metadata, "version")];
    return name && version ? { name, version } : undefined;
  };
  return {
    objects: index.all.filter(({ target }) => target === ""),
    headers: uniqueBy(headers, ({ file }) => file),
    remoteResources: inputs.flatMap(({ remotes }) =>
      remotes.map(({ layer, entry }) => ({ file: layer.file?.repoPath ?? layer.path, url: entry })),
    ),
    valuesOf,
    localChartOf,
  };
}

function isPartOfFlux({ kind, name, body }: AppliedObject): boolean {
  return (
    (kind === "Namespace" && name === "flux-system") ||
    stringAt(body, "metadata", "labels", "app.kubernetes.io/part-of") === "flux"
  );
}
