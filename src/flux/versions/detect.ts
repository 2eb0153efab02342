import { remember } from "../../lib/collections.js";
import { stringAt } from "../../lib/json.js";
import type { Version } from "../../lib/version.js";
import { CrdDefinition } from "../api/serving/crd-definition.js";
import { isCrd } from "../kube-object.js";
import { controllerOf, isFluxGroup } from "../tables/lifecycle.js";
import { chartReleases } from "./detection/chart-releases.js";
import { type ControllerDeployment, controllerDeployments, controllerNames } from "./detection/controllers.js";
import { DEFAULT_COMPONENTS, type DetectedAt, type FluxEvidence, type Installation } from "./detection/evidence.js";
import { flagValueIn, gateIn, isFlagOn } from "./detection/flags.js";
import { fromCommunityChart } from "./detection/from-community-chart.js";
import { fromManifests, reconcileWithImages } from "./detection/from-manifests.js";
import { fromOperator } from "./detection/from-operator.js";
import { newerThanTablesNote } from "./detection/ranges.js";
import type { Watch } from "./detection/watches.js";
import { watchOf } from "./detection/watches.js";

export interface FluxInstall {
  readonly version: Version | null;
  /** What had to be assumed about the version, as a sentence. */
  readonly assumption: string | undefined;
  /** Completes "detected from …". */
  readonly detectedFrom: string;
  readonly origin: DetectedAt | undefined;
  /** The installed controllers; null when unknown. */
  readonly components: ReadonlySet<string> | null;
  /** `components` if known. Otherwise the default controllers and those that the repository has objects for. */
  readonly evidentComponents: ReadonlySet<string>;
  /** Changes whenever the arguments of a controller do. */
  readonly argumentsHash: string;
  /** Undefined when nothing sets the gate. */
  featureGate(controller: string, gate: string): boolean | undefined;
  /** Whether a flag, with or without its dashes, is given and not false. */
  hasFlag(controller: string, flag: string): boolean;
  flagValue(controller: string, flag: string): string | undefined;
  /** What the controller and each of its shards see. Empty if Git does not show the main one. */
  watchesOf(controller: string): readonly Watch[];
}

const NOTHING: Installation = { version: null, detectedFrom: "nothing in the repository", origin: undefined };

/** Every controller that the evidence names. Null unless Git shows a complete installation. */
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
  // Match by Deployment name: Git may hold only a shard, with another name, of a Flux that was installed separately.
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

function componentsInUse(
  { objects, unbuilt = [] }: FluxEvidence,
  deployments: readonly ControllerDeployment[],
): ReadonlySet<string> {
  const used = [...objects, ...unbuilt].flatMap(
    ({ group, kind }) => (isFluxGroup(group) && controllerOf(group, kind)) || [],
  );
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
  const watchesOf = (controller: string): Watch[] => {
    const own = deployments.filter((each) => each.controller === controller);
    const written = own.map(({ object, args }) => watchOf(object.namespace, args));
    const managed = managers.flatMap(({ origin, argumentsOf, shardSelectors = [] }) => {
      const main = watchOf(
        origin && "object" in origin ? origin.object.namespace : null,
        argumentsOf?.(controller) ?? [],
      );
      const isSharded = shardSelectors.length > 0 && /^(source|kustomize|helm)-/.test(controller);
      return isSharded ? shardSelectors.map((selector) => ({ ...main, selector })) : main;
    });
    const hasMain = managed.length > 0 || own.some(({ object }) => object.name === controller);
    return hasMain ? [...managed, ...written] : [];
  };
  return {
    watchesOf,
    version,
    assumption: newerThanTablesNote(version) ?? assumption,
    detectedFrom,
    origin,
    components,
    evidentComponents: components ?? componentsInUse(evidence, deployments),
    argumentsHash: JSON.stringify(controllerNames().map(argumentsOf)),
    featureGate: (controller, gate) => gateIn(argumentsOf(controller), gate),
    hasFlag: (controller, flag) => isFlagOn(argumentsOf(controller), flag),
    flagValue: (controller, flag) => flagValueIn(argumentsOf(controller), flag),
  };
}
