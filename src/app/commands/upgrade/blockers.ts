import { declare } from "../../../build/declared/declare.js";
import type { Declared } from "../../../build/declared/model.js";
import type { Workspace } from "../../../build/workspace.js";
import type { Version } from "../../../lib/version.js";
import { newProblems, type Problem } from "../../../plan/problem.js";
import { directionOf, fieldsLostIn, isFixedByVersion } from "../../../plan/upgrade/route.js";
import type { Hop } from "../../../plan/upgrade/steps.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";

/** These rules block an upgrade even if they already fail on the current version. */
const VERSION_RULES: readonly string[] = ["api-not-served", "field-dropped", "kubernetes-unsupported"];

interface CheckedRoute {
  readonly hops: readonly (Hop & { readonly blockers: readonly Problem[] })[];
  /** The cluster as it would be at the end. */
  readonly target: Declared;
  /** The cluster has errors that the upgrade neither causes nor fixes. */
  readonly hasOtherErrors: boolean;
}

/** Everything that `preflux check --all` would call an error. */
async function errorsOf(workspace: Workspace, declared: Declared): Promise<Problem[]> {
  const pair = { base: declared, head: declared };
  const { problems } = await checkCluster(workspace, pair, { everything: true, baseCommit: undefined, pairs: [pair] });
  return problems
    .filter(
      ({ rule, severity, cluster }) => severity === "error" && workspace.settings.severityOf(rule, cluster) !== "off",
    )
    .filter((problem) => !(declared.flux && isFixedByVersion(problem, declared.flux)));
}

/** Builds the cluster as if it ran each version of the route, and keeps the errors that this brings. */
export async function checkRoute(
  workspace: Workspace,
  declared: Declared,
  route: readonly Version[],
): Promise<CheckedRoute> {
  const unrelated = (await errorsOf(workspace, declared)).filter(({ rule }) => !VERSION_RULES.includes(rule));
  const known = [...unrelated];
  const hops: CheckedRoute["hops"][number][] = [];
  let target = declared;
  for (const to of route) {
    const from = target.flux;
    const losesFields = fieldsLostIn(target, to).length > 0;
    const flux = { version: to, givenBy: "--to", byFlag: true };
    target = await declare({ ...declared.request, settings: { ...declared.settings, flux } });
    const blockers = newProblems(known, await errorsOf(workspace, target));
    known.push(...blockers);
    // In a downgrade, `fix` offers no repair, because the manifests are valid on the current version.
    const isBack = directionOf(from, to) === "downgrade";
    const shown = isBack ? blockers.map((each) => ({ ...each, repair: undefined })) : blockers;
    hops.push({ from, to, losesFields, blockers: shown });
  }
  return { hops, target, hasOtherErrors: unrelated.length > 0 };
}
