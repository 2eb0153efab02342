import type { ClusterPair } from "../cluster/fleet.js";
import { type AppliedObject, type Applier, isBuilt, originFileOf, type Source } from "../cluster/model.js";
import type { Workspace } from "../cluster/workspace.js";
import { describeObject } from "../core/kube-object.js";
import { changedPaths, type TreeFile } from "../git/tree.js";
import { chartInputs } from "../helm/package-chart.js";
import { isChartInSource, type Release, releaseOf, releasesOf } from "../helm/release.js";
import { chartSourceOf } from "../helm/resolve-chart.js";
import type { Artifact } from "../sources/artifact.js";
import { type Evaluation, evaluateChange, evaluateInstall, evaluateUninstall } from "./evaluate-release.js";
import { type Hold, isSuspended, pinOf, sourceSuspension, suspensionOf } from "./holds.js";
import { isNeverUpdated } from "./markers.js";
import type { Gates, ObjectPlan, Withheld } from "./object-changes.js";
import { type Fault, wordsOf } from "./observation.js";

/** What a change does to one release that it touches. */
export interface ReleasePlan extends Evaluation {
  readonly object: AppliedObject;
  readonly base: Release | undefined;
  readonly head: Release | undefined;
  /** What some of the edit waits for, and the chart files that wait. */
  readonly held?: { readonly hold: Hold; readonly files: readonly FilePair[] };
}

interface FilePair {
  readonly before: TreeFile | undefined;
  readonly after: TreeFile | undefined;
}

export interface ReleaseContext {
  readonly workspace: Workspace;
  readonly pair: ClusterPair;
  readonly baseCommit: string | undefined;
  readonly objects: ObjectPlan;
  readonly gates: Gates;
  readonly clusterHold: Hold | undefined;
  /** The faults that keep an object from working, and whether the change brings each. */
  readonly fatalFaultsOf: (key: string) => readonly { fault: Fault; isNew: boolean }[];
}

/** The objects that a release is made from. */
function partsOf(release: Release): AppliedObject[] {
  const { object, request, cluster } = release;
  const source = request && cluster.index.find(request.sourceRef);
  const hasValuesFrom = Array.isArray(release.spec.valuesFrom);
  const values = hasValuesFrom ? release.values().references.flatMap((reference) => reference.object ?? []) : [];
  return [
    object,
    ...(request && request.holder !== object ? [request.holder] : []),
    ...(source ? [source] : []),
    ...values,
  ];
}

function partsMark(release: Release): string {
  const { targetPathSharesInlineValues } = release.cluster.behaviours;
  const parts = partsOf(release).map(({ digest, unknowns }) => `${digest}${JSON.stringify(unknowns)}`);
  return `${parts.join()} ${Array.isArray(release.spec.valuesFrom) && targetPathSharesInlineValues} ${release.request?.generationMark}`;
}

function editedFiles(release: Release, before: Artifact | undefined, after: Artifact | undefined): FilePair[] {
  const { request } = release;
  if (!request || !before || !after || before === after) return [];
  const [old, now] = [chartInputs(before, request), chartInputs(after, request)];
  return changedPaths(old, now).map((path) => ({ before: old.files.get(path), after: now.files.get(path) }));
}

export class ReleasePlanner {
  private readonly context: ReleaseContext;

  constructor(context: ReleaseContext) {
    this.context = context;
  }

  async plan(): Promise<ReleasePlan[]> {
    const { pair, objects } = this.context;
    if (pair.base === pair.head) return [];
    const [before, after] = [pair.base ? releasesOf(pair.base) : new Map<string, Release>(), releasesOf(pair.head)];
    const waiting = [...objects.withheld].flatMap(([key, edit]) =>
      (edit.after ?? edit.before)?.kind === "HelmRelease" ? [key] : [],
    );
    const keys = new Set([...after.keys(), ...before.keys(), ...waiting]);
    const plans = await Promise.all(
      [...keys].map(async (key) => {
        const [base, head] = [before.get(key), after.get(key)];
        const withheld = objects.withheld.get(key);
        const object = head?.object ?? base?.object ?? withheld?.after ?? withheld?.before;
        const evaluation = object && (await this.judge(key, base, head));
        return object && evaluation ? [{ ...evaluation, object, base, head }] : [];
      }),
    );
    return plans.flat();
  }

  private async judge(
    key: string,
    base: Release | undefined,
    head: Release | undefined,
  ): Promise<Omit<ReleasePlan, "object" | "base" | "head"> | undefined> {
    const { workspace, objects, pair, gates, clusterHold } = this.context;
    const withheld = objects.withheld.get(key);
    if (!head || objects.changes.get(key)?.change === "delete")
      return base ? this.judgeRemoval(base, withheld) : withheld && this.fromWithheld(withheld);
    if (withheld && "unknown" in withheld.why) return { verdict: "unknown", reason: withheld.why.unknown };

    const [oldSource, source] = await Promise.all([base && chartSourceOf(base, false), chartSourceOf(head, false)]);
    const chartEdits = editedFiles(head, oldSource?.artifact, source?.artifact);
    const isEdited =
      !base ||
      partsMark(base) !== partsMark(head) ||
      chartEdits.length > 0 ||
      oldSource?.signature !== source?.signature ||
      !source?.artifact !== !oldSource?.artifact;
    const isNewRevision = head.request?.followsRevision === true && oldSource?.revision !== source?.revision;
    const evaluation = isEdited
      ? await (base ? evaluateChange(workspace, base, head, this.context.baseCommit) : evaluateInstall(workspace, head))
      : isNewRevision
        ? ({
            verdict: "upgrade",
            reason: "reconcileStrategy: Revision upgrades on every commit",
            isRoutine: true,
          } as const)
        : undefined;
    const matters = evaluation !== undefined && evaluation.verdict !== "unchanged" && !evaluation.isRoutine;

    const fatal = [head.object, ...(head.request ? [head.request.holder] : [])].flatMap((object) =>
      this.context.fatalFaultsOf(object.key),
    );
    const own = fatal.find(({ isNew }) => isNew) ?? (base?.object.digest !== head.object.digest ? fatal[0] : undefined);
    const failure = own ? wordsOf(own.fault) : this.brokenManifest(head.object);
    const ownHold = clusterHold ?? suspensionOf(pair, head.object);
    // Flux never gets as far as the chart, so what is wrong there is not reported on top.
    if (failure && !clusterHold)
      return {
        verdict: "fail",
        reason: failure,
        charts: evaluation?.charts,
        ignoredEdit: evaluation?.ignoredEdit,
        notDeployed: evaluation?.notDeployed,
      };

    const blocked = this.blockage(head, matters);
    if (blocked) return { ...evaluation, deploys: undefined, isRoutine: false, ...blocked };
    const waits =
      ownHold ??
      this.holdOnParts(base, head) ??
      (chartEdits.length > 0
        ? (sourceSuspension(pair, source) ?? suspensionOf(pair, head.request?.holder))
        : undefined);
    if (waits && matters)
      return this.held(base, head, evaluation, { hold: waits, files: chartEdits }, waits === ownHold);
    if (
      ownHold ||
      (evaluation?.isRoutine && (sourceSuspension(pair, source) || gates.failureOn(head.object.applierId)))
    )
      return evaluation && { verdict: "unchanged", reason: "", charts: evaluation.charts };
    const pinned = this.pinnedEdit(head, oldSource, source, withheld);
    if (!pinned) return evaluation;
    return matters ? { ...evaluation, held: pinned } : { verdict: "held", reason: pinned.hold.reason, held: pinned };
  }

  private fromWithheld({ why }: Withheld): Omit<ReleasePlan, "object" | "base" | "head"> | undefined {
    if ("hold" in why) return { verdict: "held", reason: why.hold.reason };
    return { verdict: "unknown", reason: "failing" in why ? `${describeObject(why.failing)} fails` : why.unknown };
  }

  private async judgeRemoval(
    base: Release,
    withheld: Withheld | undefined,
  ): Promise<Omit<ReleasePlan, "object" | "base" | "head"> | undefined> {
    if (withheld) return this.fromWithheld(withheld);
    const change = this.context.objects.changes.get(base.object.key);
    if (change?.change === "orphan")
      return {
        verdict: "orphan",
        reason: `the HelmRelease leaves Git but keeps running, because ${change.staysBecause}`,
      };
    if (isSuspended(base.object))
      return { verdict: "orphan", reason: "the HelmRelease is deleted while suspended, so its release keeps running" };
    return evaluateUninstall(this.context.workspace, base);
  }

  /** Why the release's own file no longer builds, if it is the cause of its Kustomization's failure. */
  private brokenManifest(object: AppliedObject): string | undefined {
    const applier = this.context.pair.head.appliers.get(object.applierId);
    const path = originFileOf(object)?.repoPath;
    const isNew = applier && this.context.gates.failureOn(applier.id) === applier;
    return isNew && path ? applier.problems.find(({ places }) => places[0]?.file.repoPath === path)?.cause : undefined;
  }

  /** A release with edits is `unknown` under a Kustomization that newly fails or cannot be built here. */
  private blockage(head: Release, hasEdits: boolean): Pick<Evaluation, "verdict" | "reason"> | undefined {
    const { pair, gates, objects } = this.context;
    const isEditedOnDisk = (object: AppliedObject): boolean => {
      const file = originFileOf(object);
      return file?.repoPath !== undefined && pair.head.side.tree.files.get(file.repoPath)?.id !== file.id;
    };
    for (const part of partsOf(head)) {
      const applier = pair.head.appliers.get(part.applierId);
      const isUnbuilt = applier !== undefined && !isBuilt(applier);
      const stopped: Applier | undefined = gates.failureOn(part.applierId) ?? (isUnbuilt ? applier : undefined);
      const isInvolved = isUnbuilt ? isEditedOnDisk(part) : hasEdits && objects.changes.has(part.key);
      if (stopped && (isInvolved || (hasEdits && part === head.object))) {
        const state = stopped.state === "skipped" ? "cannot be built here" : "fails";
        return { verdict: "unknown", reason: `it has edits, and ${describeObject(stopped)} ${state}` };
      }
    }
    return undefined;
  }

  private holdOnParts(base: Release | undefined, head: Release): Hold | undefined {
    for (const part of partsOf(head)) {
      const why = this.context.objects.withheld.get(part.key)?.why;
      if (why && "hold" in why && why.hold.kind === "suspended") return why.hold;
      const old = base?.cluster.index.get(part.key);
      if (old && old.digest !== part.digest && isNeverUpdated(part)) {
        return {
          kind: "suspended",
          by: part,
          reason: `${describeObject(part)} is marked so that Flux does not update it`,
          isStanding: isNeverUpdated(old),
        };
      }
    }
    return undefined;
  }

  /** A suspended Kustomization holds the HelmRelease's own edit, but not a new version of its chart. */
  private async held(
    base: Release | undefined,
    head: Release,
    evaluation: Evaluation,
    held: NonNullable<ReleasePlan["held"]>,
    holdsAll: boolean,
  ): Promise<Omit<ReleasePlan, "object" | "base" | "head">> {
    const { workspace, objects, baseCommit } = this.context;
    if (base && !holdsAll && held.files.length > 0 && objects.withheld.has(head.object.key)) {
      const unedited = await evaluateChange(workspace, base, releaseOf(head.cluster, base.object), baseCommit);
      if (unedited.verdict === "upgrade" && !unedited.isRoutine) return { ...unedited, held: { ...held, files: [] } };
    }
    return {
      verdict: "held",
      reason: held.hold.reason,
      held,
      charts: evaluation.charts,
      notDeployed: evaluation.deploys ?? evaluation.notDeployed,
      faults: evaluation.faults,
    };
  }

  /** An edit in this change to files that the release reads at another ref. */
  private pinnedEdit(
    head: Release,
    before: Source | undefined,
    after: Source | undefined,
    withheld: Withheld | undefined,
  ): ReleasePlan["held"] {
    const part = partsOf(head)
      .map(({ key }) => this.context.objects.withheld.get(key)?.why ?? withheld?.why)
      .find((why) => why && "hold" in why && why.hold.kind === "pinned");
    if (part && "hold" in part) return { hold: part.hold, files: [] };
    if (!after?.unpinned || !head.request || !isChartInSource(head.request) || before?.signature !== after.signature)
      return undefined;
    const files = editedFiles(head, before.unpinned, after.unpinned).filter(
      (file) => !/\.md$/i.test((file.after ?? file.before)?.repoPath ?? ""),
    );
    return files.length > 0 ? { hold: pinOf(after), files } : undefined;
  }
}
