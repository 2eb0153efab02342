import { remember } from "../../lib/collections.js";
import { stringAt } from "../../lib/json.js";
import { compareMinors, minorOf, type Version } from "../../lib/version.js";
import { CrdDefinition } from "../api/serving/crd-definition.js";
import { isCrd } from "../kube-object.js";
import { controllerOf, isFluxGroup } from "../tables/lifecycle.js";
import { chartReleases } from "./detection/chart-releases.js";
import {
  type ControllerDeployment,
  controllerDeployments,
  controllerNames,
  isFromOtherMinor,
} from "./detection/controllers.js";
import { DEFAULT_COMPONENTS, type DetectedAt, type FluxEvidence, type Installation } from "./detection/evidence.js";
import { flagValueIn, gateIn, isFlagOn } from "./detection/flags.js";
import { fromCommunityChart } from "./detection/from-community-chart.js";
import { fromImages, fromManifests } from "./detection/from-manifests.js";
import { fromOperator } from "./detection/from-operator.js";
import { newerThanTablesNote } from "./detection/ranges.js";

export interface FluxInstall {
  readonly version: Version | null;
  /** What had to be assumed about the version, as a sentence. */
  readonly assumption: string | undefined;
  /** Completes "detected from …". */
  readonly detectedFrom: string;
  readonly origin: DetectedAt | undefined;
  /** The installed controllers; null when unknown. */
  readonly components: ReadonlySet<string> | null;
  /** The same or, when unknown, the default controllers and those that the repository has objects for. */
  readonly evidentComponents: ReadonlySet<string>;
  /** Undefined when nothing sets the gate. */
  featureGate(controller: string, gate: string): boolean | undefined;
  /** Whether a flag, with or without its dashes, is given and not false. */
  hasFlag(controller: string, flag: string): boolean;
  flagValue(controller: string, flag: string): string | undefined;
}

const NOTHING: Installation = { version: null, detectedFrom: "nothing in the repository", origin: undefined };

/**
 * What plain manifests install. The images are what runs, so they beat the declared version once both controllers that
 * decide a verdict have moved to one other minor. What is served still comes from the CRDs in the same manifests.
 */
function reconcileWithImages(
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
    const assumption = `The controllers' images are from Flux ${minorOf(running)}, although ${chosen.detectedFrom} says ${version.text}; the images count.`;
    return { ...images, assumption };
  }
  if (!strays[0]) return chosen;
  const assumption = `${strays[0].controller} ${strays[0].tag} is not from Flux ${minorOf(version)}; the cluster is judged as ${version.text} all the same.`;
  return { ...chosen, assumption };
}

/** The union of all evidence, and null unless some of it covers a whole installation. */
function componentsOf(
  { objects, remoteResources }: FluxEvidence,
  installations: readonly Installation[],
  deployments: readonly ControllerDeployment[],
): ReadonlySet<string> | null {
  const lists = installations.flatMap(({ components }) => (components ? [components] : []));
  if (lists.includes("unseen")) return null;
  const withCrds = objects
    .filter(isCrd)
    .map(CrdDefinition.of)
    .flatMap(({ group, kind }) => controllerOf(group, kind) ?? []);
  // A shard has a name of its own, and can be all that Git holds of a Flux installed by other means.
  const seen = [...withCrds, ...deployments.map(({ object }) => object.name)];
  const isWhole = lists.length > 0 || (seen.includes("source-controller") && seen.includes("kustomize-controller"));
  if (!isWhole) return null;
  const sources = objects.filter(({ group }) => group === "source.toolkit.fluxcd.io");
  const sourceUrls = sources.flatMap(({ body }) => stringAt(body, "spec", "url") ?? []);
  const urls = [...remoteResources.map(({ url }) => url), ...sourceUrls];
  // Other manifests from Flux's own repository may bring any controller.
  if (urls.some((url) => /fluxcd\/flux2(\.git)?([/?]|$)/.test(url))) return null;
  const fetched = controllerNames().filter((name) => urls.some((url) => url.includes(name)));
  return new Set([...lists.flat(), ...withCrds, ...deployments.map(({ controller }) => controller), ...fetched].sort());
}

function componentsInUse({ objects }: FluxEvidence, deployments: readonly ControllerDeployment[]): ReadonlySet<string> {
  const used = objects.flatMap(({ group, kind }) => (isFluxGroup(group) && controllerOf(group, kind)) || []);
  return new Set([...DEFAULT_COMPONENTS, ...used, ...deployments.map(({ controller }) => controller)]);
}

export function detectFlux(evidence: FluxEvidence): FluxInstall {
  const deployments = controllerDeployments(evidence.objects);
  const releases = chartReleases(evidence);
  // An operator or a chart takes over from the manifests that first installed Flux.
  const managers = [...fromOperator(releases, evidence), ...fromCommunityChart(releases, evidence)];
  const manifests = fromManifests(evidence, deployments);
  const candidates = [...managers, reconcileWithImages(manifests, deployments)];
  const { version, assumption, detectedFrom, origin } =
    candidates.find((each) => each?.version) ?? candidates[0] ?? NOTHING;

  const components = componentsOf(evidence, [...managers, ...manifests], deployments);
  const knownArguments = new Map<string, string[]>();
  const argumentsOf = (controller: string): string[] =>
    remember(knownArguments, controller, () => {
      const own = deployments.filter((each) => each.controller === controller);
      const main = own.find(({ object }) => object.name === controller) ?? own[0];
      return [...(main?.args ?? []), ...managers.flatMap((each) => each.argumentsOf?.(controller) ?? [])];
    });
  return {
    version,
    assumption: newerThanTablesNote(version) ?? assumption,
    detectedFrom,
    origin,
    components,
    evidentComponents: components ?? componentsInUse(evidence, deployments),
    featureGate: (controller, gate) => gateIn(argumentsOf(controller), gate),
    hasFlag: (controller, flag) => isFlagOn(argumentsOf(controller), flag),
    flagValue: (controller, flag) => flagValueIn(argumentsOf(controller), flag),
  };
}
