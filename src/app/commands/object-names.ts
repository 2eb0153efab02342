// Matches the name that a user gives to a command against objects, and explains a name that matches none.
import type { Declared } from "../../build/declared/model.js";
import { describeObject, qualifiedName } from "../../flux/kube-object.js";
import { unique } from "../../lib/collections.js";
import { PrefluxError } from "../../lib/errors.js";
import { nearest } from "../../lib/nearest.js";
import { listOf } from "../../lib/phrases.js";
import type { Subject } from "../../plan/problem.js";

/** `web`, `apps/web` and `HelmRelease/apps/web` all name the HelmRelease apps/web. */
export function isNamed(object: Subject, name: string): boolean {
  return [object.name, qualifiedName(object), `${object.kind}/${qualifiedName(object)}`].includes(name);
}

/** The Kustomizations and ResourceSets that did not build completely, and so may have objects that preflux missed. */
export function unbuiltOwners({ owners }: Declared): string[] {
  return [...owners.values()].filter(({ state }) => state !== "built").map(describeObject);
}

/** The error for a name that matches none of `known`, with the nearest name or else a list. */
export function unknownName(
  name: string,
  kinds: string,
  known: readonly Subject[],
  clusters: readonly Declared[],
): PrefluxError {
  const bare = nearest(name.slice(name.lastIndexOf("/") + 1), unique(known.map((each) => each.name)));
  const all = unique(known.map(qualifiedName)).sort();
  const alike = unique(known.filter((each) => each.name === bare).map(qualifiedName));
  const meant = nearest(name, alike) ?? alike[0] ?? nearest(name, all);
  const listing = all.length > 0 ? `There ${all.length > 1 ? "are" : "is"} ${listOf(all, 10)}.` : "There is none.";
  const unbuilt = clusters.flatMap(unbuiltOwners);
  const caveat = unbuilt.length > 0 ? ` It may be in ${listOf(unique(unbuilt))}, which did not build completely.` : "";
  return new PrefluxError(`no ${kinds} is named "${name}"`, (meant ? `Did you mean ${meant}?` : listing) + caveat);
}
