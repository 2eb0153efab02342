import { objectAt, stringAt } from "../../../lib/json.js";
import { compareMinors, minorOf } from "../../../lib/version.js";
import { describeObject, isCrd, isFluxKustomization, type KubeObject } from "../../kube-object.js";
import { isFluxGroup } from "../../tables/lifecycle.js";
import { fluxReleaseOf } from "../../tables/releases.js";
import { type ControllerDeployment, fluxOfImages, isFromOtherMinor, partOf } from "./controllers.js";
import type { FluxEvidence, Installation } from "./evidence.js";
import { exactVersion, resolveFlux } from "./ranges.js";

/** Flux installed from its plain manifests: in Git, as a remote base, or as an OCI artifact. Best evidence first. */
export function fromManifests(evidence: FluxEvidence, deployments: readonly ControllerDeployment[]): Installation[] {
  const inGit = [...fromHeaders(evidence), ...fromLabels(evidence, deployments)];
  return [...inGit, ...fromRemoteResources(evidence), ...fromOciManifests(evidence)];
}

function fromHeaders({ headers }: FluxEvidence): Installation[] {
  return headers.flatMap(({ file, text }) => {
    const match = /^[ \t]*#[ \t]*Flux Version:[ \t]*(\S*)/im.exec(text);
    if (!match) return [];
    const listed = /^[ \t]*#[ \t]*Components:(.*)/im.exec(text)?.[1]?.match(/[\w-]+/g);
    return {
      version: exactVersion(match[1]) ?? null,
      detectedFrom: `the header of ${file}`,
      origin: { file, line: text.slice(0, match.index).split("\n").length },
      components: listed ?? undefined,
    };
  });
}

function fromLabels({ objects }: FluxEvidence, deployments: readonly ControllerDeployment[]): Installation[] {
  const path = ["metadata", "labels", "app.kubernetes.io/version"];
  const labelled = objects.filter((object) => partOf(object) === "flux");
  const isFluxCrd = (object: KubeObject): boolean =>
    isCrd(object) && isFluxGroup(stringAt(object.body, "spec", "group") ?? "");
  const isController = (object: KubeObject): boolean => deployments.some((each) => each.object === object);
  const sure = [
    ...labelled.filter((object) => isCrd(object) && object.name === "gitrepositories.source.toolkit.fluxcd.io"),
    ...labelled.filter((object) => isFluxCrd(object) || isController(object) || object.kind === "Namespace"),
  ];
  for (const object of [...sure, ...labelled]) {
    const version = exactVersion(stringAt(object.body, ...path));
    // Add-ons call themselves part of Flux too, with versions of their own.
    const isBelievable =
      sure.includes(object) || (version?.major === 2 && fluxReleaseOf(version).version.text === version.text);
    if (version && isBelievable)
      return [{ version, detectedFrom: `the version label of ${describeObject(object)}`, origin: { object, path } }];
  }
  return [];
}

function fromImages(deployments: readonly ControllerDeployment[]): Installation[] {
  const version = fluxOfImages(deployments);
  const shown = deployments.find(({ controller }) => controller === "helm-controller") ?? deployments[0];
  if (!version || !shown) return [];
  const origin = { object: shown.object, path: shown.imagePath };
  return [{ version, detectedFrom: "the controllers' image tags", origin }];
}

const REMOTE_INSTALL = /github\.com[/:]fluxcd\/flux2(?:\.git)?\/+(?:manifests\/+install\b|releases\/.*\/install\.yaml)/;

function fromRemoteResources({ remoteResources }: FluxEvidence): Installation[] {
  return remoteResources
    .filter(({ url }) => REMOTE_INSTALL.test(url))
    .map(({ file, line, url }) => ({
      version: exactVersion(/(?:[?&](?:ref|version)=(?:refs\/tags\/)?|\/download\/)([^&/]+)/.exec(url)?.[1]) ?? null,
      detectedFrom: `a remote resource in ${file}`,
      origin: { file, line },
      components: "unseen",
    }));
}

/** Whether every Kustomization that reads a source sends it to another cluster. */
function isOnlyForOtherClusters(source: KubeObject, objects: readonly KubeObject[]): boolean {
  const readers = objects.filter(isFluxKustomization).filter(({ body }) => {
    const ref = objectAt(body, "spec", "sourceRef");
    return ref?.kind === source.kind && ref.name === source.name;
  });
  return readers.length > 0 && readers.every(({ body }) => objectAt(body, "spec", "kubeConfig"));
}

export function isOciRepository({ kind, group }: KubeObject): boolean {
  return kind === "OCIRepository" && group === "source.toolkit.fluxcd.io";
}

/** The field of an OCIRepository's `ref` that names a version. It is read even if a digest takes precedence over it. */
export function versionRefOf({ body }: KubeObject): { path: string[]; wanted: string | undefined } {
  const path = ["spec", "ref", stringAt(body, "spec", "ref", "semver") ? "semver" : "tag"];
  return { path, wanted: stringAt(body, ...path) };
}

function fromOciManifests({ objects }: FluxEvidence): Installation[] {
  return objects
    .filter(isOciRepository)
    .filter(({ body }) => /\/fluxcd\/flux-manifests\/?$/.test(stringAt(body, "spec", "url") ?? ""))
    .filter((object) => !isOnlyForOtherClusters(object, objects))
    .map((object) => {
      const { path, wanted } = versionRefOf(object);
      const reading = wanted ? resolveFlux(wanted) : { version: null };
      return { ...reading, detectedFrom: describeObject(object), origin: { object, path }, components: "unseen" };
    });
}

/**
 * The Flux that plain manifests install. The image tags override the declared version if helm-controller and
 * kustomize-controller are both from one other minor. The served APIs still come from the CRDs in the manifests.
 */
export function reconcileWithImages(
  declared: readonly Installation[],
  deployments: readonly ControllerDeployment[],
): Installation | undefined {
  const [images] = fromImages(deployments);
  const running = images?.version;
  const versioned = declared.filter(({ version }) => version);
  const chosen =
    versioned.find(({ version }) => version && running && compareMinors(version, running) === 0) ?? versioned[0];
  const version = chosen?.version;
  if (!version) return images ?? declared[0];
  const strays = deployments.filter((deployment) => isFromOtherMinor(deployment, version));
  const hasMoved = (name: string): boolean => strays.some(({ controller }) => controller === name);
  if (running && hasMoved("helm-controller") && hasMoved("kustomize-controller")) {
    const assumption = `The controllers' images are from Flux ${minorOf(running)}, although ${chosen.detectedFrom} says ${version.text}, so preflux assumes ${minorOf(running)}.`;
    return { ...images, assumption };
  }
  if (!strays[0]) return chosen;
  const assumption = `${strays[0].controller} ${strays[0].tag} is not from Flux ${minorOf(version)}, but preflux still assumes ${version.text}.`;
  return { ...chosen, assumption };
}
