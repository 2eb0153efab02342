import { NoFluxObjects } from "../../../build/discovery/select.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { readRevisions } from "../../../load/revisions/revisions.js";
import type { Report } from "../../../report/report.js";
import { check } from "../check/check.js";

/** Undefined if the repository has no Flux objects yet. A change that removes the last one is still an error. */
export async function checkIfFlux(scope: CheckOptions): Promise<Report | undefined> {
  try {
    return await check(scope);
  } catch (error) {
    if (!(error instanceof NoFluxObjects) || scope.paths?.length || (await hadFlux(scope))) throw error;
    return undefined;
  }
}

async function hadFlux(scope: CheckOptions): Promise<boolean> {
  const { since, base } = await readRevisions(scope);
  const head = (since ?? base)?.commit;
  const before = { ...scope, head, staged: false, since: undefined, baseCommit: null, configFrom: undefined };
  return head !== undefined && (await checkIfFlux(before)) !== undefined;
}
