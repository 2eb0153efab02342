import { isNeverUpdated } from "../../build/declared/markers.js";
import { isBuilt, originFileOf, type Resource } from "../../build/declared/model.js";
import { isChartInSource, partsOf, type Release } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { documentsOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { type Json, sameJson, stringAt } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import type { BlockedBy } from "../blocked-by.js";
import { pinOf, sourceSuspension, suspensionOf } from "../blocked-by.js";
import { messageOf } from "../problem.js";
import type { Touch } from "../touched.js";
import { chartEditsBetween } from "../touched.js";
import { couldMatter } from "./chart-edits.js";
import type { PlanContext, ReleasePlan } from "./release-plan.js";

/** Why the HelmRelease itself cannot be applied or can never start. */
export function ownFailure({ pair, blockers }: PlanContext, { object, request }: Release): string | undefined {
  const found = blockers.fatalProblem(object) ?? blockers.fatalProblem(request?.holder ?? object);
  if (found) return messageOf(found);
  // The release's own file may be what breaks its Kustomization's build.
  const owner = pair.head.owners.get(object.ownerId);
  const path = originFileOf(object)?.repoPath;
  if (!owner || !path || blockers.failingOwner(owner.id) !== owner) return undefined;
  return owner.problems.find(({ spans }) => spans[0]?.file.repoPath === path)?.cause;
}

/** For an object that was built at the base only: whether its file now says something else about it. */
function isManifestEdited(object: Resource, head: Tree): boolean {
  const old = originFileOf(object);
  const now = head.files.get(old?.repoPath ?? "");
  if (old?.repoPath === undefined || old.id === now?.id) return false;
  const isAbout = (value: Json): boolean =>
    stringAt(value, "kind") === object.kind && object.name.includes(stringAt(value, "metadata", "name") ?? "");
  const manifestsIn = (file: TreeFile | undefined): Json[] =>
    file ? documentsOf(file, "kustomize").flatMap(({ value }) => (isAbout(value) ? [value] : [])) : [];
  const before = manifestsIn(old);
  return before.length === 0 || !sameJson(before, manifestsIn(now));
}

/** Why the effect of a release's edits is unknown: a Kustomization starts to fail, or preflux cannot build it. */
export function stoppedOwner(
  { pair, blockers, objects }: PlanContext,
  release: Release,
  hasEdits: boolean,
): Unknown | undefined {
  for (const part of partsOf(release)) {
    const owner = pair.head.owners.get(part.ownerId);
    const unbuilt = owner && !isBuilt(owner) ? owner : undefined;
    const stopped = blockers.failingOwner(part.ownerId) ?? unbuilt;
    const isPartEdited = unbuilt
      ? isManifestEdited(part, pair.head.revision.tree)
      : hasEdits && objects.changes.has(part.key);
    if (stopped && (isPartEdited || (hasEdits && part === release.object))) {
      const isSkipped = stopped.state === "skipped";
      const code = (isSkipped && stopped.skips[0]?.code) || "build-failed";
      return unknown(
        code,
        `it has edits, and ${describeObject(stopped)} ${isSkipped ? "could not be built by preflux" : "fails"}`,
      );
    }
  }
  return undefined;
}

function blockedPart({ objects }: PlanContext, release: Release, kind: BlockedBy["kind"]): BlockedBy | undefined {
  return partsOf(release)
    .map(({ key }) => objects.blocked.get(key)?.blockedBy)
    .find((each) => each?.kind === kind);
}

function neverUpdatedPart({ pair }: PlanContext, release: Release): BlockedBy | undefined {
  for (const part of partsOf(release).filter(isNeverUpdated)) {
    const old = pair.base?.index.get(part.key);
    const reason = `${describeObject(part)} has an annotation or label that stops Flux from updating it`;
    if (old && old.hash !== part.hash) return { kind: "suspended", by: part, reason, isStanding: isNeverUpdated(old) };
  }
  return undefined;
}

/** A suspended object that an edit to the release's objects or chart has to pass through. */
export function suspensionOnTheWay(
  context: PlanContext,
  release: Release,
  { chartEdits, sources }: Touch,
): BlockedBy | undefined {
  const ofObjects = blockedPart(context, release, "suspended") ?? neverUpdatedPart(context, release);
  if (ofObjects) return ofObjects;
  const { pair, objects } = context;
  const isOnTheWay = (object: Resource | undefined): boolean =>
    chartEdits.length > 0 || objects.changes.get(object?.key ?? "")?.change === "update";
  const isRetargeted = sources.base?.specHash !== sources.head?.specHash && isOnTheWay(sources.head?.object);
  const holder = release.request?.holder;
  return (
    (chartEdits.length > 0 || isRetargeted ? sourceSuspension(pair, sources.head) : undefined) ??
    (isRetargeted || isOnTheWay(holder) ? suspensionOf(pair, holder) : undefined)
  );
}

/** An edit in this change to files that the release reads at another ref. */
export function pinnedEdit(
  context: PlanContext,
  release: Release,
  { sources: { base, head } }: Touch,
): Pick<ReleasePlan, "blockedBy" | "blockedFiles"> {
  const blockedBy = blockedPart(context, release, "pinned");
  const { request } = release;
  if (blockedBy || !head?.unpinned || !request || !isChartInSource(request) || base?.specHash !== head.specHash)
    return { blockedBy };
  const edits = chartEditsBetween(release, base.unpinned, head.unpinned).filter((edit) => couldMatter(edit, request));
  return edits.length > 0 ? { blockedBy: pinOf(head), blockedFiles: edits } : {};
}
