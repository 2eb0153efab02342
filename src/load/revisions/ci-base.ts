// Finds the base of a CI job's change, and fetches it into the job's clone.
import { PrefluxError } from "../../lib/errors.js";
import type { Target } from "./base.js";
import type { Checkout } from "./checkout.js";
import type { CiRun, PullRequestEvent } from "./ci-event.js";

interface NoBase {
  readonly commit: null;
  readonly why: string;
  /** True for an event that has no change. Otherwise a change was not checked, which must not look like a pass. */
  readonly isExpected?: boolean;
  /** A full clone may have had the base. */
  readonly needsHistory?: boolean;
}

/** The commit to compare with, or why there is none. */
export type Base = { readonly commit: string; readonly mergeInto?: Target } | NoBase;

function gitError({ problem }: Checkout): string {
  return problem ? ` (${problem})` : "";
}

function noMergeBase(branch: string, checkout: Checkout): Base {
  return { commit: null, why: `no merge base with ${branch} was found${gitError(checkout)}`, needsHistory: true };
}

async function baseAt(commit: string, head: string, checkout: Checkout): Promise<Base> {
  if (commit === head) return { commit: null, why: "the job checked out the base itself, not the change" };
  if (!(await checkout.obtain(commit))) {
    const why = `the base commit ${commit.slice(0, 7)} could not be fetched${gitError(checkout)}`;
    return { commit: null, why, needsHistory: true };
  }
  // The commits in between may carry Preflux-Accept trailers.
  await checkout.connect(commit, head);
  return { commit };
}

async function pullRequestBase(event: PullRequestEvent, run: CiRun, head: string, checkout: Checkout): Promise<Base> {
  const [first, second] = await checkout.parentsOf(head);
  const isTestMerge = head !== event.headCommit && (head === run.commit || second === event.headCommit);
  // The first parent is the commit that the forge merged into. The event's base and the branch's tip may both differ.
  // A merge train that squashes or rebases makes no merge commit.
  const mergedInto = second ? first : head === run.commit ? event.mergedInto : undefined;
  if (isTestMerge && mergedInto) return baseAt(mergedInto, head, checkout);

  const { targetBranch, staleBaseCommit } = event;
  const tip =
    (targetBranch && (await checkout.branchTip(targetBranch))) ||
    (staleBaseCommit && (await checkout.obtain(staleBaseCommit)) && staleBaseCommit);
  const mergeBase = tip && (await checkout.mergeBase(tip, head));
  if (head === event.headCommit && (!mergeBase || mergeBase === head)) {
    // The target is too far ahead to reach, or has merged the pull request since, or the pull request is empty.
    const named = event.mergeBase ?? mergeBase;
    if (named) return named === head ? { commit: head } : baseAt(named, head, checkout);
  }
  if (!mergeBase) return noMergeBase("the target branch", checkout);
  const base = await baseAt(mergeBase, head, checkout);
  return base.commit === null ? base : { ...base, mergeInto: { name: targetBranch ?? tip, commit: tip } };
}

/** The first push of a branch has no previous commit, so it is compared with where it left the default branch. */
async function newBranchBase(defaultBranch: string | undefined, head: string, checkout: Checkout): Promise<Base> {
  const tip = defaultBranch && (await checkout.branchTip(defaultBranch));
  const forkPoint = tip && (await checkout.mergeBase(tip, head));
  if (forkPoint && forkPoint !== head) return { commit: forkPoint, mergeInto: { name: defaultBranch, commit: tip } };
  if (defaultBranch && !forkPoint) return noMergeBase(defaultBranch, checkout);
  return { commit: null, why: "the branch or tag has no earlier commit", isExpected: true };
}

async function findRef(ref: string, head: string, checkout: Checkout): Promise<string | undefined> {
  const known = (await checkout.resolve(ref)) ?? (await checkout.resolve(`origin/${ref}`));
  if (known) return known;
  const stepsBack = /^HEAD(?:\^|~(\d*))$/.exec(ref);
  if (!stepsBack) return checkout.fetchTip(ref.replace(/^origin\//, ""));
  await checkout.deepen([head], Number(stepsBack[1] || 1));
  return checkout.resolve(ref);
}

async function givenBase(ref: string, run: CiRun, head: string, checkout: Checkout): Promise<Base> {
  const tip = await findRef(ref, head, checkout);
  if (!tip) {
    throw new PrefluxError(
      `the input base is "${ref}", which is neither in the checkout nor on its remote${gitError(checkout)}`,
      "Name a branch, a tag or a full commit hash, or leave the input out.",
    );
  }
  const commit = await checkout.mergeBase(tip, head);
  if (!commit)
    throw new PrefluxError(`no merge base with ${ref} was found${gitError(checkout)}`, `Set ${run.fullHistory}.`);
  return { commit, mergeInto: { name: ref, commit: tip } };
}

async function eventBase(run: CiRun, head: string, checkout: Checkout): Promise<Base> {
  const { event } = run;
  if (event.kind === "pull_request") return pullRequestBase(event, run, head, checkout);
  // When a branch is deleted, the default branch is checked out. Comparing the two would show a change that is not one.
  if (event.kind === "deletion") return { commit: head };
  if (event.kind === "other") return { commit: null, why: `a ${event.name} event has no base`, isExpected: true };
  const named = event.baseCommit ? await baseAt(event.baseCommit, head, checkout) : undefined;
  if (named?.commit) return named;
  // After a force push the previous commit may be gone, so the branch is treated as new.
  const branch = event.kind === "push" ? event.defaultBranch : event.targetBranch;
  const forkPoint = await newBranchBase(branch, head, checkout);
  return forkPoint.commit ? forkPoint : (named ?? forkPoint);
}

/** Picks the base for the event, or the merge base with `given`, and makes sure that the checkout has it. */
export async function findBase(run: CiRun, head: string, checkout: Checkout, given?: string): Promise<Base> {
  if (given !== undefined) return givenBase(given, run, head, checkout);
  const base = await eventBase(run, head, checkout);
  if (base.commit !== null || !base.needsHistory) return base;
  return { commit: null, why: `${base.why}, which ${run.fullHistory} may avoid` };
}
