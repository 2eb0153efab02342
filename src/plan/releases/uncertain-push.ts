import type { StoredChart } from "../../build/helm/resolving/stored-chart.js";
import { unknown } from "../../lib/unknown.js";
import type { Evaluation } from "./evaluation.js";

/** Evaluates a release for both charts that Flux may have stored, and says so if the results differ. */
export async function forEitherPush<Result extends Evaluation>(
  stored: StoredChart,
  evaluate: (stored: StoredChart) => Promise<Result>,
): Promise<Result> {
  const { ifPushedTogether: other, edits } = stored;
  const apart = await evaluate(stored);
  if (!other || other.edits.length >= edits.length) return apart;
  const together = await evaluate(other);
  const isSameVerdict = apart.verdict === together.verdict;
  // The later chart names only the commits that surely did not deploy.
  if (isSameVerdict && Boolean(apart.ignoredEdit) === Boolean(together.ignoredEdit)) return together;
  const doubtful = edits[other.edits.length]?.commit.slice(0, 7);
  const doubt = unknown(
    "history",
    `Flux has the chart edit of ${doubtful} only if it was pushed together with the commit that last rebuilt the chart, which Git does not show; a new chart version settles that`,
  );
  return {
    ...apart,
    ...(!isSameVerdict && { verdict: "unknown", ...doubt, ships: undefined }),
    ignoredEdit: undefined,
    notDeployed: undefined,
    skips: [doubt, ...(apart.skips ?? [])],
  };
}
