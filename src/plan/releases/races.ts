import { waitsForRevisionOf } from "../../build/declared/depends-on.js";
import { isSuspended } from "../../build/declared/markers.js";
import type { Resource } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { describeObject } from "../../flux/kube-object.js";
import { stringAt } from "../../lib/json.js";
import { lateSuspensionOn, sourceSuspension } from "../holds.js";
import { isNewlySuspended, type LateSuspension, lateSourceSuspension } from "../late-suspensions.js";
import { evaluateChange } from "./evaluate.js";
import type { Evaluation } from "./evaluation.js";
import { isPartHeld, withPartsOfBase } from "./live-release.js";
import { partsOf, type Touch } from "./parts.js";
import type { ReleaseContext } from "./plans.js";

export type RacedEvaluation = Evaluation & {
  /** The suspension that lands together with what makes Helm run. */
  readonly lateSuspension?: LateSuspension;
};

/** A reinstall or a failure keeps its verdict, so that what it may destroy or break is still reported. */
function despite(late: LateSuspension, evaluation: Evaluation): RacedEvaluation {
  const { verdict, reason } = evaluation;
  if (!late.isRace) return { ...evaluation, lateSuspension: late };
  return {
    ...evaluation,
    verdict: verdict === "upgrade" || verdict === "install" ? "unknown" : verdict,
    code: evaluation.code ?? "race",
    reason: `${reason}; Helm runs unless the suspension of ${describeObject(late.object)} arrives first`,
    isRoutine: false,
    lateSuspension: late,
  };
}

function runsHelm({ decision, verdict }: Evaluation): boolean {
  return verdict === "install" || decision?.action === "upgrade" || decision?.action === "reinstall";
}

/** Whether an edit to `part` can wake helm-controller before `suspended` is applied. */
function canComeFirst({ pair }: ReleaseContext, part: Resource, suspended: Resource): boolean {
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
export async function evaluateBeforeSuspension(
  context: ReleaseContext,
  base: Release,
  head: Release,
  { sources }: Touch,
): Promise<RacedEvaluation | undefined> {
  const { pair, objects, workspace, baseCommit } = context;
  const holder = head.request?.holder ?? head.object;
  const object = isSuspended(head.object) ? head.object : holder;
  // A HelmChart's suspension does not hold an edit to the HelmRelease, so that is no race.
  if (!isNewlySuspended(pair, object) || (object !== head.object && objects.changes.has(head.object.key)))
    return undefined;
  const isLate = (part: Resource): boolean => isPartHeld(context, part) || !canComeFirst(context, part, object);
  const source = sources.head;
  const isChartLate =
    sourceSuspension(pair, source) !== undefined ||
    isSuspended(base.request?.holder) ||
    (source?.specHash !== sources.base?.specHash && (!source?.object || isLate(source.object)));
  const early = withPartsOfBase(base, head, isLate, isChartLate);
  const evaluation = await evaluateChange(workspace, base, early, baseCommit);
  return runsHelm(evaluation) ? despite({ object, isRace: true }, evaluation) : undefined;
}

/** The evaluation, in doubt if the change also suspends a source or Kustomization that the edit passes through. */
export function withLateSuspension(
  { pair, objects }: ReleaseContext,
  head: Release,
  { chartEdits, sources }: Touch,
  evaluation: Evaluation,
): RacedEvaluation {
  if (evaluation.isRoutine || !runsHelm(evaluation)) return evaluation;
  const routes = partsOf(head)
    .filter(({ key }) => objects.changes.has(key))
    .map(({ ownerId }) => lateSuspensionOn(pair, ownerId));
  if (chartEdits.length > 0) routes.push(lateSourceSuspension(pair, sources.head));
  const late = routes.find((each) => each !== undefined);
  return late ? despite(late, evaluation) : evaluation;
}
