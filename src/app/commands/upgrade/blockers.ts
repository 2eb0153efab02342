import { declare } from "../../../build/declared/declare.js";
import type { Declared } from "../../../build/declared/model.js";
import type { Workspace } from "../../../build/workspace.js";
import type { Version } from "../../../lib/version.js";
import type { Problem } from "../../../plan/problem.js";
import { newProblems } from "../../../plan/problem.js";
import { doomedFields } from "../../../plan/upgrade/doomed-fields.js";
import { isCuredByMove } from "../../../plan/upgrade/replaced.js";
import { directionOf } from "../../../plan/upgrade/route.js";
import type { Hop } from "../../../plan/upgrade/steps.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";

/** These block a version even where they are errors already. */
const VERSION_RULES: readonly string[] = ["api-not-served", "field-dropped", "kubernetes-unsupported"];

export interface Judged {
  readonly hops: readonly (Hop & { readonly blockers: readonly Problem[] })[];
  /** The cluster as it would be at the end. */
  readonly target: Declared;
  /** The cluster has errors that the move neither brings nor cures. */
  readonly hasOtherErrors: boolean;
}

/** Everything that `preflux check --all` would call an error. */
async function errorsOf(workspace: Workspace, declared: Declared): Promise<Problem[]> {
  const pair = { base: declared, head: declared };
  const { problems } = await checkCluster(workspace, pair, { everything: true, baseCommit: undefined, pairs: [pair] });
  const configured = workspace.settings.config.rules ?? {};
  return problems
    .filter(({ rule, severity }) => severity === "error" && configured[rule] !== "off")
    .filter((problem) => !(declared.flux && isCuredByMove(problem, declared.flux)));
}

/** Builds the cluster as if it ran each version of the route, and keeps the errors that this brings. */
export async function judgeRoute(workspace: Workspace, declared: Declared, route: readonly Version[]): Promise<Judged> {
  const unrelated = (await errorsOf(workspace, declared)).filter(({ rule }) => !VERSION_RULES.includes(rule));
  const known = [...unrelated];
  const hops: Judged["hops"][number][] = [];
  let target = declared;
  for (const to of route) {
    const from = target.flux;
    const losesFields = doomedFields(target, to).length > 0;
    const flux = { version: to, givenBy: "--to", byFlag: true };
    target = await declare({ ...declared.request, settings: { ...declared.settings, flux } });
    const blockers = newProblems(known, await errorsOf(workspace, target));
    known.push(...blockers);
    // On the way back, `fix` finds nothing wrong with the Flux that runs now.
    const isBack = directionOf(from, to) === "downgrade";
    hops.push({
      from,
      to,
      losesFields,
      blockers: isBack ? blockers.map((each) => ({ ...each, repair: undefined })) : blockers,
    });
  }
  return { hops, target, hasOtherErrors: unrelated.length > 0 };
}
