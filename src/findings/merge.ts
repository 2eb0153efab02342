import type { ClusterPair } from "../cluster/fleet.js";
import type { Acceptance, Settings } from "../config/settings.js";
import { groupBy, sortedBy, unique, uniqueBy } from "../core/collections.js";
import { sha256 } from "../core/digest.js";
import { listOf } from "../core/phrases.js";
import type { Finding, Severity } from "../core/report.js";
import type { RuleId } from "../core/rule-ids.js";
import type { Tree } from "../git/tree.js";
import { identityOf, type Observation } from "../plan/observation.js";
import type { Place } from "../sources/place.js";
import type { Differ } from "./differ.js";
import { editBehind, onlyEditTo } from "./edit-behind.js";
import { isEditedLine, placeOf } from "./locate.js";
import { type Presentation, toLocation } from "./location.js";
import { acceptanceFor, isAccepted, isSilencedAt } from "./waivers.js";

/** An observation in one cluster, with the severity that its rule gives it. */
export interface Sighting extends Observation {
  readonly cluster: string;
  readonly severity: Severity;
}

interface Located {
  readonly sighting: Sighting;
  readonly places: readonly { readonly place: Place; readonly label: string }[];
}

/** The sightings with one cause. */
export type Group = readonly [Located, ...Located[]];

export const SEVERITIES: readonly Severity[] = ["error", "warning", "notice"];

const lineOf = ({ file, line }: Place): string => `${file.repoPath}:${line}`;

function isEdited({ file, line }: Place, base: Tree, head: Tree): boolean {
  const path = file.repoPath ?? "";
  return head.files.get(path)?.id !== file.id || isEditedLine(base.files.get(path), file, line);
}

/** Adds the edit that brings a sighting about, if none of its own lines is edited. */
function withEdit(located: Located, pair: ClusterPair | undefined): Located {
  const { sighting, places } = located;
  const [base, head] = [pair?.base?.side.tree, pair?.head.side.tree];
  if (!pair || !base || !head || base === head || sighting.severity === "notice") return located;
  if (places.some(({ place }) => isEdited(place, base, head))) return located;
  const [site] = sighting.sites;
  const ofField = site && "object" in site ? editBehind(pair, site) : undefined;
  const place = ofField ?? (sighting.build === undefined ? undefined : onlyEditTo(pair, sighting.build));
  if (!place) return located;
  const isRemoved = head.files.get(place.file.repoPath ?? "")?.id !== place.file.id;
  return {
    sighting,
    places: [...places, { place, label: isRemoved ? "removed by this change" : "the edit behind it" }],
  };
}

/** An apiVersion that one cluster refuses and another only deprecates is one wrong line. */
function withoutOutranked(located: readonly Located[]): Located[] {
  const lineFor = (rule: RuleId, { sighting, places }: Located): string | undefined =>
    sighting.rule === rule && places[0] ? lineOf(places[0].place) : undefined;
  const refused = new Set(located.flatMap((each) => lineFor("api-not-served", each) ?? []));
  return located.filter((each) => !refused.has(lineFor("api-deprecated", each) ?? ""));
}

/** Finds each sighting's lines, drops what is excluded or silenced, and groups the rest by cause. */
export function groupSightings(
  sightings: readonly Sighting[],
  settings: Settings,
  pairs: readonly ClusterPair[],
): { groups: Group[]; silenced: number } {
  const pairOf = ({ sighting }: Located): ClusterPair | undefined =>
    pairs.find(({ head }) => head.entry.name === sighting.cluster);
  const located = sightings
    .map((sighting): Located => {
      const places = sighting.sites.flatMap((site) => {
        const place = placeOf(site);
        return place ? [{ place, label: site.label }] : [];
      });
      return { sighting, places };
    })
    .filter(({ places }) => !places[0] || !settings.isExcluded(places[0].place.file.repoPath ?? ""))
    .map((each) => withEdit(each, pairOf(each)));
  const causeOf = ({ sighting: { rule, cause, detail, subject }, places }: Located): string =>
    `${rule} ${cause ?? `${places[0] ? lineOf(places[0].place) : subject} ${detail}`}`;
  const isSilenced = ({ sighting, places }: Located): boolean =>
    places.some(({ place }) => isSilencedAt(place, sighting.rule));
  const bySeverity = sortedBy(located, ({ sighting }) => String(SEVERITIES.indexOf(sighting.severity)));
  const groups = groupBy(withoutOutranked(bySeverity.filter((each) => !isSilenced(each))), causeOf);
  const silenced = unique(located.filter(isSilenced).map(causeOf)).length;
  return { groups: [...groups.values()], silenced };
}

export interface FindingContext extends Presentation {
  readonly base: Tree | undefined;
  readonly differ: Differ;
  readonly accepted: readonly Acceptance[];
  /** Whether the rule is about something that may well be meant. */
  isAcceptable(rule: RuleId): boolean;
}

function changedLineFirst(places: Located["places"], { base, head }: FindingContext): Located["places"] {
  const first = base && places.length > 1 ? places.find(({ place }) => isEdited(place, base, head)) : undefined;
  return first ? [first, ...places.filter((each) => each !== first)] : places;
}

export function toFinding(group: Group, context: FindingContext): Finding {
  const { secrets, differ } = context;
  const sightings = group.map(({ sighting }) => sighting);
  const { rule, severity, message, help, subject } = group[0].sighting;
  const subjects = unique(sightings.map((each) => each.subject));
  const others =
    typeof message === "string" ? subjects.filter((each) => each !== subject && !message.includes(each)) : [];
  const accepted = sightings.every((each) => isAccepted(each, context.accepted));
  const acceptances = unique(sightings.map(acceptanceFor));
  const acceptance = acceptances.length <= 3 ? acceptances.join(", ") : rule;
  const notes = [
    ...(others.length > 0 ? [`the same goes for ${listOf(others)}`] : []),
    ...(group[0].sighting.notes ?? []),
    ...(context.isAcceptable(rule) && !accepted && severity !== "notice"
      ? [`if this is meant, add to a commit message: Preflux-Accept: ${acceptance}`]
      : []),
  ];
  const places = changedLineFirst(
    uniqueBy(
      group.flatMap((each) => each.places),
      ({ place }) => lineOf(place),
    ),
    context,
  );
  return {
    rule,
    severity,
    message: secrets.hide(typeof message === "string" ? message : message(subjects)),
    help: secrets.hide(help),
    notes: notes.map((note) => secrets.hide(note)),
    clusters: unique(sightings.map(({ cluster }) => cluster))
      .filter(Boolean)
      .sort(),
    fixable: sightings.some(({ repair }) => repair !== undefined),
    accepted,
    ignoredDiff: differ.ofRenders(sightings.find(({ notDeployed }) => notDeployed)?.notDeployed).text,
    fingerprint: sha256(
      secrets.hide(sightings.map((each) => `${identityOf(each)}|${each.cluster}`).sort()[0] ?? ""),
    ).slice(0, 32),
    locations: places.map(({ place, label }) => toLocation(place, secrets.hide(label), context)),
  };
}
