// What interim builds do to releases.

import { isSuspended } from "../../build/declared/markers.js";
import { releaseOf } from "../../build/helm/release.js";
import { describeObject, isHelmRelease } from "../../flux/kube-object.js";
import type { Verdict } from "../../flux/verdict.js";
import type { InterimBuild } from "../interim-builds.js";
import { isApplied } from "../objects/interim-deletions.js";
import { planUpdate } from "./evaluate.js";
import { type PlanContext, planOf, type ReleasePlan } from "./release-plan.js";

/** What Helm does with a HelmRelease that an interim build applies in a form which neither revision has. */
export interface InterimRelease {
  readonly build: InterimBuild;
  readonly plan: ReleasePlan;
}

export async function planInterimReleases(context: PlanContext, build: InterimBuild): Promise<InterimRelease[]> {
  const { base, head } = context.pair;
  if (!base || build.isStuck) return [];
  const plans = build.built.objects.filter(isHelmRelease).map(async (object) => {
    const [before, after] = [build.old, build.now].map(({ objects }) => objects.find(({ key }) => key === object.key));
    if (!before || !after || [before.hash, after.hash].includes(object.hash)) return [];
    if (isSuspended(before) || isSuspended(object) || !isApplied(base, build)) return [];
    const [old, interim] = [releaseOf(base, before), releaseOf(head, object)];
    // Helm does not run while a valuesFrom object that the build lacks is missing.
    if (interim.values().failure) return [];
    return [{ build, plan: await planUpdate(context, old, interim) }];
  });
  return (await Promise.all(plans)).flat();
}

/** The verdicts that `reinstall` replaces. */
const MILDER: readonly Verdict[] = ["unchanged", "upgrade"];

/** Gives the verdict `reinstall` to the releases that are uninstalled on the way from the base to the head. */
export function withInterimReinstalls(
  { pair: { base, head }, objects }: PlanContext,
  plans: readonly ReleasePlan[],
  interim: readonly InterimRelease[],
): ReleasePlan[] {
  const pruned = [...objects.changes.values()].flatMap(({ before, recreatedBy: build }) =>
    build && before && isHelmRelease(before) && !isSuspended(before) ? { key: before.key, build } : [],
  );
  const renamed = interim.flatMap(({ build, plan }) =>
    plan.verdict === "reinstall" ? { key: plan.object.key, build } : [],
  );
  const byKey = new Map(plans.map((plan) => [plan.object.key, plan]));
  for (const { key, build } of [...pruned, ...renamed]) {
    const [before, after] = [base?.index.get(key), head.index.get(key)];
    if (!base || !before || !after) continue;
    const plan = byKey.get(key) ?? planOf(releaseOf(base, before), releaseOf(head, after), "unchanged");
    const reason = `it is uninstalled if ${describeObject(build.now)} builds this commit before its new spec arrives`;
    if (MILDER.includes(plan.verdict))
      byKey.set(key, { ...plan, verdict: "reinstall", reason, isRoutine: false, isOnlyProse: false });
  }
  return [...byKey.values()];
}
