import { accountOf } from "../../build/declared/account.js";
import { isSuspended } from "../../build/declared/markers.js";
import type { Declared, Resource, ResourceId } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { builtReleasesOf, type Release } from "../../build/helm/release.js";
import { describeObject, isHelmRelease } from "../../flux/kube-object.js";
import type { BlockedBy } from "../blocked-by.js";
import { sourceSuspension, suspensionOf } from "../blocked-by.js";
import type { Problem } from "../problem.js";
import { messageOf } from "../problem.js";
import { demandReleasesUsing } from "../reach.js";
import type { Touch } from "../touched.js";
import { touchOn } from "../touched.js";
import { ownFailure, pinnedEdit, stoppedOwner, suspensionOnTheWay } from "./blocked-edits.js";
import type { FileEdit } from "./chart-edits.js";
import { EVERY_COMMIT } from "./decide.js";
import { planInstall, planResume, planUninstall, planUpdate } from "./evaluate.js";
import { isChartBlocked, isPartBlocked, withOrphans, withPartsOfBase } from "./live-release.js";
import { planBeforeSuspension, withLateSuspension } from "./races.js";
import type { PlanContext, ReleasePlan } from "./release-plan.js";
import { planOf, unlessUnknown } from "./release-plan.js";

/** Stating a cluster's Flux version for the first time is no upgrade, so the base is read with that version too. */
function releasesAtBase(base: Declared, { flux, api, behaviours }: Declared): ReadonlyMap<string, Release> {
  if (base.flux !== null || flux === null) return builtReleasesOf(base);
  const reread = builtReleasesOf({ ...base, api, behaviours });
  return new Map([...reread].map(([key, release]) => [key, { ...release, declared: base }]));
}

export async function planReleases(context: PlanContext): Promise<ReleasePlan[]> {
  const { pair, objects } = context;
  if (pair.base === pair.head) return [];
  // A pinned edit, or an object that goes with its Namespace, is in no owner that the change touches.
  const edits = [...objects.changes.values(), ...objects.blocked.values()];
  demandReleasesUsing(
    pair.head,
    edits.flatMap(({ before, after }) => after ?? before ?? []),
  );
  const [before, after] = [pair.base && releasesAtBase(pair.base, pair.head), builtReleasesOf(pair.head)];
  // A release that is added behind a pinned source is in neither build.
  const waiting = [...objects.blocked.values()]
    .flatMap((edit) => edit.after ?? edit.before ?? [])
    .filter(isHelmRelease);
  const all = [...waiting, ...[...(before?.values() ?? []), ...after.values()].map(({ object }) => object)];
  const plans = [...new Map(all.map((object) => [object.key, object]))].map(async ([key, object]) => {
    const [base, head] = [before?.get(key), after.get(key)];
    const stays = head && objects.changes.get(key)?.change !== "delete";
    const plan = await (stays
      ? planPresent(context, base, withOrphans(context, base, head))
      : planAbsent(context, object, base));
    return plan ? [{ ...plan, object, base, head }] : [];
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

function verdictWhen({ code, reason }: BlockedBy): Pick<ReleasePlan, "verdict" | "code" | "reason"> {
  return { verdict: code ? "unknown" : "held", code, reason };
}

async function planAbsent(
  { workspace, objects }: PlanContext,
  object: Resource,
  base: Release | undefined,
): Promise<ReleasePlan | undefined> {
  const [blocked, change] = [objects.blocked.get(object.key), objects.changes.get(object.key)];
  const release = { object, base, head: undefined };
  if (blocked || !base) return blocked && { ...release, ...verdictWhen(blocked.blockedBy) };
  const orphan = (reason: string): ReleasePlan => ({ ...release, verdict: "orphan", reason });
  if (change?.change === "orphan")
    return orphan(`the HelmRelease leaves Git but keeps running, because ${change.staysBecause}`);
  if (isSuspended(base.object))
    return orphan("the HelmRelease is deleted while suspended, so its release keeps running");
  const isDeleted = (ref: ResourceId): boolean => objects.changes.get(objectKey(ref))?.change === "delete";
  const account = accountOf(base.declared, base.object);
  // Deleting the release's namespace removes what it deployed anyway.
  const home = { target: base.destination, kind: "Namespace", namespace: null, name: base.identity.namespace };
  if (account && isDeleted(account) && !isDeleted(home))
    return orphan(`the HelmRelease is deleted together with ${describeObject(account)}, so Flux cannot uninstall it`);
  return planUninstall(workspace, base);
}

/** What helm-controller would do if the change reached it. Undefined if the change does not touch the release. */
async function planUnblocked(
  context: PlanContext,
  base: Release | undefined,
  head: Release,
  touch: Touch,
): Promise<ReleasePlan | undefined> {
  if (!base) return planInstall(context.workspace, head);
  if (isSuspended(base.object) && !isSuspended(head.object)) return planResume(context, base, head);
  if (touch.isEdited) return { ...(await planUpdate(context, base, head)), isOnlyProse: touch.isOnlyProse };
  return touch.seesNewRevision ? { ...planOf(base, head, "upgrade", EVERY_COMMIT), isRoutine: true } : undefined;
}

function matters(plan: ReleasePlan | undefined): plan is ReleasePlan {
  return plan !== undefined && plan.verdict !== "unchanged" && !plan.isRoutine;
}

/** Plans the release as if nothing were in the way, and then applies whatever keeps the change from helm-controller. */
async function planPresent(
  context: PlanContext,
  base: Release | undefined,
  head: Release,
): Promise<ReleasePlan | undefined> {
  const { pair, objects, blockers } = context;
  const unchanged = planOf(base, head, "unchanged");
  const { blockedBy } = objects.blocked.get(head.object.key) ?? {};
  if (blockedBy?.kind === "unknown") return unlessUnknown(unchanged, blockedBy);
  const touch = await touchOn(base, head);
  const plan = await planUnblocked(context, base, head, touch);
  const { charts, ignoredEdit, notDeployed } = plan ?? unchanged;

  // Flux never gets as far as the chart, so the chart's own problems are not reported as well.
  const failure = blockers.ofCluster ? undefined : ownFailure(context, head);
  if (failure) return { ...planOf(base, head, "fail", failure), charts, ignoredEdit, notDeployed };
  const stopped = stoppedOwner(context, head, matters(plan));
  if (stopped) return unlessUnknown({ ...(plan ?? unchanged), deploys: undefined, isRoutine: false }, stopped);

  const raced = base && !blockers.ofCluster && (await planBeforeSuspension(context, base, head, touch));
  if (raced) return raced;
  const ownWait = blockers.ofCluster ?? suspensionOf(pair, head.object);
  const wait = ownWait ?? suspensionOnTheWay(context, head, touch);
  if (wait && matters(plan)) {
    const partial = base && !ownWait && (await partThatShips(context, base, head, touch));
    return partial ? { ...partial, blockedBy: wait } : held(plan, wait, touch.chartEdits);
  }
  const missesCommit = sourceSuspension(pair, touch.sources.head) ?? blockers.failingOwner(head.object.ownerId);
  if (ownWait || (plan?.isRoutine && missesCommit)) return plan && { ...unchanged, charts };

  const pinned = pinnedEdit(context, head, touch);
  if (!pinned.blockedBy) return plan && withLateSuspension(context, head, touch, plan);
  return { ...(matters(plan) ? plan : planOf(base, head, "held", pinned.blockedBy.reason)), ...pinned };
}

function held(plan: ReleasePlan, blockedBy: BlockedBy, blockedFiles: readonly FileEdit[]): ReleasePlan {
  const { object, base, head, charts, deploys, notDeployed, ships, replaces, ignoredEdit } = plan;
  const waiting = { object, base, head, ...verdictWhen(blockedBy), blockedBy, blockedFiles, charts, ships, replaces };
  // Resuming does not ship an unbumped edit either.
  if (ignoredEdit && blockedBy.kind === "suspended") return { ...waiting, ignoredEdit, notDeployed };
  return { ...waiting, notDeployed: deploys ?? notDeployed };
}

/** A suspended Kustomization does not block a new chart, and a suspended source does not block new values. */
async function partThatShips(
  context: PlanContext,
  base: Release,
  head: Release,
  touch: Touch,
): Promise<ReleasePlan | undefined> {
  const isChartOld = isChartBlocked(context, head, touch);
  const delivered = withPartsOfBase(base, head, (part) => isPartBlocked(context, part), isChartOld);
  const plan = await planUpdate(context, base, delivered);
  if (plan.verdict !== "upgrade" || plan.isRoutine) return undefined;
  return { ...plan, blockedFiles: isChartOld ? touch.chartEdits : [] };
}

/** The plan for a release whose chart, values or output `problem` shows to fail. */
export function failedRelease(plan: ReleasePlan, problem: Problem): ReleasePlan {
  const waits = plan.verdict === "held" || plan.verdict === "unknown";
  return waits ? plan : { ...plan, verdict: "fail", reason: messageOf(problem), isRoutine: false };
}
