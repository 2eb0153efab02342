import type { KubeObject } from "../../flux/kube-object.js";
import { behavioursOf } from "../../flux/versions/behaviours.js";
import { detectFlux, type FluxInstall } from "../../flux/versions/detect.js";
import { controllerNames } from "../../flux/versions/detection/controllers.js";
import type { FluxEvidence } from "../../flux/versions/detection/evidence.js";
import { lazy, uniqueBy } from "../../lib/collections.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { stringAt } from "../../lib/json.js";
import { childPath, clampPath } from "../../lib/paths.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import { type Declared, type Owner, originFileOf, type Resource } from "./model.js";
import type { Outline } from "./outline.js";
import { releaseValues } from "./release-values.js";

type Built = Pick<Declared, "clusterRoot" | "owners" | "index"> & { readonly tree: Tree };

const VERSION_HEADER = /^#\s*flux version/im;
const PART_OF = "app.kubernetes.io/part-of";

function headersIn(files: readonly (TreeFile | undefined)[]): FluxEvidence["headers"] {
  return uniqueBy(files, (file) => file?.id).flatMap((file) => {
    const text = textOf(file).slice(0, 2000);
    return file && VERSION_HEADER.test(text) ? { file: file.repoPath ?? file.outsidePath ?? "", text } : [];
  });
}

function isPartOfFlux({ kind, name, body }: Resource): boolean {
  return (kind === "Namespace" && name === "flux-system") || stringAt(body, "metadata", "labels", PART_OF) === "flux";
}

function vendoredChart(tree: Tree, release: KubeObject): { name: string; version: string } | undefined {
  const path = stringAt(release.body, "spec", "chart", "spec", "chart") ?? "";
  const file = path.includes("flux") ? tree.files.get(childPath(clampPath(path), "Chart.yaml")) : undefined;
  const metadata = file && documentsOf(file, "text")[0]?.value;
  const [name, version] = [stringAt(metadata, "name"), stringAt(metadata, "version")];
  return name && version ? { name, version } : undefined;
}

/** The first line that holds `text` outside a comment, or else line 1. */
function lineWith(text: string, file: TreeFile | undefined): number {
  const lines = textOf(file).split("\n");
  return lines.findIndex((line) => line.includes(text) && !/^\s*#/.test(line)) + 1 || 1;
}

/** A Kustomization that reads another Git repository, expressed as the equivalent kustomize remote base. */
function asRemoteResource({ source, spec }: Owner): FluxEvidence["remoteResources"] {
  const object = source?.relation === "elsewhere" ? source.object : undefined;
  const [url, tag] = [stringAt(object?.body, "spec", "url"), stringAt(object?.body, "spec", "ref", "tag")];
  if (object?.kind !== "GitRepository" || !url || !tag) return [];
  const path = clampPath(stringAt(spec, "path") ?? "");
  const file = originFileOf(object);
  return [
    { file: file?.repoPath ?? "", line: lineWith(tag, file), url: `${repositoryIdentity(url)}/${path}?ref=${tag}` },
  ];
}

const NAMES_FLUX = lazy(() => new RegExp(`flux2|flux-(operator|instance|manifests)|${controllerNames().join("|")}`));
const FLUX_SOURCES = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket"];

/** Whether an owner may apply something that `detectFlux` reads, apart from a release that only names its source. */
export function mayShowFlux(outline: Outline, { files, request }: BuildInputs): boolean {
  const texts = (kind: string, ...path: string[]): string[] => outline.stringsAt(kind, ...path);
  const hasLabel = (label: string): boolean =>
    outline.settings.includes(label) ||
    outline.kinds.some((kind) => texts(kind, "metadata", "labels", label).length > 0);
  const manifests = request.artifact.tree.entries([...files].flatMap(([path, role]) => (role === "data" ? [] : path)));
  const urls = FLUX_SOURCES.flatMap((kind) => texts(kind, "spec", "url"));
  return (
    manifests.some(([, file]) => VERSION_HEADER.test(textOf(file))) ||
    (hasLabel(PART_OF) && hasLabel("app.kubernetes.io/version") && /"flux"/.test(outline.textOf())) ||
    [...urls, outline.textOf("Deployment")].some((text) => NAMES_FLUX().test(text)) ||
    texts("HelmRelease", "spec", "chart", "spec", "chart").some((chart) => /(?<!in)flux/.test(chart))
  );
}

/** Detects a cluster's Flux from the objects that it applies, or else from the files that were applied by hand. */
export function fluxInstallOf({ clusterRoot, tree, owners, index }: Built): FluxInstall {
  const local = [...owners.values()].filter(({ destination }) => destination === "");
  const fluxSources = index.built.filter(
    ({ kind, body }) =>
      (kind === "OCIRepository" || kind === "HelmChart") && NAMES_FLUX().test(JSON.stringify(body.spec) ?? ""),
  );
  const readsFluxSource = (outline: Outline): boolean =>
    outline
      .stringsAt("HelmRelease", "spec", "chartRef", "name")
      .some((name) => fluxSources.some((each) => each.name === name));
  const objects = (fluxSources.length > 0 ? index.builtWhere(readsFluxSource) : index.built).filter(
    ({ target }) => target === "",
  );
  const inputs = local.flatMap((owner) => owner.inputs ?? []);
  const named = inputs.flatMap(({ files, request }) =>
    request.artifact.tree.entries([...files.keys()].filter((path) => path.includes("gotk-"))),
  );
  const remoteBases = inputs
    .flatMap(({ remotes }) => remotes)
    .map(({ layer: { file, path }, entry: url }) => ({ file: file?.repoPath ?? path, line: lineWith(url, file), url }));
  const evidence: FluxEvidence = {
    objects,
    unbuilt: index.deferred.flatMap(({ outline }) => (outline.target === "" ? outline.objects : [])),
    headers: headersIn([...named.map(([, file]) => file), ...objects.filter(isPartOfFlux).map(originFileOf)]),
    remoteResources: [...remoteBases, ...local.flatMap(asRemoteResource)],
    valuesOf: (release) => releaseValues(release as Resource, index, behavioursOf(null)).composed.values,
    localChartOf: (release) => vendoredChart(tree, release),
  };
  const applied = detectFlux(evidence);
  if (applied.version) return applied;

  const components = tree.files.get(childPath(clusterRoot.path, "flux-system/gotk-components.yaml"));
  const byHand = detectFlux({
    ...evidence,
    objects: [...objects, ...(clusterRoot.instance ? [clusterRoot.instance] : [])],
    headers: headersIn([components]),
  });
  if (!byHand.version) return applied;
  const { declaredAt } = clusterRoot;
  const isInInstance = byHand.origin && "object" in byHand.origin && byHand.origin.object === clusterRoot.instance;
  const origin =
    isInInstance && declaredAt ? { file: declaredAt.file.repoPath ?? "", line: declaredAt.line } : byHand.origin;
  // Controllers may have been added by hand too, so these files do not prove that one is absent.
  return { ...byHand, origin, components: null };
}
