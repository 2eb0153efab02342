// Which owners and releases a change touches. Only those are checked, since any other has the same problems at the base.

import { refusesRemoteBases, substitutesStrictly } from "../build/declared/controller-flags.js";
import type { Declared, Owner, Source } from "../build/declared/model.js";
import { isBuilt, lineageOf } from "../build/declared/model.js";
import type { ClusterPair } from "../build/fleet.js";
import { inputsHash } from "../build/fleet.js";
import { chartInputs, chartRoots } from "../build/helm/charts/package.js";
import type { Release } from "../build/helm/release.js";
import { partsOf } from "../build/helm/release.js";
import { keptChartOf } from "../build/helm/resolving/kept-chart.js";
import { chartSourceOf } from "../build/helm/resolving/resolve-chart.js";
import { changedPaths } from "../lib/git/tree.js";
import { clampPath, isWithin } from "../lib/paths.js";
import type { Artifact } from "../load/sources/artifact.js";
import type { FileEdit } from "./releases/chart-edits.js";
import { couldMatter, editsBetween } from "./releases/chart-edits.js";

/** Whether the change edits an owner's spec, source, variables or files. */
export function isOwnerEdited(old: Owner | undefined, now: Owner): boolean {
  return inputsHash(old) !== inputsHash(now);
}

/** Both files and objects are compared, since a patch that matches nothing changes only the files. */
function isUntouched(old: Owner | undefined, now: Owner): boolean {
  if (now.deferred && old?.deferred && !isOwnerEdited(old, now)) return true;
  return (
    old?.state === now.state &&
    now.state !== "failed" &&
    old.objects.length === now.objects.length &&
    old.objects.every(({ hash }, index) => hash === now.objects[index]?.hash) &&
    !isOwnerEdited(old, now)
  );
}

/** Whether the controllers and the API server treat an object the same at the base and at the head. */
export function hasSameRules(base: Declared, head: Declared): boolean {
  const rulesOf = (declared: Declared): string =>
    [declared.api.fingerprint, declared.flux?.text, substitutesStrictly(declared), refusesRemoteBases(declared)].join();
  return rulesOf(base) === rulesOf(head);
}

/** The ids of the owners that the change adds, edits or removes; of all owners if `everything` is wanted. */
export function touchedOwners({ base, head }: ClusterPair, everything: boolean): Set<string> {
  const mayBeUntouched = !everything && base !== undefined && hasSameRules(base, head);
  const touched = [...head.owners.values()].filter(
    (owner) => !mayBeUntouched || !isUntouched(base.owners.get(owner.id), owner),
  );
  // The problems of a renamed Kustomization are found at the base under its old name.
  const removed = [...(base?.owners.keys() ?? [])].filter((id) => !head.owners.has(id));
  return new Set([...touched.map(({ id }) => id), ...removed]);
}

/** Whether the base lacks an owner's objects only because that owner, or the nearest one above it, did not build. */
export function wasUnbuilt(base: Declared, head: Declared, ownerId: string): boolean {
  const nearest = lineageOf(head, ownerId)
    .map(({ id }) => base.owners.get(id))
    .find(Boolean);
  return nearest !== undefined && !isBuilt(nearest);
}

function releaseHash(release: Release): string {
  const parts = partsOf(release).map(({ hash, unknowns }) => [hash, unknowns]);
  // A new Flux version can change what the same objects mean.
  const composition = Boolean(release.spec.valuesFrom) && release.declared.behaviours.targetPathSharesInlineValues;
  const isDigestUntracked =
    release.request?.sourceRef.kind === "OCIRepository" &&
    release.declared.install.featureGate("helm-controller", "DisableChartDigestTracking") === true;
  return JSON.stringify([parts, composition, isDigestUntracked, release.request?.generationHash]);
}

export function chartEditsBetween(
  { request }: Release,
  before: Artifact | undefined,
  after: Artifact | undefined,
): FileEdit[] {
  if (!request || !before || !after || before === after) return [];
  const roots = chartRoots(after, request);
  const isTouched = changedPaths(before.tree, after.tree).some((path) => roots.some((root) => isWithin(path, root)));
  return isTouched ? editsBetween(chartInputs(before, request), chartInputs(after, request)) : [];
}

/** How a change touches a release. Working this out fetches and renders nothing. */
export interface Touch {
  readonly isEdited: boolean;
  /** All that is edited is a chart's documentation or comments. */
  readonly isOnlyProse: boolean;
  /** The source's revision is part of the chart's version, and it changes. */
  readonly seesNewRevision: boolean;
  readonly chartEdits: readonly FileEdit[];
  readonly sources: { readonly base: Source | undefined; readonly head: Source | undefined };
}

export async function touchOn(base: Release | undefined, head: Release): Promise<Touch> {
  const [old, now] = await Promise.all([base && chartSourceOf(base, false), chartSourceOf(head, false)]);
  const [wasKept, kept] = [base && keptChartOf(base), keptChartOf(head)];
  const chartEdits =
    wasKept && kept?.isRequested
      ? editsBetween(wasKept.inputs, kept.inputs)
      : chartEditsBetween(head, old?.artifact, now?.artifact);
  const isSameSource = old?.specHash === now?.specHash && Boolean(old?.artifact) === Boolean(now?.artifact);
  const { request } = head;
  const [oldCommit, newCommit] = [old, now].map((source) =>
    source?.artifact?.unreadSubmoduleAt(clampPath(request?.chart ?? "")),
  );
  const isOtherwiseEdited =
    !base || releaseHash(base) !== releaseHash(head) || !isSameSource || oldCommit !== newCommit;
  return {
    isEdited: isOtherwiseEdited || chartEdits.length > 0,
    isOnlyProse: !isOtherwiseEdited && !chartEdits.some((edit) => request && couldMatter(edit, request)),
    seesNewRevision: head.request?.followsRevision === true && old?.revision !== now?.revision,
    chartEdits,
    sources: { base: old, head: now },
  };
}
