// Flux sees a branch only after each push, and Git does not record pushes. This file estimates where a push ended.
import type { Repository } from "./repository.js";

/** A rebase writes all its commits within moments. */
const REBASE_SECONDS = 2;
/** Commits made this far apart are assumed to be in separate pushes. */
const PUSHED_APART_SECONDS = 3600;
const GITHUB = "noreply@github.com";

interface TimedCommit {
  readonly id: string;
  readonly parentCount: number;
  readonly authored: number;
  readonly committed: number;
  readonly committer: string;
}

/** The earliest and the latest commit that may have been the last of a push. */
export interface PushExtent {
  readonly atLeast: string;
  readonly atMost: string;
}

/** Where the push that contained `first` ended, along the first parents of `last`. `branch` is the one pushed to. */
export async function extentOfPush(
  repository: Repository,
  first: string,
  last: string,
  branch: string | undefined,
): Promise<PushExtent> {
  const [commits, tips] = await Promise.all([commitsFrom(repository, first, last), seenTips(repository, branch)]);
  let [atLeast, atMost] = [first, first];
  let [previous, start] = [commits[0], commits[0]];
  for (const next of commits.slice(1)) {
    if (!previous || !start || tips.has(previous.id)) break;
    if (areRebasedTogether(previous, next)) atLeast = atLeast === previous.id ? next.id : atLeast;
    else if (areApart(start, previous, next)) break;
    [atMost, previous] = [next.id, next];
  }
  const firstTip = commits.find(({ id }) => tips.has(id));
  return firstTip && tips.get(firstTip.id) === "pushed"
    ? { atLeast: firstTip.id, atMost: firstTip.id }
    : { atLeast, atMost };
}

function areRebasedTogether(previous: TimedCommit, next: TimedCommit): boolean {
  const isRewritten = next.committed - next.authored > REBASE_SECONDS;
  return isRewritten && next.committer === previous.committer && areSimultaneous(previous, next);
}

function areSimultaneous(a: TimedCommit, b: TimedCommit): boolean {
  return Math.abs(b.committed - a.committed) <= REBASE_SECONDS;
}

function areApart(start: TimedCommit, previous: TimedCommit, next: TimedCommit): boolean {
  // A first commit is usually made by the forge or by `flux bootstrap`, and two merges are two pull requests.
  if (previous.parentCount === 0 || (previous.parentCount > 1 && next.parentCount > 1)) return true;
  // GitHub commits straight to the branch. A merge queue may land several of its commits at once.
  if ([previous.committer, next.committer].includes(GITHUB)) return !areSimultaneous(previous, next);
  return next.committed - start.committed >= PUSHED_APART_SECONDS;
}

async function commitsFrom(repository: Repository, first: string, last: string): Promise<TimedCommit[]> {
  const log = ["log", "--first-parent", "--reverse", "--format=%H%x09%P%x09%at%x09%ct%x09%ce"];
  return (await repository.ask([...log, last, "--not", `${first}^@`, "--"])).map((line) => {
    const [id = "", parents = "", authored, committed, committer = ""] = line.split("\t");
    const parentCount = parents.split(" ").filter(Boolean).length;
    return { id, parentCount, authored: Number(authored), committed: Number(committed), committer };
  });
}

/**
 * The tips of the remote branch in this clone's reflog. `pushed` means that this clone pushed the tip, together with
 * all commits since the previous reflog entry.
 */
async function seenTips(repository: Repository, branch: string | undefined): Promise<Map<string, "pushed" | "seen">> {
  const entries = branch ? await repository.ask(["log", "--walk-reflogs", "--format=%H %gs", branch, "--"]) : [];
  return new Map(
    entries.map((entry, index) => {
      const isPush = entry.endsWith(" update by push") && index < entries.length - 1;
      return [entry.slice(0, entry.indexOf(" ")), isPush ? "pushed" : "seen"];
    }),
  );
}
