import tables from "../../../schemas/flux/releases.json" with { type: "json" };
import { boundedMemo, lazy, remember, uniqueBy } from "../../lib/collections.js";
import { compareMinors, minorOf, parseVersion, type Version, version } from "../../lib/version.js";

export interface KindFacts {
  readonly controller: string;
  /** Oldest first. */
  readonly served: readonly string[];
  readonly deprecated: readonly string[];
  readonly storage: string;
  /** The version that the CLI asks for; null if it has no command for the kind. */
  readonly cli: string | null;
  /** By served version, the fields that the storage version lacks: `spec.postRenderers.*.kustomize.patchesJson6902`. */
  readonly dropped?: Readonly<Record<string, readonly string[]>>;
}

interface KubernetesFacts {
  /** What `flux check` accepts: the lowest patch of each minor, the last one meaning "and later". */
  readonly accepted: readonly string[];
  /** The oldest and newest minor that the release says it supports. */
  readonly announced?: readonly string[];
}

export interface FluxRelease {
  readonly version: Version;
  readonly kubernetes: KubernetesFacts;
  /** Image tags by controller. */
  readonly controllers: Readonly<Record<string, string>>;
  /** By `group/Kind`. */
  readonly kinds: Readonly<Record<string, KindFacts>>;
}

interface Tables {
  readonly communityChart: Readonly<Record<string, string>>;
  readonly operatorBundles: Readonly<Record<string, string>>;
  readonly patterns: readonly string[];
  /** Each release lists only what changed since the previous one. Null removes an entry. */
  readonly releases: readonly {
    readonly version: string;
    readonly kubernetes?: KubernetesFacts;
    readonly controllers?: Readonly<Record<string, string | null | undefined>>;
    readonly kinds?: Readonly<Record<string, KindFacts | null | undefined>>;
  }[];
}

const TABLES = tables as Tables;

function withChanges<Value>(
  before: Readonly<Record<string, Value>> = {},
  changes: Readonly<Record<string, Value | null | undefined>> | undefined,
): Readonly<Record<string, Value>> {
  if (!changes) return before;
  const after = { ...before };
  for (const [key, value] of Object.entries(changes)) {
    if (value) after[key] = value;
    else delete after[key];
  }
  return after;
}

/** Every release in the bundled data, oldest first. */
export const fluxReleases: () => readonly FluxRelease[] = lazy(() => {
  const releases: FluxRelease[] = [];
  for (const changes of TABLES.releases) {
    const previous = releases.at(-1);
    releases.push({
      version: version(changes.version),
      kubernetes: changes.kubernetes ?? previous?.kubernetes ?? { accepted: [] },
      controllers: withChanges(previous?.controllers, changes.controllers),
      kinds: withChanges(previous?.kinds, changes.kinds),
    });
  }
  return releases;
});

export const NEWEST_FLUX: Version = version(TABLES.releases.at(-1)?.version ?? "");

/** Whether a pattern is from Flux's CRDs. Those mean the same in JavaScript as in Go, and do not backtrack badly. */
export function isFluxPattern(pattern: string): boolean {
  return TABLES.patterns.includes(pattern);
}

/** The minor alone, which stands for its newest patch. */
export function asMinor(full: Version): Version {
  return version(minorOf(full));
}

/** Oldest first. */
export function knownMinors(): Version[] {
  return uniqueBy(fluxReleases(), (release) => minorOf(release.version)).map((release) => asMinor(release.version));
}

/** Whether this minor is newer than the bundled data. A later patch of a known minor counts as known. */
export function isNewerThanTables(flux: Version): boolean {
  return compareMinors(flux, NEWEST_FLUX) > 0;
}

const releaseByVersion = boundedMemo<string | undefined, FluxRelease>(100);

/** The bundled release for a version: the same one, or else the last before it. Null gives the newest. */
export function fluxReleaseOf(flux: Version | null): FluxRelease {
  return remember(releaseByVersion, flux?.text, () => {
    const wanted = flux ?? NEWEST_FLUX;
    const releases = fluxReleases();
    const isNotLater = ({ version: each }: FluxRelease): boolean =>
      (compareMinors(each, wanted) || (each.patch ?? 0) - (wanted.patch ?? Infinity)) <= 0;
    const exact = releases.find((release) => release.version.text === wanted.text);
    return (exact ?? releases.findLast(isNotLater) ?? releases[0]) as FluxRelease;
  });
}

/** A release's name in messages: `2.7` for the first release of a minor, and `2.2.1` for a later one. */
export function nameOf({ version: given }: FluxRelease): string {
  return given.patch ? given.text : minorOf(given);
}

export function communityChartVersions(): Version[] {
  return Object.keys(TABLES.communityChart).map(version);
}

/** The Flux that a version of the community `flux2` chart installs. */
export function fluxOfCommunityChart(chart: Version): Version | undefined {
  return parseVersion(TABLES.communityChart[chart.text] ?? "");
}

/** The newest Flux that a version of Flux Operator embeds. */
export function fluxOfOperator(operator: Version): Version | undefined {
  return parseVersion(TABLES.operatorBundles[operator.text] ?? "");
}
