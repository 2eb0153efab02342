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
import { inDressOf } from "./lines.js";

/** How a state of the working tree that exists only in memory is built and judged. */
export interface Bench {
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
function withEdits(bench: Bench, tree: Tree, attempts: readonly Attempt[]): Tree {
  const edits = attempts.flatMap((each) => each.edits);
  for (const { file } of edits) bench.requireWritable(file);
  const files = [...editedTexts(tree, edits)].map(
    ([file, text]) => [file, memoryFile(inDressOf(tree.read(file) ?? Buffer.alloc(0), text), file)] as const,
  );
  return new Tree([...tree.files, ...files]);
}

async function reviewObjections(
  bench: Bench,
  tree: Tree,
  edited: Tree,
  attempts: readonly Attempt[],
): Promise<Objection[]> {
  const [before, after] = [await bench.reviewAll(tree), await bench.reviewAll(edited)];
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
    return [{ reason: `it would bring a new error, ${first.rule}: ${await bench.describe(edited, first)}`, subjects }];
  return remaining.length > 0 ? [{ reason: "the finding would still be there after the edit", subjects }] : [];
}

/** The innocent before the suspects, or two halves if nothing tells them apart. */
function split<Planned extends Attempt>(batch: readonly Planned[], objections: readonly Objection[]): Planned[][] {
  const blamed = new Set(objections.flatMap(({ subjects }) => subjects));
  const suspects = batch.filter(({ sightings }) => sightings.some(({ subject }) => blamed.has(subject)));
  return suspects.length > 0 && suspects.length < batch.length
    ? [batch.filter((each) => !suspects.includes(each)), suspects]
    : [batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1)];
}

/** Tries everything at once, and on failure in parts, so that a bad repair costs few rebuilds and no good repair. */
export async function keepProven<Planned extends Attempt>(
  bench: Bench,
  tree: Tree,
  planned: readonly (Planned | Refusal)[],
  proof?: (edited: Tree, attempts: readonly Planned[]) => Promise<Objection[]>,
): Promise<Repairs> {
  const kept: Planned[] = [];
  const refused: Refusal[] = [];
  let result = tree;
  const tryWith = async (batch: readonly Planned[]): Promise<Objection[]> => {
    const attempts = [...kept, ...batch];
    const edited = orRefusal([], () => withEdits(bench, tree, attempts));
    if (isRefusal(edited)) return [{ reason: edited.reason, subjects: [] }];
    const differences = (await proof?.(edited, attempts)) ?? [];
    const objections = differences.length > 0 ? differences : await reviewObjections(bench, tree, edited, attempts);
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
  const possible = planned.flatMap((each) => {
    const alone = isRefusal(each) ? each : orRefusal(each.sightings, () => withEdits(bench, tree, [each]));
    if (isRefusal(alone)) refused.push(alone);
    return isRefusal(alone) || isRefusal(each) ? [] : [each];
  });
  if (possible.length > 0) await add(possible);
  if (kept.length === 0) return { tree, repaired: [], refused };
  const after = await bench.reviewAll(result);
  const repaired = kept.map(({ summary, sightings, edits, notes }) => ({
    summary,
    sightings,
    files: [...editedTexts(tree, edits).keys()].sort(),
    notes: notes?.(after) ?? [],
  }));
  return { tree: result, repaired, refused };
}
