import type { Cluster } from "../cluster/model.js";
import { SEVERITIES, type Sighting } from "../findings/merge.js";
import { releasesOf } from "../helm/release.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import { identityOf } from "../plan/observation.js";
import { RULES, ruleOf } from "./catalog.js";
import type { Change, ClusterView, Seen } from "./rule.js";

function viewOf(plan: ClusterPlan, cluster: Cluster, everything: boolean): ClusterView {
  const touched = new Set(plan.releases.flatMap(({ object, isRoutine }) => (isRoutine ? [] : [object.key])));
  const releases = [...releasesOf(cluster)].flatMap(([key, release]) =>
    everything || touched.has(key) ? [release] : [],
  );
  return { cluster, examined: plan.examined, releases };
}

function withSeverity(seen: Seen): Sighting {
  return { ...seen, severity: seen.severity ?? ruleOf(seen.rule).severity };
}

/** Tells a sighting from all others, on either side and in either of two comparisons. */
export function sightingKey(seen: Seen): string {
  return `${seen.cluster}|${identityOf(seen)}`;
}

/** What the change brings or, if `everything` is wanted, all that is wrong at the head. */
export async function runRules(change: Change, everything: boolean): Promise<Sighting[]> {
  const { workspace, plans } = change;
  const { config, fluxCli } = workspace.settings;
  const active = RULES.filter(({ id }) => config.rules?.[id] !== "off");
  const stateOf = async (side: "base" | "head", rules: typeof active): Promise<Sighting[]> => {
    const views = plans.flatMap((plan) => (plan[side] ? [viewOf(plan, plan[side], everything)] : []));
    const found = await Promise.all(rules.map((rule) => rule.onState?.(views, workspace) ?? []));
    return [
      ...plans.flatMap(({ name, faults }) => faults[side].map((fault) => ({ ...fault, cluster: name }))),
      ...found.flat(),
    ].map(withSeverity);
  };
  const atHead = await stateOf("head", active);
  const atBase = everything
    ? []
    : await stateOf(
        "base",
        active.filter(({ id }) => atHead.some(({ rule }) => rule === id)),
      );
  const worstBefore = new Map(
    atBase.toSorted((a, b) => rankOf(b) - rankOf(a)).map((each) => [sightingKey(each), rankOf(each)]),
  );
  // A version on the command line is a question, so it is answered whether or not the change has to do with it.
  const isAskedFor = ({ rule }: Sighting): boolean =>
    (rule === "cli-skew" && (fluxCli?.byFlag || workspace.options.fluxVersion !== undefined)) ||
    (rule === "kubernetes-unsupported" &&
      (workspace.options.kubeVersion ?? workspace.options.fluxVersion) !== undefined);
  const brought = atHead.filter(
    (each) => rankOf(each) < (worstBefore.get(sightingKey(each)) ?? SEVERITIES.length) || isAskedFor(each),
  );
  const ofChange = await Promise.all(active.map((rule) => rule.onChange?.(change) ?? []));
  return [...ofChange.flat().map(withSeverity), ...brought].flatMap((sighting) => {
    const configured = config.rules?.[sighting.rule];
    return configured === "off" ? [] : [{ ...sighting, severity: configured ?? sighting.severity }];
  });
}

function rankOf({ severity }: Sighting): number {
  return SEVERITIES.indexOf(severity);
}
