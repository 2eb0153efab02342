// What the commands that look at one revision, and judge no change, have in common.
import { buildSide, requireFluxObjects } from "../cluster/fleet.js";
import type { Cluster } from "../cluster/model.js";
import { type Workspace, withWorkspace } from "../cluster/workspace.js";
import type { CheckOptions } from "../config/options.js";
import { unique } from "../core/collections.js";
import { PrefluxError } from "../core/errors.js";
import { type Json, mapScalars } from "../core/json.js";
import { describeObject, qualifiedName } from "../core/kube-object.js";
import { nearest } from "../core/nearest.js";
import { listOf } from "../core/phrases.js";
import { HIDDEN, TOKEN } from "../findings/secrets/secrets.js";
import type { Release } from "../helm/release.js";
import type { Render } from "../helm/rendering/render.js";
import { inspectFresh } from "../plan/releases/inspect.js";
import type { Place } from "../sources/place.js";
import { sideOf } from "./check/review.js";

export interface Named {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
}

export function withHeadClusters<Result>(
  options: CheckOptions,
  work: (workspace: Workspace, clusters: Cluster[]) => Promise<Result>,
): Promise<Result> {
  // In CI the base decides which directories outside the repository the config may name.
  const base = process.env.CI ? {} : { baseCommit: null };
  return withWorkspace({ ...options, ...base }, async (workspace) => {
    const clusters = await buildSide(workspace, sideOf(workspace.revisions.head, "head"));
    requireFluxObjects(workspace, clusters);
    return work(workspace, clusters);
  });
}

/** `web`, `apps/web` and `HelmRelease/apps/web` all name the HelmRelease apps/web. */
export function isNamed(object: Named, name: string): boolean {
  return [object.name, qualifiedName(object), `${object.kind}/${qualifiedName(object)}`].includes(name);
}

export function unknownName(
  name: string,
  kinds: string,
  known: readonly Named[],
  clusters: readonly Cluster[],
): PrefluxError {
  const bare = nearest(name.slice(name.lastIndexOf("/") + 1), unique(known.map((each) => each.name)));
  const all = unique(known.map(qualifiedName)).sort();
  const alike = unique(known.filter((each) => each.name === bare).map(qualifiedName));
  const meant = nearest(name, alike) ?? alike[0] ?? nearest(name, all);
  const listing = all.length > 0 ? `There ${all.length > 1 ? "are" : "is"} ${listOf(all, 10)}.` : "There is none.";
  const unbuilt = clusters.flatMap(({ appliers }) =>
    [...appliers.values()].filter(({ state }) => state !== "built").map(describeObject),
  );
  const caveat = unbuilt.length > 0 ? ` It may be in ${listOf(unique(unbuilt))}, which did not build whole.` : "";
  return new PrefluxError(`no ${kinds} is named "${name}"`, (meant ? `Did you mean ${meant}?` : listing) + caveat);
}

/** A render that is wanted only to learn which values end up in a Secret, so a missing helm is no reason to stop. */
export async function renderForMasking(workspace: Workspace, release: Release): Promise<Render | undefined> {
  try {
    return (await inspectFresh(workspace, release)).render;
  } catch (error) {
    if (error instanceof PrefluxError) return undefined;
    throw error;
  }
}

export function withoutTokens<Value extends Json>(masked: Value): Value {
  return mapScalars(masked, (value) => (typeof value === "string" ? value.replace(TOKEN, HIDDEN) : value)) as Value;
}

/** `apps/web.yaml:12` */
export function lineOf(place: Place | undefined): string | null {
  return place?.file.repoPath === undefined ? null : `${place.file.repoPath}:${place.line}`;
}
