import type { Resource, Source } from "../../build/declared/model.js";
import { valuesReferencesOf } from "../../build/declared/release-values.js";
import { chartInputs, chartRoots } from "../../build/helm/charts/package.js";
import type { Release } from "../../build/helm/release.js";
import { chartSourceOf } from "../../build/helm/resolving/resolve-chart.js";
import { changedPaths } from "../../lib/git/tree.js";
import { clampPath, isWithin } from "../../lib/paths.js";
import type { Artifact } from "../../load/sources/artifact.js";
import { couldMatter, editsBetween, type FileEdit } from "./chart-edits.js";

/** The objects that a release is made from. */
export function partsOf(release: Release): Resource[] {
  const { object, request, declared } = release;
  const source = request && declared.index.find(request.sourceRef);
  const values = valuesReferencesOf(object, declared.index).map((reference) => reference.object);
  return [...new Set([object, request?.holder, source, ...values])].filter((part) => part !== undefined);
}

function markOf(release: Release): string {
  const parts = partsOf(release).map(({ hash, unknowns }) => [hash, unknowns]);
  // A move of Flux itself can change what the same objects mean.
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

/** How a change bears on a release, told without fetching or rendering anything. */
export interface Touch {
  readonly isEdited: boolean;
  /** All that is edited is a chart's documentation or comments. */
  readonly isOnlyProse: boolean;
  /** Its chart's version holds the source's revision, and that moves. */
  readonly seesNewRevision: boolean;
  readonly chartEdits: readonly FileEdit[];
  readonly sources: { readonly base: Source | undefined; readonly head: Source | undefined };
}

export async function touchOn(base: Release | undefined, head: Release): Promise<Touch> {
  const [old, now] = await Promise.all([base && chartSourceOf(base, false), chartSourceOf(head, false)]);
  const chartEdits = chartEditsBetween(head, old?.artifact, now?.artifact);
  const isSameSource = old?.specHash === now?.specHash && Boolean(old?.artifact) === Boolean(now?.artifact);
  const { request } = head;
  const [oldCommit, newCommit] = [old, now].map((source) =>
    source?.artifact?.unreadSubmoduleAt(clampPath(request?.chart ?? "")),
  );
  const isOtherwiseEdited = !base || markOf(base) !== markOf(head) || !isSameSource || oldCommit !== newCommit;
  return {
    isEdited: isOtherwiseEdited || chartEdits.length > 0,
    isOnlyProse: !isOtherwiseEdited && !chartEdits.some((edit) => request && couldMatter(edit, request)),
    seesNewRevision: head.request?.followsRevision === true && old?.revision !== now?.revision,
    chartEdits,
    sources: { base: old, head: now },
  };
}
