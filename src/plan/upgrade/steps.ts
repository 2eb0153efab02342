import type { Declared } from "../../build/declared/model.js";
import { isFluxGroup } from "../../flux/tables/lifecycle.js";
import { fluxReleaseOf } from "../../flux/tables/releases.js";
import { behavioursOf } from "../../flux/versions/behaviours.js";
import { kubernetesProblem } from "../../flux/versions/compatibility.js";
import { groupBy, unique } from "../../lib/collections.js";
import { listOf } from "../../lib/phrases.js";
import { minorOf, type Version } from "../../lib/version.js";
import type { Problem } from "../problem.js";
import { mayHaveStaleChart, ownReleases } from "./affected-resources.js";
import { reconcileCommands, shellWord } from "./reconcile-order.js";
import { directionOf, type RemovedApi, removedApis } from "./route.js";

export interface Step {
  text: string;
  commands: string[];
}

/** One change of the Flux version on the way to the target. */
export interface Hop {
  /** Null when the cluster's version is not known. */
  readonly from: Version | null;
  readonly to: Version;
  /** The errors that first appear at this hop. */
  readonly blockers: readonly Problem[];
  /** It drops fields that are in use. `blockers` may not show this, because an unserved API hides its fields. */
  readonly losesFields: boolean;
}

function step(text: string, ...commands: string[]): Step {
  return { text, commands };
}

/** `v2beta1 and v2beta2 of HelmRelease; v1beta1 of Alert and Provider` */
export function describeApis(apis: readonly RemovedApi[]): string {
  const kinds = [...groupBy(apis, ({ kind }) => kind)].map(([kind, own]) => ({
    kind,
    versions: listOf(own.map(({ version }) => version)),
  }));
  return [...groupBy(kinds, ({ versions }) => versions)]
    .map(([versions, group]) => `${versions} of ${listOf(group.map(({ kind }) => kind))}`)
    .join("; ");
}

function oldestKubernetesFor(flux: Version): string | undefined {
  return fluxReleaseOf(flux).kubernetes.accepted[0]?.replace(/\.0$/, "");
}

function kubernetesSteps({ kube }: Declared, { from, to }: Hop): Step[] {
  if (kube) {
    const problem = kubernetesProblem(to, kube);
    return problem ? [step(`Upgrade Kubernetes. ${problem.message}.`)] : [];
  }
  const minimum = oldestKubernetesFor(to);
  if (!minimum || (from && minimum === oldestKubernetesFor(from))) return [];
  const text = `Make sure that the cluster runs Kubernetes ${minimum} or later, which Flux ${to.text} needs; --kube-version checks it.`;
  return [step(text)];
}

/**
 * Whether this hop removes apiVersions that the hop before told the user to move to. The blockers cannot show that,
 * because they are found in the manifests as they are today.
 */
function outdatesGit(declared: Declared, previous: Hop | undefined, { to }: Hop): boolean {
  const isInGit = (kind: string): boolean =>
    declared.index.ofKind(kind).some(({ group, target }) => isFluxGroup(group) && target === "");
  const removed = previous?.from ? removedApis(declared, previous.from, to) : [];
  return removed.some(({ kind, isStored }) => isStored && isInGit(kind));
}

function gitSteps({ from, to, blockers, losesFields }: Hop, scope: readonly string[], isOutdated = false): Step[] {
  const inGit = blockers.filter(({ rule }) => rule !== "kubernetes-unsupported");
  const fixable = inGit.filter(({ repair }) => repair?.kind === "migrate-api");
  const byHand = unique(inGit.filter((blocker) => !fixable.includes(blocker)).map(({ rule }) => rule));
  const served = from ? `Flux ${from.text}` : "the cluster";
  const rewrite = losesFields ? `, and rewrite the fields that Flux ${to.text} would lose` : "";
  const merge = "Merge, and wait until Flux has applied it.";
  const fix = [
    "preflux fix --all --flux-version",
    from?.text ?? "CURRENT_VERSION",
    ...(losesFields ? ["--to", to.text] : []),
    ...scope.map(shellWord),
  ].join(" ");
  return [
    ...(fixable.length > 0 || isOutdated
      ? [step(`Move the manifests to the newest apiVersions that ${served} serves${rewrite}. ${merge}`, fix)]
      : []),
    ...(byHand.length > 0 ? [step(`Fix the ${listOf(byHand)} blockers. ${merge}`)] : []),
  ];
}

function storageSteps(declared: Declared, { from, to }: Hop): Step[] {
  const how = "This needs flux CLI 2.7 or later.";
  if (!from) {
    const text = `If Flux ${to.text} drops an API version that the cluster has served, rewrite the stored objects first. ${how}`;
    return [step(text, "flux migrate")];
  }
  const removed = removedApis(declared, from, to);
  if (directionOf(from, to) === "downgrade") {
    const stored = removed.filter(({ isStored }) => isStored);
    const text = `Kubernetes will refuse the CRDs of Flux ${to.text}, which lack a version in which objects are stored (${describeApis(stored)}), and flux migrate only goes forward. The way back is to uninstall Flux, which deletes Flux's own objects and leaves the workloads running, and to install the older version.`;
    return stored.length > 0 ? [step(text, "flux uninstall --keep-namespace")] : [];
  }
  const text = `Rewrite the objects stored in the cluster, or Kubernetes may refuse the new CRDs, which drop ${describeApis(removed)}. ${how}`;
  return removed.length > 0 ? [step(text, "flux migrate")] : [];
}

function moveStep(declared: Declared, { from, to }: Hop, next: Hop | undefined): Step {
  const { version, detectedFrom } = declared.install;
  // Without the cluster's directory, clusters that are laid out alike have one plan, which is printed once.
  const source = declared.clusterRoot.path ? detectedFrom.replace(`${declared.clusterRoot.path}/`, "") : detectedFrom;
  const where = version ? ` (Git has its version in ${source})` : "";
  const move = `Move Flux to ${to.text}${where}, and use a ${minorOf(to)} flux CLI from then on.`;
  if (!from || !next) return step(move, "flux check");
  const stored = removedApis(declared, from, next.to).filter(({ isStored }) => isStored);
  const why = `The stop is needed because Flux ${next.to.text} does not serve what ${from.text} stores: ${describeApis(stored)}.`;
  return step(`${move} ${why}`, "flux check");
}

/** Before Flux 2.2, a release stayed not ready if a restart had removed its chart or interrupted Helm. */
export function mayStrandReleases(from: Version | null): boolean {
  return from !== null && !behavioursOf(from).hasForceAndReset;
}

function recoverySteps(declared: Declared, { from }: Hop): Step[] {
  const commands = mayStrandReleases(from) ? reconcileCommands(declared) : [];
  const text = `Coming from Flux ${from?.text}, releases can be left not ready after the controllers restart, and those that depend on them then wait too. Reconcile them in this order, which follows dependsOn.`;
  return commands.length > 0 ? [step(text, ...commands)] : [];
}

/** What to do, in order. `scope` has the flags that limit `--flux-version` to this cluster. */
export function stepsFor(declared: Declared, hops: readonly Hop[], scope: readonly string[]): Step[] {
  const [first] = hops;
  if (first && directionOf(first.from, first.to) === "same") return gitSteps(first, scope);
  const findVersion =
    "Find the cluster's Flux version and give it with --flux-version: an intermediate version may be needed.";
  const audit =
    "Look for chart edits that Flux has ignored so far, because they can deploy once source-controller restarts.";
  return [
    ...(first?.from ? [] : [step(findVersion, "flux version")]),
    ...(ownReleases(declared).some((release) => mayHaveStaleChart(release, undefined))
      ? [step(audit, "preflux audit")]
      : []),
    ...hops.flatMap((hop, index) => [
      ...gitSteps(hop, scope, outdatesGit(declared, hops[index - 1], hop)),
      ...kubernetesSteps(declared, hop),
      ...storageSteps(declared, hop),
      moveStep(declared, hop, hops[index + 1]),
      ...recoverySteps(declared, hop),
    ]),
  ];
}
