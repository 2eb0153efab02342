import type { Cluster } from "../cluster/model.js";
import { groupBy } from "../core/collections.js";
import { SEVERITIES, type Sighting } from "../findings/merge.js";
import { releasesOf } from "../helm/release.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import { identityOf } from "../plan/observation.js";
import { RULES, ruleOf } from "./catalog.js";
import type { Change, ClusterView, Rule, Seen } from "./rule.js";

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

function rankOf({ severity }: Sighting): number {
  return SEVERITIES.indexOf(severity);
}

/** What is wrong on one side: the faults that planning found, and what these rules find. */
async function stateOf(
  { plans, workspace }: Change,
  side: "base" | "head",
  rules: readonly Rule[],
  everything: boolean,
): Promise<Sighting[]> {
  const views = plans.flatMap((plan) => (plan[side] ? [viewOf(plan, plan[side], everything)] : []));
  const found = await Promise.all(rules.map((rule) => rule.onState?.(views, workspace) ?? []));
  const faults = plans.flatMap(({ name, faults }) => faults[side].map((fault) => ({ ...fault, cluster: name })));
  return [...faults, ...found.flat()].map(withSeverity);
}

/** A version on the command line is a question, so it is answered whether or not the change has to do with it. */
function isAskedFor({ rule }: Sighting, { workspace: { options } }: Change): boolean {
  if (rule === "cli-skew") return (options.fluxCliVersion ?? options.fluxVersion) !== undefined;
  return rule === "kubernetes-unsupported" && (options.kubeVersion ?? options.fluxVersion) !== undefined;
}

/** Those of the head's sightings that the base lacks, or has at a lower severity. */
async function broughtBy(change: Change, atHead: readonly Sighting[]): Promise<Sighting[]> {
  const rulesSeen = RULES.filter(({ id }) => atHead.some(({ rule }) => rule === id));
  const atBase = groupBy(await stateOf(change, "base", rulesSeen, false), sightingKey);
  const wasThere = (sighting: Sighting): boolean =>
    atBase.get(sightingKey(sighting))?.some((old) => rankOf(old) <= rankOf(sighting)) ?? false;
  return atHead.filter((sighting) => !wasThere(sighting) || isAskedFor(sighting, change));
}

/** What the change brings or, if `everything` is wanted, all that is wrong at the head. */
export async function runRules(change: Change, everything: boolean): Promise<Sighting[]> {
  const configured = change.workspace.settings.config.rules ?? {};
  const active = RULES.filter(({ id }) => configured[id] !== "off");
  const atHead = await stateOf(change, "head", active, everything);
  const ofState = everything ? atHead : await broughtBy(change, atHead);
  const ofChange = await Promise.all(active.map((rule) => rule.onChange?.(change) ?? []));
  return [...ofChange.flat().map(withSeverity), ...ofState].flatMap((sighting) => {
    const severity = configured[sighting.rule] ?? sighting.severity;
    return severity === "off" ? [] : [{ ...sighting, severity }];
  });
}
