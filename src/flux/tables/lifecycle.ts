import { lazy, unique } from "../../lib/collections.js";
import type { Version } from "../../lib/version.js";
import { asMinor, type FluxRelease, fluxReleaseOf, fluxReleases, type KindFacts } from "./releases.js";

/** The Flux minors in which an API version was added, deprecated, last served and removed. */
export interface Lifecycle {
  readonly first: Version;
  readonly deprecated: Version | null;
  readonly last: Version;
  readonly removed: Version | null;
}

export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

export function splitGroupKind(key: string): GroupKind {
  const [group = "", kind = ""] = key.split("/");
  return { group, kind };
}

/** Every kind in any Flux release, with its controller. */
export const fluxKinds: () => readonly (GroupKind & { readonly controller: string })[] = lazy(() => {
  const all: Record<string, KindFacts> = Object.assign({}, ...unique(fluxReleases().map((release) => release.kinds)));
  return Object.entries(all).map(([key, { controller }]) => ({ ...splitGroupKind(key), controller }));
});

export function controllerOf(group: string, kind: string): string | undefined {
  return fluxKinds().find((each) => each.kind === kind && each.group === group)?.controller;
}

export function isFluxGroup(group: string): boolean {
  return group.endsWith(".fluxcd.io") && fluxKinds().some((each) => each.group === group);
}

/** What a Flux version serves, stores and deprecates of a kind; undefined if it lacks the kind. */
export function kindFacts(flux: Version | null, group: string, kind: string): KindFacts | undefined {
  return fluxReleaseOf(flux).kinds[`${group}/${kind}`];
}

export function storageVersion(flux: Version | null, group: string, kind: string): string | undefined {
  return kindFacts(flux, group, kind)?.storage;
}

/** `apiVersion` is the part after the slash. Undefined if no Flux has served it. */
export function lifecycleOf(group: string, kind: string, apiVersion: string): Lifecycle | undefined {
  const releases = fluxReleases();
  const factsIn = (release: FluxRelease): KindFacts | undefined => release.kinds[`${group}/${kind}`];
  const serving = releases.filter((release) => factsIn(release)?.served.includes(apiVersion));
  const [first, last] = [serving[0], serving.at(-1)];
  if (!first || !last) return undefined;
  const minorOrNull = (release: FluxRelease | undefined): Version | null => (release ? asMinor(release.version) : null);
  return {
    first: asMinor(first.version),
    deprecated: minorOrNull(serving.find((release) => factsIn(release)?.deprecated.includes(apiVersion))),
    last: asMinor(last.version),
    removed: minorOrNull(releases[releases.indexOf(last) + 1]),
  };
}

function rankOf(apiVersion: string): number {
  const match = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(apiVersion);
  if (!match) return -1;
  const stage = match[2] ? Number(match[2] === "beta") : 2;
  return Number(match[1]) * 1e6 + stage * 1e3 + Number(match[3] ?? 0);
}

/** Orders by age: v1beta1, v1beta2, v1, v2beta1. Names of another form come first. */
export function compareApiVersions(a: string, b: string): number {
  return rankOf(a) - rankOf(b);
}

/** Every version of a kind that any Flux has served, oldest first. */
export function apiVersionsOf(group: string, kind: string): string[] {
  const served = fluxReleases().flatMap((release) => release.kinds[`${group}/${kind}`]?.served ?? []);
  return unique(served).sort(compareApiVersions);
}
