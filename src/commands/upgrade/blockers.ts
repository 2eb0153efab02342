import { buildCluster } from "../../cluster/build-cluster.js";
import type { Cluster } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import type { Problem } from "../../plan/problem.js";
import { newProblems } from "../../plan/problem.js";
import { checkCluster } from "../../rules/engine/check-cluster.js";
import { doomedFields } from "../../upgrade/doomed-fields.js";
import { isCuredByMove } from "../../upgrade/replaced.js";
import { directionOf } from "../../upgrade/route.js";
import type { Hop } from "../../upgrade/steps.js";
import type { Version } from "../../versions/version.js";

/** These block a version even where they are errors already. */
const VERSION_RULES: readonly string[] = ["api-not-served", "field-dropped", "kubernetes-unsupported"];

export interface Judged {
  readonly hops: readonly (Hop & { readonly blockers: readonly Problem[] })[];
  /** The cluster as it would be at the end. */
  readonly target: Cluster;
  /** The cluster has errors that the move neither brings nor cures. */
  readonly hasOtherErrors: boolean;
}

function asIfOn(workspace: Workspace, { entry, side }: Cluster, version: Version): Promise<Cluster> {
  const { settings } = workspace;
  const flux = { version, givenBy: "--to", byFlag: true };
  const forCluster: typeof settings.forCluster = (name) => ({ ...settings.forCluster(name), flux });
  return buildCluster({
    workspace: { ...workspace, settings: { ...settings, forCluster } },
    entry,
    side,
    fetches: () => true,
  });
}

/** Everything that `preflux check --all` would call an error. */
async function errorsOf(workspace: Workspace, cluster: Cluster): Promise<Problem[]> {
  const pair = { base: cluster, head: cluster };
  const { problems } = await checkCluster(workspace, pair, { everything: true, baseCommit: undefined, pairs: [pair] });
  const configured = workspace.settings.config.rules ?? {};
  return problems
    .filter(({ rule, severity }) => severity === "error" && configured[rule] !== "off")
    .filter((problem) => !(cluster.flux && isCuredByMove(problem, cluster.flux)))
    .map((problem) => ({ ...problem, isNew: undefined }));
}

/** Builds the cluster as if it ran each version of the route, and keeps the errors that this brings. */
export async function judgeRoute(workspace: Workspace, cluster: Cluster, route: readonly Version[]): Promise<Judged> {
  const unrelated = (await errorsOf(workspace, cluster)).filter(({ rule }) => !VERSION_RULES.includes(rule));
  const known = [...unrelated];
  const hops: Judged["hops"][number][] = [];
  let target = cluster;
  for (const to of route) {
    const from = target.flux;
    const losesFields = doomedFields(target, to).length > 0;
    target = await asIfOn(workspace, cluster, to);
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
