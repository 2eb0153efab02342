import type { Cluster } from "../cluster/model.js";
import type { Sighting } from "../findings/merge.js";
import { memoryFile, Tree } from "../git/tree.js";
import { sightingKey } from "../rules/run-rules.js";
import {
  type Attempt,
  editedTexts,
  isRefusal,
  type Objection,
  type Outcome,
  orRefusal,
  type Refusal,
} from "./attempt.js";
import { encodedLike } from "./lines.js";

/** Builds and judges edited versions of the working tree, which exist only in memory. */
export interface Reviewer {
  /** What `check` makes of it, and which of those findings are to be repaired. */
  findings(tree: Tree): Promise<{ outcome: Outcome; wanted: readonly Sighting[] }>;
  /** The same review, of all clusters. */
  reviewAll(tree: Tree): Promise<Outcome>;
  buildAll(tree: Tree): Promise<readonly Cluster[]>;
  /** The tips of the branch that the change lands on. */
  tips(): Promise<readonly Tree[]>;
  /** A finding's message, fit to show. */
  describe(tree: Tree, sighting: Sighting): Promise<string>;
  /** Throws `CannotFix`. */
  requireWritable(file: string): void;
}

export interface Repaired {
  readonly summary: string;
  readonly sightings: readonly Sighting[];
  readonly files: readonly string[];
  readonly notes: readonly string[];
}

export interface Repairs {
  readonly tree: Tree;
  readonly repaired: readonly Repaired[];
  /** About findings of the final tree. */
  readonly refused: readonly Refusal[];
}

/** Throws `CannotFix`. */
function withEdits(reviewer: Reviewer, tree: Tree, attempts: readonly Attempt[]): Tree {
  const edits = attempts.flatMap((each) => each.edits);
  for (const { file } of edits) reviewer.requireWritable(file);
  const files = [...editedTexts(tree, edits)].map(
    ([file, text]) => [file, memoryFile(encodedLike(tree.read(file) ?? Buffer.alloc(0), text), file)] as const,
  );
  return new Tree([...tree.files, ...files]);
}

async function reviewObjections(
  reviewer: Reviewer,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<Objection[]> {
  const [before, after] = [await reviewer.reviewAll(tree), await reviewer.reviewAll(edited)];
  const errorsIn = ({ sightings }: Outcome): Sighting[] => sightings.filter(({ severity }) => severity === "error");
  const known = new Set(errorsIn(before).map(sightingKey));
  const brought = errorsIn(after).filter(
    (error) => !known.has(sightingKey(error)) && !attempts.some(({ excuses }) => excuses?.(error)),
  );
  const left = new Set(after.sightings.map(sightingKey));
  const remaining = attempts
    .flatMap(({ sightings }) => sightings)
    .filter((each) => edited.digest === tree.digest || left.has(sightingKey(each)));
  const subjects = [...brought, ...remaining].map(({ subject }) => subject);
  const [first] = brought;
  if (first)
    return [
      { reason: `it would bring a new error, ${first.rule}: ${await reviewer.describe(edited, first)}`, subjects },
    ];
  return remaining.length > 0 ? [{ reason: "the finding would still be there after the edit", subjects }] : [];
}

/** Splits a batch that failed: first the attempts that no objection names, then the rest. Failing that, in halves. */
function split<Planned extends Attempt>(batch: readonly Planned[], objections: readonly Objection[]): Planned[][] {
  const half = Math.floor(batch.length / 2);
  const blamed = new Set(objections.flatMap(({ subjects }) => subjects));
  const suspects = batch.filter(({ sightings }) => sightings.some(({ subject }) => blamed.has(subject)));
  return suspects.length > 0 && suspects.length < batch.length
    ? [batch.filter((each) => !suspects.includes(each)), suspects]
    : [batch.slice(0, half), batch.slice(half)];
}

/** Tries everything at once, and on failure in parts, so that a bad repair costs few rebuilds and no good repair. */
export async function keepProven<Planned extends Attempt>(
  reviewer: Reviewer,
  tree: Tree,
  planned: readonly (Planned | Refusal)[],
  proof?: (edited: Tree, attempts: readonly Planned[]) => Promise<Objection[]>,
): Promise<Repairs> {
  const kept: Planned[] = [];
  const refused: Refusal[] = [];
  let result = tree;
  const tryWith = async (batch: readonly Planned[]): Promise<Objection[]> => {
    const attempts = [...kept, ...batch];
    const edited = orRefusal([], () => withEdits(reviewer, tree, attempts));
    if (isRefusal(edited)) return [{ reason: edited.reason, subjects: [] }];
    const differences = (await proof?.(edited, attempts)) ?? [];
    const objections = differences.length > 0 ? differences : await reviewObjections(reviewer, tree, edited, attempts);
    if (objections.length === 0) result = edited;
    return objections;
  };
  const add = async (batch: readonly Planned[]): Promise<void> => {
    const objections = await tryWith(batch);
    const [first] = objections;
    if (!first) kept.push(...batch);
    else if (batch.length === 1) refused.push(...batch.map(({ sightings }) => ({ sightings, reason: first.reason })));
    else for (const part of split(batch, objections)) await add(part);
  };
  // An edit that cannot even be made needs no rebuild to be found out.
  const possible: Planned[] = [];
  for (const each of planned) {
    if (isRefusal(each)) {
      refused.push(each);
      continue;
    }
    const alone = orRefusal(each.sightings, () => withEdits(reviewer, tree, [each]));
    if (isRefusal(alone)) refused.push(alone);
    else possible.push(each);
  }
  if (possible.length > 0) await add(possible);
  if (kept.length === 0) return { tree, repaired: [], refused };
  const after = await reviewer.reviewAll(result);
  const repaired = kept.map(({ summary, sightings, edits, notes }) => ({
    summary,
    sightings,
    files: [...editedTexts(tree, edits).keys()].sort(),
    notes: notes?.(after) ?? [],
  }));
  return { tree: result, repaired, refused };
}
