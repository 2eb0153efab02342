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
  /** Each holds only what differs from the one before; null takes an entry away. */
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

/** Every release in the tables, oldest first. */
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

/** Flux's own patterns mean the same to JavaScript as to Go, and cannot run away. */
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

/** Whether the tables end before this minor. A later patch of a known minor counts as known. */
export function isNewerThanTables(flux: Version): boolean {
  return compareMinors(flux, NEWEST_FLUX) > 0;
}

const judgedAs = boundedMemo<string | undefined, FluxRelease>(100);

/** The release that a version is judged as: itself, else the last one before it. Unknown means the newest. */
export function fluxReleaseOf(flux: Version | null): FluxRelease {
  return remember(judgedAs, flux?.text, () => {
    const wanted = flux ?? NEWEST_FLUX;
    const releases = fluxReleases();
    const isNotLater = ({ version: each }: FluxRelease): boolean =>
      (compareMinors(each, wanted) || (each.patch ?? 0) - (wanted.patch ?? Infinity)) <= 0;
    const exact = releases.find((release) => release.version.text === wanted.text);
    return (exact ?? releases.findLast(isNotLater) ?? releases[0]) as FluxRelease;
  });
}

/** `2.7` for a minor's first release and `2.2.1` for a later one: how to say when something came. */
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

/** The newest Flux that a version of Flux Operator carries. */
export function fluxOfOperator(operator: Version): Version | undefined {
  return parseVersion(TABLES.operatorBundles[operator.text] ?? "");
}
