import { unique } from "../../lib/collections.js";
import { Repository } from "../../lib/git/repository.js";
import type { Checkout } from "../../load/revisions/checkout.js";
import { acceptedBetween } from "../../report/findings/suppressions.js";
import type { Job } from "./forge.js";

/** Each pull request costs a few fetches. */
const MOST_PULL_REQUESTS = 20;

/** The refs or commits of the pull requests that the job's commit may have squashed. */
async function originalsIn({ event, forge }: Job, base: string, head: string, checkout: Checkout): Promise<string[]> {
  if (event.kind === "pull_request") {
    const { mergedInto, headCommit } = event;
    return mergedInto && headCommit && !(await checkout.parentsOf(head)).includes(headCommit) ? [headCommit] : [];
  }
  if (event.kind !== "merge_group" && event.kind !== "push") return [];
  const queued = event.kind === "merge_group" && event.number ? [event.number] : [];
  const merged = (await checkout.messages(base, head)).flatMap(
    (message) => forge.mergedNumber.exec(message)?.[1] ?? [],
  );
  const numbers = unique([...queued, ...merged]).slice(0, MOST_PULL_REQUESTS);
  return numbers.map((number) => `${forge.pullRequestRefs}/${number}/head`);
}

/** The `Preflux-Accept` trailers in the original commits of the merged pull requests, which a squash may have dropped. */
export async function acceptedBeforeSquash(
  job: Job,
  { base, head }: { base: string; head: string },
  checkout: Checkout,
  log?: (line: string) => void,
): Promise<string[]> {
  const accepted: string[] = [];
  for (const original of await originalsIn(job, base, head, checkout)) {
    const tip = await checkout.fetchTip(original);
    // Unless the histories meet, older commits of the target branch would count as the pull request's own.
    const repository = tip && (await checkout.connect(base, tip)) && (await Repository.open(checkout.directory, true));
    if (repository) accepted.push(...(await acceptedBetween(repository, base, tip)));
    else log?.(`${original} could not be fetched, so the trailers of its commits do not count`);
  }
  return accepted;
}
