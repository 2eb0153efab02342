import type { ClusterPair } from "../../build/fleet.js";
import { editBehind, onlyEditTo } from "../../build/origins/causing-edit.js";
import { isEditedLine, spanOf } from "../../build/origins/locate.js";
import type { Secrets } from "../../build/secrets/secrets.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { groupBy, sortedBy, unique, uniqueBy } from "../../lib/collections.js";
import type { Span } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { sha256 } from "../../lib/hash.js";
import type { Settings, Suppression } from "../../load/config/settings.js";
import { identityOf, type Problem, SEVERITIES } from "../../plan/problem.js";
import { ruleOf } from "../../rules/index.js";
import type { Finding } from "../report.js";
import type { Differ } from "./differ.js";
import { toLocation } from "./location.js";
import { isAccepted, isSuppressedAt, suppressionFor } from "./suppressions.js";

/** A problem, with the lines that its locations point at. */
export interface LocatedProblem extends Problem {
  readonly spans: readonly { readonly span: Span; readonly label: string }[];
}

const lineOf = ({ file, line }: Span): string => `${file.repoPath}:${line}`;

function isEdited({ file, line }: Span, base: Tree, head: Tree): boolean {
  const path = file.repoPath ?? "";
  return head.files.get(path)?.id !== file.id || isEditedLine(base.files.get(path), file, line);
}

/** The edit that causes a problem, for when the change edits none of the problem's own lines. */
function causeInChange(
  { severity, spans, locations, build }: LocatedProblem,
  pair?: ClusterPair,
): LocatedProblem["spans"] {
  const [base, head] = [pair?.base?.revision.tree, pair?.head.revision.tree];
  if (!pair || !base || !head || base === head || severity === "notice") return [];
  if (spans.some(({ span }) => isEdited(span, base, head))) return [];
  const ofField = locations[0] && "object" in locations[0] ? editBehind(pair, locations[0]) : undefined;
  const span = ofField ?? (build === undefined ? undefined : onlyEditTo(pair, build));
  if (!span) return [];
  const isRemoved = head.files.get(span.file.repoPath ?? "")?.id !== span.file.id;
  return [{ span, label: isRemoved ? "removed by this change" : "caused by this edit" }];
}

/** If one cluster refuses an apiVersion and another only deprecates it, the line gets only the error. */
function withoutRedundantDeprecations(problems: readonly LocatedProblem[]): LocatedProblem[] {
  const lineFor = (id: string, { rule, spans }: LocatedProblem): string | undefined =>
    rule === id && spans[0] ? lineOf(spans[0].span) : undefined;
  const refused = new Set(problems.flatMap((each) => lineFor("api-not-served", each) ?? []));
  return problems.filter((each) => !refused.has(lineFor("api-deprecated", each) ?? ""));
}

function locate(problem: Problem): LocatedProblem {
  const spans = problem.locations.flatMap((location) => {
    const span = spanOf(location);
    return span ? [{ span, label: location.label }] : [];
  });
  return { ...problem, spans };
}

/** Finds each problem's lines, drops what is excluded or has an ignore comment, and groups the rest by cause. */
export function groupProblems(
  problems: readonly Problem[],
  settings: Settings,
  pairs: readonly ClusterPair[],
): { groups: [LocatedProblem, ...LocatedProblem[]][]; silenced: number } {
  const byCluster = new Map(pairs.map((pair) => [pair.head.clusterRoot.name, pair]));
  const located = problems
    .map(locate)
    .filter(({ spans }) => !spans[0] || !settings.isExcluded(spans[0].span.file.repoPath ?? ""))
    .map((each) => ({ ...each, spans: [...each.spans, ...causeInChange(each, byCluster.get(each.cluster))] }));
  const causeOf = ({ rule, cause, detail, subject, spans }: LocatedProblem): string =>
    `${rule} ${cause ?? `${spans[0] ? lineOf(spans[0].span) : describeObject(subject)} ${detail}`}`;
  const isSuppressed = ({ rule, spans }: LocatedProblem): boolean =>
    spans.some(({ span }) => isSuppressedAt(span, rule));
  const bySeverity = sortedBy(located, ({ severity }) => String(SEVERITIES.indexOf(severity)));
  const groups = groupBy(withoutRedundantDeprecations(bySeverity.filter((each) => !isSuppressed(each))), causeOf);
  return { groups: [...groups.values()], silenced: unique(located.filter(isSuppressed).map(causeOf)).length };
}

interface FindingContext {
  readonly base: Tree | undefined;
  readonly head: Tree;
  readonly secrets: Secrets;
  readonly differ: Differ;
  readonly accepted: readonly Suppression[];
}

/** Each line once, with an edited one first. */
function spansOf(problems: readonly LocatedProblem[], { base, head }: FindingContext): LocatedProblem["spans"] {
  const all = problems.flatMap((each) => each.spans);
  const spans = uniqueBy(all, ({ span }) => lineOf(span));
  const first = base && spans.length > 1 ? spans.find(({ span }) => isEdited(span, base, head)) : undefined;
  return first ? [first, ...spans.filter((each) => each !== first)] : spans;
}

/** Only an error blocks a merge, so only an error says how to accept it. */
function howToAccept(problems: readonly Problem[], { rule, severity }: Problem): string[] {
  const condition = severity === "error" && ruleOf(rule)?.acceptIf;
  const names = unique(problems.map(suppressionFor));
  const trailer = `Preflux-Accept: ${names.length <= 3 ? names.join(", ") : rule}`;
  return condition ? [`if ${condition}, add to a commit message: ${trailer}`] : [];
}

/** One finding for problems that have one cause. */
export function toFinding(problems: readonly [LocatedProblem, ...LocatedProblem[]], context: FindingContext): Finding {
  const { secrets, differ } = context;
  const [first] = problems;
  const { rule, severity, message, help } = first;
  const subjects = uniqueBy(problems, ({ subject }) => describeObject(subject)).map(({ subject }) => subject);
  const others =
    typeof message === "string" ? subjects.slice(1).filter((each) => !message.includes(describeObject(each))) : [];
  const accepted = problems.every((each) => isAccepted(each, context.accepted));
  const notes = [
    ...(others.length > 0 ? [`the same goes for ${listObjects(others)}`] : []),
    ...(first.notes ?? []),
    ...(accepted ? [] : howToAccept(problems, first)),
  ];
  return {
    rule,
    severity,
    message: secrets.hide(typeof message === "string" ? message : message(subjects)),
    subjects: subjects.map((each) => secrets.hide(describeObject(each).trim())),
    help: secrets.hide(help),
    notes: notes.map((note) => secrets.hide(note)),
    clusters: unique(problems.flatMap(({ cluster }) => cluster || [])).sort(),
    fixable: problems.some(({ repair }) => repair !== undefined),
    accepted,
    ignoredDiff: differ.ofRenders(problems.find(({ notDeployed }) => notDeployed)?.notDeployed).text,
    fingerprint: sha256(secrets.hide(problems.map(identityOf).sort()[0] ?? "")).slice(0, 32),
    locations: spansOf(problems, context).map(({ span, label }) => toLocation(span, secrets.hide(label), context)),
  };
}
