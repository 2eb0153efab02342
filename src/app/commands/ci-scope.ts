// Works out the base that the CLI should check in a CI job, as options for `check`.
import { resolve } from "node:path";
import { PrefluxError } from "../../lib/errors.js";
import { Repository } from "../../lib/git/repository.js";
import { ignoreExpectedError } from "../../lib/tools/run-tool.js";
import type { CheckOptions } from "../../load/config/options.js";
import { Checkout } from "../../load/revisions/checkout.js";
import { findBase } from "../../load/revisions/ci-base.js";
import type { CiEvent } from "../../load/revisions/ci-event.js";
import { repositoryIdentity } from "../../load/sources/git-url.js";
import type { Job } from "../forges/forge.js";
import { acceptedBeforeSquash } from "../forges/squashed.js";
import { isSynced } from "./hooks/scopes.js";

function checkoutFor({ event }: Job, { repo = ".", offline }: CheckOptions): Checkout {
  const targetRemote = event.kind === "pull_request" ? event.targetRemote : undefined;
  return new Checkout(resolve(repo), { offline, targetRemote });
}

/** A job may check out another repository as well, or make one for a test. Its variables say nothing about those. */
async function isJobOfRepository(job: Job, options: CheckOptions): Promise<boolean> {
  const { event, forge } = job;
  const checkout = checkoutFor(job, options);
  const commits = [job.commit, event.kind === "pull_request" ? event.headCommit : undefined].filter(Boolean);
  for (const commit of commits) if (commit && (await checkout.resolve(commit))) return true;
  if (commits.length === 0) return true;
  // Runners often clone from an internal address, so only the paths are compared.
  const pathOf = (url = ""): string => repositoryIdentity(url).replace(/^[^/]*/, "");
  return pathOf(await checkout.originUrl()) === pathOf(forge.repositoryUrl);
}

/** Flux has not seen the earlier pushes to a branch that it does not sync, so such a branch is checked as a whole. */
async function asFluxSeesIt(event: CiEvent, head: string, options: CheckOptions): Promise<CiEvent> {
  if (event.kind !== "push" || !event.branch || !event.defaultBranch || event.branch === event.defaultBranch)
    return event;
  const repository = await Repository.open(resolve(options.repo ?? "."), options.offline ?? false);
  const isDeployed = repository && (await isSynced(repository, options, event.branch, head));
  return isDeployed ? event : { ...event, baseCommit: undefined };
}

/**
 * The options with the base of the job's change, which is fetched if the clone lacks it. Undefined if the job does not
 * decide the base. Throws if the job has a change whose base cannot be had, since it would otherwise pass unchecked.
 */
export async function ciScope(job: Job | undefined, options: CheckOptions): Promise<CheckOptions | undefined> {
  if (!job || options.staged || options.since || !(await isJobOfRepository(job, options))) return undefined;
  const checkout = checkoutFor(job, options);
  const head = await checkout.head();
  if (!head || (options.head && (await checkout.resolve(options.head)) !== head)) return undefined;
  if (job.event.kind === "other" && !options.base) return undefined;
  options.onProgress?.("Fetching the base");
  const base = options.base
    ? // If this fails, `check` gives its usual message about --base.
      await findBase(job, head, checkout, options.base).catch(ignoreExpectedError)
    : await findBase({ ...job, event: await asFluxSeesIt(job.event, head, options) }, head, checkout);
  const namesNoBranch = job.event.kind === "push" && !job.event.defaultBranch;
  if (!base || (base.commit === null && base.isExpected && namesNoBranch)) return undefined;
  if (base.commit === null && !base.isExpected) {
    if (options.all) return { ...options, baseIsOptional: true };
    throw new PrefluxError(
      `the change cannot be checked, because ${base.why}`,
      "Let the job fetch from origin, or name the base with --base. To check the head alone, pass --all.",
    );
  }
  // A job with no change is compared with its own commit, which reports every finding.
  const baseCommit = base.commit ?? head;
  const eventTarget = "targetBranch" in job.event && !options.base ? job.event.targetBranch : undefined;
  const squashed = await acceptedBeforeSquash(job, { base: baseCommit, head }, checkout, options.onLog);
  return {
    ...options,
    accept: [...(options.accept ?? []), ...squashed],
    baseCommit,
    mergeInto: base.commit === null ? undefined : base.mergeInto,
    targetBranch: options.targetBranch ?? eventTarget,
    // A pull request that changes nothing yet is not to blame for the findings of its target.
    all: options.all ?? (job.event.kind === "pull_request" ? false : undefined),
    onShallowHistory: () => checkout.fetchChartHistory(baseCommit),
  };
}
