import type { ClusterPair } from "../../build/fleet.js";
import { editBehind, onlyEditTo } from "../../build/origins/causing-edit.js";
import { isEditedLine, spanOf } from "../../build/origins/locate.js";
import { describeObject, listObjects } from "../../flux/kube-object.js";
import { groupBy, sortedBy, unique, uniqueBy } from "../../lib/collections.js";
import type { Span } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { sha256 } from "../../lib/hash.js";
import type { Acceptance, Settings } from "../../load/config/settings.js";
import { identityOf, type Problem, SEVERITIES } from "../../plan/problem.js";
import { ruleOf } from "../../rules/index.js";
import type { Finding } from "../report.js";
import type { Differ } from "./differ.js";
import { type Presentation, toLocation } from "./location.js";
import { acceptanceFor, isAccepted, isSilencedAt } from "./suppressions.js";

interface Located {
  readonly problem: Problem;
  readonly spans: readonly { readonly span: Span; readonly label: string }[];
}

/** The problems with one cause. */
export type ProblemGroup = readonly [Located, ...Located[]];

const lineOf = ({ file, line }: Span): string => `${file.repoPath}:${line}`;

function isEdited({ file, line }: Span, base: Tree, head: Tree): boolean {
  const path = file.repoPath ?? "";
  return head.files.get(path)?.id !== file.id || isEditedLine(base.files.get(path), file, line);
}

/** Adds the edit that brings a problem about, if none of its own lines is edited. */
function withEdit(located: Located, pair: ClusterPair | undefined): Located {
  const { problem, spans } = located;
  const [base, head] = [pair?.base?.revision.tree, pair?.head.revision.tree];
  if (!pair || !base || !head || base === head || problem.severity === "notice") return located;
  if (spans.some(({ span }) => isEdited(span, base, head))) return located;
  const [location] = problem.locations;
  const ofField = location && "object" in location ? editBehind(pair, location) : undefined;
  const span = ofField ?? (problem.build === undefined ? undefined : onlyEditTo(pair, problem.build));
  if (!span) return located;
  const isRemoved = head.files.get(span.file.repoPath ?? "")?.id !== span.file.id;
  return {
    problem,
    spans: [...spans, { span, label: isRemoved ? "removed by this change" : "the edit behind it" }],
  };
}

/** An apiVersion that one cluster refuses and another only deprecates is one wrong line. */
function withoutOutranked(located: readonly Located[]): Located[] {
  const lineFor = (rule: string, { problem, spans }: Located): string | undefined =>
    problem.rule === rule && spans[0] ? lineOf(spans[0].span) : undefined;
  const refused = new Set(located.flatMap((each) => lineFor("api-not-served", each) ?? []));
  return located.filter((each) => !refused.has(lineFor("api-deprecated", each) ?? ""));
}

/** Finds each problem's lines, drops what is excluded or silenced, and groups the rest by cause. */
export function groupProblems(
  problems: readonly Problem[],
  settings: Settings,
  pairs: readonly ClusterPair[],
): { groups: ProblemGroup[]; silenced: number } {
  const pairOf = ({ problem }: Located): ClusterPair | undefined =>
    pairs.find(({ head }) => head.clusterRoot.name === problem.cluster);
  const located = problems
    .map((problem): Located => {
      const spans = problem.locations.flatMap((location) => {
        const span = spanOf(location);
        return span ? [{ span, label: location.label }] : [];
      });
      return { problem, spans };
    })
    .filter(({ spans }) => !spans[0] || !settings.isExcluded(spans[0].span.file.repoPath ?? ""))
    .map((each) => withEdit(each, pairOf(each)));
  const causeOf = ({ problem: { rule, cause, detail, subject }, spans }: Located): string =>
    `${rule} ${cause ?? `${spans[0] ? lineOf(spans[0].span) : describeObject(subject)} ${detail}`}`;
  const isSilenced = ({ problem, spans }: Located): boolean =>
    spans.some(({ span }) => isSilencedAt(span, problem.rule));
  const bySeverity = sortedBy(located, ({ problem }) => String(SEVERITIES.indexOf(problem.severity)));
  const groups = groupBy(withoutOutranked(bySeverity.filter((each) => !isSilenced(each))), causeOf);
  const silenced = unique(located.filter(isSilenced).map(causeOf)).length;
  return { groups: [...groups.values()], silenced };
}

export interface FindingContext extends Presentation {
  readonly base: Tree | undefined;
  readonly differ: Differ;
  readonly accepted: readonly Acceptance[];
}

function changedLineFirst(spans: Located["spans"], { base, head }: FindingContext): Located["spans"] {
  const first = base && spans.length > 1 ? spans.find(({ span }) => isEdited(span, base, head)) : undefined;
  return first ? [first, ...spans.filter((each) => each !== first)] : spans;
}

export function toFinding(group: ProblemGroup, context: FindingContext): Finding {
  const { secrets, differ } = context;
  const problems = group.map(({ problem }) => problem);
  const { rule, severity, message, help } = group[0].problem;
  const subjects = uniqueBy(
    problems.map((each) => each.subject),
    describeObject,
  );
  const others =
    typeof message === "string" ? subjects.slice(1).filter((each) => !message.includes(describeObject(each))) : [];
  const accepted = problems.every((each) => isAccepted(each, context.accepted));
  const acceptances = unique(problems.map(acceptanceFor));
  const acceptance = acceptances.length <= 3 ? acceptances.join(", ") : rule;
  const notes = [
    ...(others.length > 0 ? [`the same goes for ${listObjects(others)}`] : []),
    ...(group[0].problem.notes ?? []),
    ...(ruleOf(rule)?.mayBeMeant && !accepted && severity === "error"
      ? [`if this is meant, add to a commit message: Preflux-Accept: ${acceptance}`]
      : []),
  ];
  const spans = changedLineFirst(
    uniqueBy(
      group.flatMap((each) => each.spans),
      ({ span }) => lineOf(span),
    ),
    context,
  );
  return {
    rule,
    severity,
    message: secrets.hide(typeof message === "string" ? message : message(subjects)),
    subjects: subjects.map((each) => secrets.hide(describeObject(each).trim())),
    help: secrets.hide(help),
    notes: notes.map((note) => secrets.hide(note)),
    clusters: unique(problems.map(({ cluster }) => cluster))
      .filter(Boolean)
      .sort(),
    fixable: problems.some(({ repair }) => repair !== undefined),
    accepted,
    ignoredDiff: differ.ofRenders(problems.find(({ notDeployed }) => notDeployed)?.notDeployed).text,
    fingerprint: sha256(secrets.hide(problems.map(identityOf).sort()[0] ?? "")).slice(0, 32),
    locations: spans.map(({ span, label }) => toLocation(span, secrets.hide(label), context)),
  };
}
