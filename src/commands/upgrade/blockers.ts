import { buildCluster } from "../../cluster/build-cluster.js";
import type { Cluster } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import type { RuleId } from "../../core/rule-ids.js";
import type { Sighting } from "../../findings/merge.js";
import { findFaults } from "../../plan/faults/find.js";
import { identityOf, type Observation } from "../../plan/observation.js";
import { inspectFresh } from "../../plan/releases/inspect.js";
import { ruleOf } from "../../rules/catalog.js";
import { doomedFields } from "../../upgrade/doomed-fields.js";
import { ownReleases } from "../../upgrade/exposure.js";
import { isCuredByMove } from "../../upgrade/replaced.js";
import { directionOf } from "../../upgrade/route.js";
import type { Hop } from "../../upgrade/steps.js";
import type { Version } from "../../versions/version.js";

/** These block a version even where they are errors already. */
const VERSION_RULES: readonly RuleId[] = ["api-not-served", "field-dropped", "kubernetes-unsupported"];

export interface Judged {
  readonly hops: readonly (Hop & { readonly blockers: readonly Sighting[] })[];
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

/** Everything that `preflux check --all` would call an error, among the faults that can hang on a version. */
async function errorsOf(workspace: Workspace, cluster: Cluster): Promise<Sighting[]> {
  const { settings } = workspace;
  const { head, examined } = await findFaults({ base: cluster, head: cluster }, settings, true);
  const inspections = await Promise.all(ownReleases(cluster).map((release) => inspectFresh(workspace, release)));
  const found: Observation[] = [
    ...head.filter((fault) => !(cluster.flux && isCuredByMove(fault, cluster.flux))),
    ...inspections.flatMap(({ faults }) => faults),
    ...((await ruleOf("kubernetes-unsupported").onState?.([{ cluster, examined, releases: [] }], workspace)) ?? []),
  ];
  const isError = ({ rule, severity }: Observation): boolean =>
    settings.config.rules?.[rule] !== "off" && (severity ?? ruleOf(rule).severity) === "error";
  return found.filter(isError).map((each) => ({ ...each, cluster: cluster.entry.name, severity: "error" }));
}

/** Builds the cluster as if it ran each version of the route, and keeps the errors that this brings. */
export async function judgeRoute(workspace: Workspace, cluster: Cluster, route: readonly Version[]): Promise<Judged> {
  const unrelated = (await errorsOf(workspace, cluster)).filter(({ rule }) => !VERSION_RULES.includes(rule));
  const known = new Set(unrelated.map(identityOf));
  const hops: Judged["hops"][number][] = [];
  let target = cluster;
  for (const to of route) {
    const from = target.flux;
    const losesFields = doomedFields(target, to).length > 0;
    target = await asIfOn(workspace, cluster, to);
    const blockers = (await errorsOf(workspace, target)).filter((each) => !known.has(identityOf(each)));
    for (const blocker of blockers) known.add(identityOf(blocker));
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
