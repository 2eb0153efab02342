import type { Secrets } from "../../../build/secrets/secrets.js";
import { withWorkspace } from "../../../build/workspace.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { PrefluxError } from "../../../lib/errors.js";
import { changedPaths } from "../../../lib/git/tree.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { versionFromFlag } from "../../../load/config/settings.js";
import { learnSecrets } from "../../../report/findings/learn-secrets.js";
import { terminalSafe } from "../../../report/safe-text.js";
import type { Review } from "../../../rules/rule.js";
import type { Refusal } from "../../fix/attempt.js";
import { Disk } from "../../fix/disk.js";
import { planFirstMerge } from "../../fix/first-merge.js";
import { patchFor } from "../../fix/patch.js";
import type { Reviewer } from "../../fix/prove.js";
import { repairAll } from "../../fix/repair-all.js";
import type { FirstMerge, FixResult, NotFixed } from "../../fix/result.js";
import { reportOn } from "../check/assemble-report.js";
import { patchBetween, savePatch } from "./first-merge-patch.js";
import { reviewerFor } from "./reviewer.js";

export interface FixOptions extends CheckOptions {
  /** Work out and prove the fixes, but write nothing. */
  dryRun?: boolean;
  /** A later Flux version: also rewrite the fields that it would lose. Implies `all`. */
  to?: string;
}

async function notFixedIn(review: Review, refused: readonly Refusal[], secrets: Secrets): Promise<NotFixed[]> {
  const notFixed: NotFixed[] = [];
  for (const [reason, alike] of groupBy(refused, ({ reason }) => secrets.hide(reason))) {
    const { findings } = await reportOn({ ...review, problems: alike.flatMap(({ problems }) => problems) });
    notFixed.push(...findings.map((finding) => ({ finding, reason })));
  }
  return notFixed;
}

async function firstMergeOf(
  reviewer: Reviewer,
  review: Review,
  secrets: Secrets,
  canShow: (line: string) => boolean,
): Promise<{ firstMerge: FirstMerge | null; refused: readonly Refusal[] }> {
  const { tree, kept, refused } = await planFirstMerge(reviewer, review);
  if (kept.length === 0) return { firstMerge: null, refused };
  const problems = kept.flatMap((each) => each.problems).map((each) => ({ ...each, repair: undefined }));
  const patch = patchBetween(review.base, tree, canShow);
  if (patch === undefined) {
    const reason = "the patch for the first merge would show a secret or control characters";
    return { firstMerge: null, refused: [...refused, { problems, reason }] };
  }
  const { base, findings } = await reportOn({ ...review, problems });
  const fixes = kept.map(({ summary, problems, edits }) => ({
    summary: secrets.hide(summary),
    rules: unique(problems.map(({ rule }) => rule)).sort(),
    files: unique(edits.map(({ file }) => file)),
    notes: [],
  }));
  const fingerprints = findings.map(({ fingerprint }) => fingerprint);
  return { firstMerge: { fixes, base, patch, file: null, findings: fingerprints }, refused };
}

/** Applies to the working tree each repair for a finding of `check` that passes the proof. Throws `PrefluxError`. */
export async function fix({ dryRun = false, to, ...options }: FixOptions = {}): Promise<FixResult> {
  if (options.head !== undefined || options.staged) {
    const flag = options.staged ? "--staged" : "--head";
    throw new PrefluxError(
      `preflux fix edits the working tree, so it cannot take ${flag}`,
      options.staged ? "Leave out --staged, and stage the result." : "Check out that commit, and leave out --head.",
    );
  }
  const target = versionFromFlag("--to", to)?.version;
  return withWorkspace(target ? { ...options, all: true } : options, async (workspace) => {
    const { root, head } = workspace.revisions;
    const disk = new Disk(root, head.tree);
    const reviewer = await reviewerFor(workspace, disk, target);
    const { tree, repaired, refused } = await repairAll(reviewer, head.tree);
    const files = changedPaths(head.tree, tree);
    const changes = disk.changesTo(tree, files);
    const review = await reviewer.review(tree);
    const { plans, problems } = await reviewer.reviewAll(tree);
    const secrets = await learnSecrets(workspace, plans, problems);
    const canShow = (line: string): boolean => secrets.hide(line) === line && terminalSafe(line) === line;
    const patches = changes.map((change) => patchFor(change, canShow));
    const { firstMerge, refused: noFirstMerge } = await firstMergeOf(reviewer, review, secrets, canShow);
    const result: FixResult = {
      schemaVersion: 1,
      dryRun,
      fixes: repaired.map(({ summary, problems, files, notes }) => ({
        summary: secrets.hide(summary),
        rules: unique(problems.map(({ rule }) => rule)).sort(),
        files: [...files],
        notes: notes.map((note) => secrets.hide(note)),
      })),
      notFixed: await notFixedIn(review, [...refused, ...noFirstMerge], secrets),
      files: [...files],
      patch: patches.join(""),
      withheld: files.filter((_, index) => patches[index] === undefined),
      firstMerge,
      remaining: await reportOn(review),
    };
    if (!dryRun && firstMerge) firstMerge.file = savePatch(workspace, firstMerge.patch);
    if (!dryRun) disk.write(changes);
    return result;
  });
}
