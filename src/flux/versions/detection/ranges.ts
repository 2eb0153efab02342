import { satisfies } from "../../../lib/semver.js";
import { compareMinors, minorOf, parseVersion, type Version } from "../../../lib/version.js";
import { asMinor, fluxReleaseOf, fluxReleases, isNewerThanTables, NEWEST_FLUX } from "../../tables/releases.js";
import type { Reading } from "./evidence.js";

/** A version with all three numbers, as opposed to a range. */
export function exactVersion(text: string | undefined): Version | undefined {
  const parsed = parseVersion(text?.replace(/^=/, "") ?? "");
  return parsed?.patch === null ? undefined : parsed;
}

export function isInRange({ text }: Version, range: string): boolean {
  return satisfies(text, range) ?? false;
}

/** The Flux version that a version or range resolves to, among the minors up to `ceiling`. */
export function resolveFlux(wanted: string, ceiling: Version = NEWEST_FLUX): Reading {
  const exact = exactVersion(wanted);
  if (exact) return { version: exact };
  const matching = fluxReleases()
    .map((release) => release.version)
    .filter((each) => isInRange(each, wanted));
  const highest = matching.findLast((each) => compareMinors(each, ceiling) <= 0) ?? matching[0];
  if (!highest) {
    const lowest = parseVersion(/\d+\.\d+/.exec(wanted)?.[0] ?? "");
    return { version: lowest && compareMinors(lowest, NEWEST_FLUX) >= 0 ? lowest : null };
  }
  const version = fluxReleaseOf(asMinor(highest)).version === highest ? asMinor(highest) : highest;
  const nextMinor = { ...NEWEST_FLUX, text: `${NEWEST_FLUX.major}.${NEWEST_FLUX.minor + 1}.0` };
  if (matching.every((each) => compareMinors(each, highest) === 0) && !isInRange(nextMinor, wanted)) return { version };
  return { version, assumption: `The Flux version is given as ${wanted}, so preflux assumes ${minorOf(version)}.` };
}

/** The note for a Flux version newer than the bundled data. */
export function newerThanTablesNote(flux: Version | null): string | undefined {
  if (!flux || !isNewerThanTables(flux)) return undefined;
  return `Flux ${flux.text} is newer than preflux knows, so preflux treats it as ${minorOf(NEWEST_FLUX)} and accepts APIs and fields that may be new.`;
}
