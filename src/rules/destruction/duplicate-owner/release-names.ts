import { nameLocation, type ProblemLocation } from "../../../build/declared/locations.js";
import { isUnknownText } from "../../../build/declared/model.js";
import { type Release, releaseOf } from "../../../build/helm/release.js";
import { isHelmRelease, listObjects } from "../../../flux/kube-object.js";
import { groupBy, sortedBy, uniqueBy } from "../../../lib/collections.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ClusterContext } from "../../rule.js";
import { hasUnseenOwner } from "../../shared/checked-resources.js";

/** Helm finds a release by its name in the storage namespace, whatever namespace it installs into. */
function storageOf({ destination, identity }: Release): string {
  return `${destination}|${identity.storageNamespace}|${identity.name}`;
}

function nameFieldOf({ object, spec }: Release): ProblemLocation {
  const label = "uses this release name";
  return spec.releaseName ? { object, path: ["spec", "releaseName"], label } : nameLocation(object, label);
}

function collision(releases: readonly [Release, ...Release[]]): ProblemDetails[] {
  const { name, storageNamespace, namespace } = releases[0].identity;
  const isOneNamespace = releases.every(({ identity }) => identity.namespace === namespace);
  return releases.map((release) => ({
    subject: release.object,
    detail: `release ${storageNamespace}/${name}`,
    cause: storageOf(release),
    message: `${listObjects(releases.map(({ object }) => object))} share the Helm release ${name}, stored in ${storageNamespace}`,
    help: isOneNamespace
      ? "give each its own releaseName"
      : "set storageNamespace to the targetNamespace of each, or give each its own releaseName",
    notes: ["each treats the other's Helm release as its own and replaces it, and deleting either uninstalls it"],
    locations: [nameFieldOf(release)],
  }));
}

export function sharedReleaseNames({ declared, before, releases, everything }: ClusterContext): ProblemDetails[] {
  const isMoved = (release: Release): boolean => {
    const old = before?.declared.index.get(release.object.key);
    return !before || !old || storageOf(releaseOf(before.declared, old)) !== storageOf(release);
  };
  // A default release name is made from the object's name, after any target namespace.
  const rivalsOf = ({ identity: { name } }: Release): Release[] =>
    declared.index
      .mentioning(name.slice(name.lastIndexOf("-") + 1), "HelmRelease")
      .filter(isHelmRelease)
      .map((object) => releaseOf(declared, object));
  const moved = everything ? releases : releases.filter(isMoved);
  const known = uniqueBy(
    everything ? moved : [...moved, ...moved.flatMap(rivalsOf)],
    ({ object }) => object.key,
  ).filter(
    (each) =>
      each.object.namespace !== null &&
      !hasUnseenOwner(declared, each.object) &&
      !isUnknownText(each.object, storageOf(each)),
  );
  const wanted = new Set(moved.map(storageOf));
  const groups = groupBy(
    sortedBy(known, ({ object }) => object.key),
    storageOf,
  );
  return [...groups].flatMap(([storage, group]) => (group.length > 1 && wanted.has(storage) ? collision(group) : []));
}
