import type { Declared, Resource } from "../../build/declared/model.js";
import { fieldsMatching } from "../../flux/api/serving/dropped.js";
import { isCrd } from "../../flux/kube-object.js";
import { fluxKinds, kindFacts } from "../../flux/tables/lifecycle.js";
import { fluxReleaseOf, isNewerThanTables, knownMinors } from "../../flux/tables/releases.js";
import { DEFAULT_COMPONENTS } from "../../flux/versions/detection/evidence.js";
import { unique } from "../../lib/collections.js";
import type { FieldPath } from "../../lib/json.js";
import { valueAt } from "../../lib/json.js";
import { compareMinors, isAtLeast, type Version } from "../../lib/version.js";
import type { Problem } from "../problem.js";

export type Direction = "upgrade" | "downgrade" | "same" | "unknown";

/** An API version that one Flux version serves and another does not. */
export interface RemovedApi {
  readonly kind: string;
  /** `v2beta1` */
  readonly version: string;
  /** The cluster stores its objects in this version before Flux is upgraded. */
  readonly isStored: boolean;
}

/** A target without a patch number means the newest patch. A current version without one may be any patch. */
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
 * are stored, so each hop goes as far as that version is served. Manifests can use it before and after the hop.
 */
export function routeOf(declared: Declared, from: Version | null, to: Version): Version[] {
  if (!from || directionOf(from, to) !== "upgrade") return [to];
  const isReachable = (next: Version): boolean => !removedApis(declared, from, next).some(({ isStored }) => isStored);
  if (isReachable(to)) return [to];
  const between = knownMinors().filter((minor) => compareMinors(minor, from) > 0 && compareMinors(minor, to) < 0);
  const stop = between.findLast(isReachable) ?? between[0];
  return stop ? [stop, ...routeOf(declared, stop, to)] : [to];
}

/** The fields that a cluster stores today and Flux `to` would drop, whichever apiVersion their objects use by then. */
export function fieldsLostIn({ index, api }: Declared, to: Version): { object: Resource; path: FieldPath }[] {
  return index.all
    .filter(({ target }) => target === "")
    .flatMap((object) =>
      unique(Object.values(kindFacts(to, object.group, object.kind)?.dropped ?? {}).flat())
        .flatMap((pattern) => fieldsMatching(object.body, pattern.split(".")))
        .filter((path) => valueAt(api.stored(object), ...path) !== undefined)
        .map((path) => ({ object, path })),
    );
}

/** Flux's Kustomization CRD has `${var}` in a description. From this version it opts out of substitution. */
const CRDS_OPT_OUT_SINCE = "2.9.1";

/** Whether a problem is in Flux's own manifests, and disappears when they are replaced by those of `to`. */
export function isFixedByVersion({ rule, object }: Problem, to: Version): boolean {
  const isOwnCrd = object !== undefined && isCrd(object) && object.name.endsWith(".toolkit.fluxcd.io");
  return isOwnCrd && rule === "variable-undefined" && isAtLeast(to, CRDS_OPT_OUT_SINCE);
}
