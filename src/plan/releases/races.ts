import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { isSuspended } from "../../build/declared/markers.js";
import type { Resource } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { partsOf } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { stringAt } from "../../lib/json.js";
import { lateSuspensionOn, sourceSuspension } from "../blocked-by.js";
import { isNewlySuspended, type LateSuspension, lateSourceSuspension } from "../late-suspensions.js";
import type { Touch } from "../touched.js";
import { planUpdate } from "./evaluate.js";
import { isPartBlocked, withPartsOfBase } from "./live-release.js";
import type { PlanContext, ReleasePlan } from "./release-plan.js";

/** A reinstall or a failure keeps its verdict, so that what it may destroy or break is still reported. */
function despite(late: LateSuspension, plan: ReleasePlan): ReleasePlan {
  const { verdict, reason } = plan;
  if (!late.isRace) return { ...plan, lateSuspension: late };
  return {
    ...plan,
    verdict: verdict === "upgrade" || verdict === "install" ? "unknown" : verdict,
    code: plan.code ?? "race",
    reason: `${reason}; Helm runs unless the suspension of ${describeObject(late.object)} arrives first`,
    isRoutine: false,
    lateSuspension: late,
  };
}

function runsHelm({ helmAction, verdict }: ReleasePlan): boolean {
  return verdict === "install" || helmAction?.type === "upgrade" || helmAction?.type === "reinstall";
}

/** Whether an edit to `part` can wake helm-controller before `suspended` is applied. */
function canComeFirst({ pair }: PlanContext, part: Resource, suspended: Resource): boolean {
  const [own, other] = [part, suspended].map(({ ownerId }) => pair.head.owners.get(ownerId));
  if (!own || !other || own === other || waitsForRevisionOf(own, other)) return false;
  if (part.kind !== "ConfigMap" && part.kind !== "Secret") return true;
  const label = stringAt(part.body, "metadata", "labels", "reconcile.fluxcd.io/watch");
  return label === "Enabled" && pair.head.behaviours.watchesLabelledValues;
}

/**
 * A new chart goes from source-controller straight to helm-controller, while the suspension of its HelmRelease or
 * HelmChart waits for a Kustomization. Undefined unless Helm would run on what can arrive first.
 */
export async function planBeforeSuspension(
  context: PlanContext,
  base: Release,
  head: Release,
  { sources }: Touch,
): Promise<ReleasePlan | undefined> {
  const { pair, objects } = context;
  const holder = head.request?.holder ?? head.object;
  const object = isSuspended(head.object) ? head.object : holder;
  // A HelmChart's suspension does not block an edit to the HelmRelease, so that is no race.
  if (!isNewlySuspended(pair, object) || (object !== head.object && objects.changes.has(head.object.key)))
    return undefined;
  const isLate = (part: Resource): boolean => isPartBlocked(context, part) || !canComeFirst(context, part, object);
  const source = sources.head;
  const isChartLate =
    sourceSuspension(pair, source) !== undefined ||
    isSuspended(base.request?.holder) ||
    (source?.specHash !== sources.base?.specHash && (!source?.object || isLate(source.object)));
  const early = withPartsOfBase(base, head, isLate, isChartLate);
  const plan = await planUpdate(context, base, early);
  return runsHelm(plan) ? despite({ object, isRace: true }, plan) : undefined;
}

/** Notes a race if the change also suspends a source or Kustomization that the edit passes through. */
export function withLateSuspension(
  { pair, objects }: PlanContext,
  head: Release,
  { chartEdits, sources }: Touch,
  plan: ReleasePlan,
): ReleasePlan {
  if (plan.isRoutine || !runsHelm(plan)) return plan;
  const routes = partsOf(head)
    .filter(({ key }) => objects.changes.has(key))
    .map(({ ownerId }) => lateSuspensionOn(pair, ownerId));
  if (chartEdits.length > 0) routes.push(lateSourceSuspension(pair, sources.head));
  const late = routes.find((each) => each !== undefined);
  return late ? despite(late, plan) : plan;
}
