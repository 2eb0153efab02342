import { unique } from "../../lib/collections.js";
import { Repository } from "../../lib/git/repository.js";
import type { Checkout } from "../../load/revisions/checkout.js";
import type { CiEvent } from "../../load/revisions/ci-event.js";
import { acceptedBetween } from "../../report/findings/suppressions.js";
import { logLine } from "./log.js";

/** Each pull request costs a few fetches. */
const MOST_PULL_REQUESTS = 20;

/** The pull requests that a merge group or a push lands. GitHub ends the subject of a squash commit with `(#N)`. */
async function pullRequestsIn(event: CiEvent, base: string, head: string, checkout: Checkout): Promise<string[]> {
  if (event.kind !== "merge_group" && event.kind !== "push") return [];
  const queued = event.kind === "merge_group" && event.number ? [event.number] : [];
  const squashed = (await checkout.subjects(base, head)).flatMap((subject) => /\(#(\d+)\)$/.exec(subject)?.[1] ?? []);
  return unique([...queued, ...squashed]).slice(0, MOST_PULL_REQUESTS);
}

/** The `Preflux-Accept` trailers in the original commits of the merged pull requests, which a squash may have dropped. */
export async function acceptedBeforeSquash(
  event: CiEvent,
  base: string,
  head: string,
  checkout: Checkout,
): Promise<string[]> {
  const accepted: string[] = [];
  for (const number of await pullRequestsIn(event, base, head, checkout)) {
    const tip = await checkout.fetchTip(`refs/pull/${number}/head`);
    // Unless the histories meet, older commits of the target branch would count as the pull request's own.
    const repository = tip && (await checkout.connect(base, tip)) && (await Repository.open(checkout.directory, true));
    if (repository) accepted.push(...(await acceptedBetween(repository, base, tip)));
    else logLine(`the commits of pull request #${number} could not be fetched, so their trailers do not count`);
  }
  return accepted;
}
