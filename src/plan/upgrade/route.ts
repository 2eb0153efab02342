import type { Declared } from "../../build/declared/model.js";
import { fluxKinds, kindFacts } from "../../flux/tables/lifecycle.js";
import { fluxReleaseOf, isNewerThanTables, knownMinors } from "../../flux/tables/releases.js";
import { DEFAULT_COMPONENTS } from "../../flux/versions/detection/evidence.js";
import { compareMinors, type Version } from "../../lib/version.js";

export type Direction = "upgrade" | "downgrade" | "same" | "unknown";

/** A version of a kind that a move takes away. */
export interface RemovedApi {
  readonly kind: string;
  /** `v2beta1` */
  readonly version: string;
  /** The cluster stores its objects in this version before the move. */
  readonly isStored: boolean;
}

/** A minor alone stands for its newest patch, but as the present version it may be any. */
export function directionOf(from: Version | null, to: Version): Direction {
  if (!from) return "unknown";
  const wanted =
    to.patch ?? (isNewerThanTables(to) ? null : Math.max(from.patch ?? 0, fluxReleaseOf(to).version.patch ?? 0));
  const order = compareMinors(to, from) || (from.patch === null || wanted === null ? 0 : wanted - from.patch);
  return order === 0 ? "same" : order > 0 ? "upgrade" : "downgrade";
}

/** A CRD that is installed counts even if Git has no object of its kind, since it records its stored versions. */
export function removedApis({ install, index }: Declared, from: Version, to: Version): RemovedApi[] {
  const controllers = install.components ?? new Set(DEFAULT_COMPONENTS);
  const used = new Set(index.all.flatMap(({ group, kind, target }) => (target === "" ? `${group}/${kind}` : [])));
  return fluxKinds().flatMap(({ group, kind, controller }) => {
    const [before, after] = [kindFacts(from, group, kind), kindFacts(to, group, kind)];
    if (!before || !after || !(controllers.has(controller) || used.has(`${group}/${kind}`))) return [];
    return before.served
      .filter((version) => !after.served.includes(version))
      .map((version) => ({ kind, version, isStored: version === before.storage }));
  });
}

/**
 * The versions to install in turn, ending in `to`. Kubernetes refuses a CRD that drops the version in which objects
 * are stored, so each hop goes as far as that version is served. It is then also one that Git can use on both sides.
 */
export function routeOf(declared: Declared, from: Version | null, to: Version): Version[] {
  if (!from || directionOf(from, to) !== "upgrade") return [to];
  const isReachable = (next: Version): boolean => !removedApis(declared, from, next).some(({ isStored }) => isStored);
  if (isReachable(to)) return [to];
  const between = knownMinors().filter((minor) => compareMinors(minor, from) > 0 && compareMinors(minor, to) < 0);
  const stop = between.findLast(isReachable) ?? between[0];
  return stop ? [stop, ...routeOf(declared, stop, to)] : [to];
}
