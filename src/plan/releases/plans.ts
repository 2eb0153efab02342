import { isSuspended } from "../../build/declared/markers.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { type Release, releasesOf } from "../../build/helm/release.js";
import type { Workspace } from "../../build/workspace.js";
import { describeObject, isHelmRelease } from "../../flux/kube-object.js";
import { unknown } from "../../lib/unknown.js";
import { sourceSuspension, suspensionOf } from "../holds.js";
import type { Withheld } from "../objects/changes.js";
import type { Problem } from "../problem.js";
import { messageOf } from "../problem.js";
import { EVERY_COMMIT } from "./decide.js";
import { evaluateChange, evaluateInstall, evaluateResume, evaluateUninstall } from "./evaluate.js";
import type { Evaluation, Outcome } from "./evaluation.js";
import { isChartHeld, withOrphans, withoutHeldParts } from "./live-release.js";
import { blockage, type Held, ownFailure, pinnedEdit, type Surroundings, suspensionOnTheWay } from "./obstacles.js";
import { type Touch, touchOn } from "./parts.js";
import { evaluateBeforeSuspension, type RacedEvaluation, withLateSuspension } from "./races.js";

type Judgement = RacedEvaluation & { readonly held?: Held };

/** What a change does to one release that it touches. */
export interface ReleasePlan extends Judgement {
  readonly object: Resource;
  readonly base: Release | undefined;
  readonly head: Release | undefined;
}

export interface ReleaseContext extends Surroundings {
  readonly workspace: Workspace;
  readonly baseCommit: string | undefined;
}

/** To name a cluster's Flux version for the first time does not move it: that version read the base's releases too. */
function releasesAtBase(base: Declared, { flux, api, behaviours }: Declared): ReadonlyMap<string, Release> {
  if (base.flux !== null || flux === null) return releasesOf(base);
  const reread = releasesOf({ ...base, api, behaviours });
  return new Map([...reread].map(([key, release]) => [key, { ...release, declared: base }]));
}

export async function planReleases(context: ReleaseContext): Promise<ReleasePlan[]> {
  const { pair, objects } = context;
  if (pair.base === pair.head) return [];
  const [before, after] = [pair.base && releasesAtBase(pair.base, pair.head), releasesOf(pair.head)];
  // A release that is added behind a pinned source is on neither side.
  const waiting = [...objects.withheld.values()]
    .flatMap((edit) => edit.after ?? edit.before ?? [])
    .filter(isHelmRelease);
  const all = [...waiting, ...[...(before?.values() ?? []), ...after.values()].map(({ object }) => object)];
  const plans = [...new Map(all.map((object) => [object.key, object]))].map(async ([key, object]) => {
    const [base, head] = [before?.get(key), after.get(key)];
    const stays = head && objects.changes.get(key)?.change !== "delete";
    const judgement = await (stays
      ? judgePresent(context, base, withOrphans(context, base, head))
      : judgeAbsent(context, key, base));
    return judgement ? [{ ...judgement, object, base, head }] : [];
  });
  return withLostNamespaces((await Promise.all(plans)).flat());
}

/** A release whose manifest loses its namespace is still that one release, which now fails. */
function withLostNamespaces(plans: readonly ReleasePlan[]): ReleasePlan[] {
  const failing = plans.filter(({ object, base, verdict }) => !object.namespace && !base && verdict === "fail");
  const formerOf = ({ object }: ReleasePlan): ReleasePlan | undefined =>
    plans.find((old) => !old.head && old.object.name === object.name && old.object.ownerId === object.ownerId);
  const formers = new Map(failing.map((plan) => [plan, formerOf(plan)]));
  const replaced = new Set(formers.values());
  return plans.flatMap((plan) =>
    replaced.has(plan) ? [] : { ...plan, object: formers.get(plan)?.object ?? plan.object },
  );
}

function outcomeOfWithheld({ why }: Withheld): Outcome {
  if ("hold" in why) return { verdict: "held", reason: why.hold.reason };
  return {
    verdict: "unknown",
    ...("failing" in why ? unknown("build-failed", `${describeObject(why.failing)} fails`) : why.unknown),
  };
}

async function judgeAbsent(
  { workspace, objects }: ReleaseContext,
  key: string,
  base: Release | undefined,
): Promise<Judgement | undefined> {
  const [withheld, change] = [objects.withheld.get(key), objects.changes.get(key)];
  if (withheld || !base) return withheld && outcomeOfWithheld(withheld);
  if (change?.change === "orphan") {
    return {
      verdict: "orphan",
      reason: `the HelmRelease leaves Git but keeps running, because ${change.staysBecause}`,
    };
  }
  if (isSuspended(base.object)) {
    return { verdict: "orphan", reason: "the HelmRelease is deleted while suspended, so its release keeps running" };
  }
  return evaluateUninstall(workspace, base);
}

/** What helm-controller would do if the change reached it; undefined if the change has nothing to do with it. */
async function evaluate(
  { workspace, baseCommit }: ReleaseContext,
  base: Release | undefined,
  head: Release,
  touch: Touch,
): Promise<Evaluation | undefined> {
  if (!base) return evaluateInstall(workspace, head);
  if (isSuspended(base.object) && !isSuspended(head.object)) return evaluateResume(workspace, base, head, baseCommit);
  if (!touch.isEdited)
    return touch.seesNewRevision ? { verdict: "upgrade", reason: EVERY_COMMIT, isRoutine: true } : undefined;
  return { ...(await evaluateChange(workspace, base, head, baseCommit)), isOnlyProse: touch.isOnlyProse };
}

function matters(evaluation: Evaluation | undefined): evaluation is Evaluation {
  return evaluation !== undefined && evaluation.verdict !== "unchanged" && !evaluation.isRoutine;
}

/** The evaluation, overruled by whatever keeps the change from reaching helm-controller. */
async function judgePresent(
  context: ReleaseContext,
  base: Release | undefined,
  head: Release,
): Promise<Judgement | undefined> {
  const { pair, objects, clusterHold } = context;
  const withheld = objects.withheld.get(head.object.key);
  if (withheld && "unknown" in withheld.why) return outcomeOfWithheld(withheld);
  const touch = await touchOn(base, head);
  const evaluation = await evaluate(context, base, head, touch);
  const { charts, ignoredEdit, notDeployed }: Partial<Evaluation> = evaluation ?? {};

  // Flux never gets as far as the chart, so what is wrong there is not reported on top.
  const failure = clusterHold ? undefined : ownFailure(context, head);
  if (failure) return { verdict: "fail", reason: failure, charts, ignoredEdit, notDeployed };
  const blocked = blockage(context, head, matters(evaluation));
  if (blocked) return { ...evaluation, verdict: "unknown", ...blocked, deploys: undefined, isRoutine: false };

  const raced = base && !clusterHold && (await evaluateBeforeSuspension(context, base, head, touch));
  if (raced) return raced;
  const ownHold = clusterHold ?? suspensionOf(pair, head.object);
  const hold = ownHold ?? suspensionOnTheWay(context, head, touch);
  if (hold && matters(evaluation)) {
    const shipsAnyway = ownHold ? undefined : await partThatShips(context, base, head, touch);
    return shipsAnyway
      ? { ...shipsAnyway, held: { hold, files: isChartHeld(context, head, touch) ? touch.chartEdits : [] } }
      : heldBack(evaluation, { hold, files: touch.chartEdits });
  }
  const missesCommit = sourceSuspension(pair, touch.sources.head) ?? context.gates.failureOn(head.object.ownerId);
  if (ownHold || (evaluation?.isRoutine && missesCommit))
    return evaluation && { verdict: "unchanged", reason: "", charts };

  const pinned = pinnedEdit(context, head, touch);
  if (!pinned) return evaluation && withLateSuspension(context, head, touch, evaluation);
  return matters(evaluation)
    ? { ...evaluation, held: pinned }
    : { verdict: "held", reason: pinned.hold.reason, held: pinned };
}

function heldBack({ charts, deploys, notDeployed, ships, replaces, ignoredEdit }: Evaluation, held: Held): Judgement {
  const waiting = { verdict: "held", reason: held.hold.reason, held, charts, ships, replaces } as const;
  // Resuming does not ship an unbumped edit either.
  if (ignoredEdit && held.hold.kind === "suspended") return { ...waiting, ignoredEdit, notDeployed };
  return { ...waiting, notDeployed: deploys ?? notDeployed };
}

/** What waits holds only its own part of an edit: a suspended Kustomization holds no chart, and a source no values. */
async function partThatShips(
  context: ReleaseContext,
  base: Release | undefined,
  head: Release,
  touch: Touch,
): Promise<Evaluation | undefined> {
  if (!base) return undefined;
  const seen = withoutHeldParts(context, base, head, touch);
  const evaluation = await evaluateChange(context.workspace, base, seen, context.baseCommit);
  return evaluation.verdict === "upgrade" && !evaluation.isRoutine ? evaluation : undefined;
}

/** The plan for a release whose chart, values or output `problem` shows to fail. */
export function failedRelease(plan: ReleasePlan, problem: Problem): ReleasePlan {
  const waits = plan.verdict === "held" || plan.verdict === "unknown";
  return waits ? plan : { ...plan, verdict: "fail", reason: messageOf(problem), isRoutine: false };
}
