import { isNeverUpdated } from "../../build/declared/markers.js";
import { isBuilt, originFileOf, type Resource } from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { documentsOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { type Json, sameJson, stringAt } from "../../lib/json.js";
import { type Unknown, unknown } from "../../lib/unknown.js";
import { type Hold, pinOf, sourceSuspension, suspensionOf } from "../holds.js";
import type { ObjectPlan } from "../objects/changes.js";
import type { Gates } from "../objects/pruning.js";
import type { Problem } from "../problem.js";
import { messageOf } from "../problem.js";
import { couldMatter, type FileEdit } from "./chart-edits.js";
import { chartEditsBetween, partsOf, type Touch } from "./parts.js";

/** What is known of a cluster before its releases are judged. */
export interface Surroundings {
  readonly pair: ClusterPair;
  readonly objects: ObjectPlan;
  readonly gates: Gates;
  readonly clusterHold: Hold | undefined;
  /** The problems that keep an object from working, by the object's key. */
  readonly fatal: ReadonlyMap<string | undefined, readonly Problem[]>;
}

/** What some of an edit waits for, and the chart files that wait. */
export interface Held {
  readonly hold: Hold;
  readonly files: readonly FileEdit[];
}

/** Why the HelmRelease itself cannot be applied or can never start. */
export function ownFailure({ pair, gates, fatal }: Surroundings, { object, request }: Release): string | undefined {
  const [found] = fatal.get(object.key) ?? fatal.get(request?.holder.key ?? object.key) ?? [];
  if (found) return messageOf(found);
  // Its file may be the one that its Kustomization no longer builds for.
  const owner = pair.head.owners.get(object.ownerId);
  const path = originFileOf(object)?.repoPath;
  if (!owner || !path || gates.failureOn(owner.id) !== owner) return undefined;
  return owner.problems.find(({ spans }) => spans[0]?.file.repoPath === path)?.cause;
}

/** For an object that was built at the base only: whether its file now says something else about it. */
function isManifestEdited(object: Resource, head: Tree): boolean {
  const old = originFileOf(object);
  const now = head.files.get(old?.repoPath ?? "");
  if (old?.repoPath === undefined || old.id === now?.id) return false;
  const isAbout = (value: Json): boolean =>
    stringAt(value, "kind") === object.kind && object.name.includes(stringAt(value, "metadata", "name") ?? "");
  const [before, after] = [old, now].map((file) =>
    file
      ? documentsOf(file, "kustomize")
          .map(({ value }) => value)
          .filter(isAbout)
      : [],
  );
  return before?.length === 0 || !sameJson(before, after);
}

/** Why it cannot be told what becomes of a release's edits: a Kustomization newly fails, or cannot be built here. */
export function blockage(
  { pair, gates, objects }: Surroundings,
  release: Release,
  hasEdits: boolean,
): Unknown | undefined {
  for (const part of partsOf(release)) {
    const owner = pair.head.owners.get(part.ownerId);
    const unbuilt = owner && !isBuilt(owner) ? owner : undefined;
    const stopped = gates.failureOn(part.ownerId) ?? unbuilt;
    const isPartEdited = unbuilt
      ? isManifestEdited(part, pair.head.revision.tree)
      : hasEdits && objects.changes.has(part.key);
    if (stopped && (isPartEdited || (hasEdits && part === release.object))) {
      const isSkipped = stopped.state === "skipped";
      const code = (isSkipped && stopped.skips[0]?.code) || "build-failed";
      return unknown(
        code,
        `it has edits, and ${describeObject(stopped)} ${isSkipped ? "cannot be built here" : "fails"}`,
      );
    }
  }
  return undefined;
}

function withheldPart({ objects }: Surroundings, release: Release, kind: Hold["kind"]): Hold | undefined {
  for (const { key } of partsOf(release)) {
    const why = objects.withheld.get(key)?.why;
    if (why && "hold" in why && why.hold.kind === kind) return why.hold;
  }
  return undefined;
}

function frozenPart({ pair }: Surroundings, release: Release): Hold | undefined {
  for (const part of partsOf(release).filter(isNeverUpdated)) {
    const old = pair.base?.index.get(part.key);
    const reason = `${describeObject(part)} is marked so that Flux does not update it`;
    if (old && old.hash !== part.hash) return { kind: "suspended", by: part, reason, isStanding: isNeverUpdated(old) };
  }
  return undefined;
}

/** Something suspended on the way of an edit to the release's objects or to its chart. */
export function suspensionOnTheWay(
  around: Surroundings,
  release: Release,
  { chartEdits, sources }: Touch,
): Hold | undefined {
  const ofObjects = withheldPart(around, release, "suspended") ?? frozenPart(around, release);
  if (ofObjects) return ofObjects;
  const { pair, objects } = around;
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
export function pinnedEdit(around: Surroundings, release: Release, { sources }: Touch): Held | undefined {
  const hold = withheldPart(around, release, "pinned");
  if (hold) return { hold, files: [] };
  const { request } = release;
  if (
    !sources.head?.unpinned ||
    !request ||
    !isChartInSource(request) ||
    sources.base?.specHash !== sources.head.specHash
  )
    return undefined;
  const files = chartEditsBetween(release, sources.base.unpinned, sources.head.unpinned).filter((edit) =>
    couldMatter(edit, request),
  );
  return files.length > 0 ? { hold: pinOf(sources.head), files } : undefined;
}
