// Checks and plans one cluster. A problem can stop a Kustomization or fail a release, which changes the plan, so
// checking and planning alternate.

import { isInCheckout } from "../../build/declared/editable.js";
import { type Declared, originFileOf, type Resource } from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import { releaseReadsHere } from "../../build/fleet-readers.js";
import { builtReleasesOf, type Release, releasesOf } from "../../build/helm/release.js";
import { renderAfresh } from "../../build/helm/rendered-release.js";
import type { Workspace } from "../../build/workspace.js";
import { lazy } from "../../lib/collections.js";
import { deletedResources } from "../../plan/after-merge.js";
import { type Cluster, running } from "../../plan/cluster.js";
import { type ClusterPlan, planCluster, withReleases } from "../../plan/cluster-plan.js";
import { withFluxObjectsOfCharts } from "../../plan/follow-charts.js";
import { newProblems, type Problem } from "../../plan/problem.js";
import { failedRelease } from "../../plan/releases/plans.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { editedValueLocations } from "../../plan/releases/values-edit.js";
import { resourceChanges } from "../../plan/resource-changes.js";
import { touchedOwners, wasUnbuilt } from "../../plan/touched.js";
import { RULES } from "../index.js";
import type { CheckedCluster, Unchecked } from "../rule.js";
import { checkedInterimBuilds } from "./check-interim.js";
import { Checker, checkerFor } from "./checker.js";
import { withoutConsequences } from "./consequences.js";

export interface CheckScope {
  /** Check everything at the head, not only what the change touches. */
  readonly everything: boolean;
  readonly baseCommit: string | undefined;
  /** All the clusters of the run. */
  readonly pairs: readonly ClusterPair[];
}

/** The problems of one stage. The base is checked only if the head has any. */
interface Stage {
  readonly head: readonly Problem[];
  readonly base: readonly Problem[];
}

/** A rule may overrule the comparison with the base, by setting `isNew`. */
function newAtHead(base: readonly Problem[], head: readonly Problem[]): Problem[] {
  const added = new Set(newProblems(base, head));
  return head.filter((problem) => problem.isNew ?? added.has(problem));
}

class ClusterCheck {
  private readonly workspace: Workspace;
  private readonly pair: ClusterPair;
  private readonly scope: CheckScope;
  private readonly before: Cluster | undefined;
  private readonly head: Checker;
  private readonly unchecked: Unchecked[] = [];
  private readonly interimBuilds = lazy(() => checkedInterimBuilds(this.head.context));

  constructor(workspace: Workspace, pair: ClusterPair, scope: CheckScope) {
    this.workspace = workspace;
    this.pair = pair;
    this.scope = scope;
    this.before = pair.base && pair.base !== pair.head ? running(workspace, pair.base) : undefined;
    this.head = new Checker(RULES, {
      workspace,
      declared: pair.head,
      cluster: running(workspace, pair.head),
      before: this.before,
      allDeclared: scope.pairs.map(({ head }) => head),
      skip: (unchecked) => this.unchecked.push(unchecked),
    });
  }

  async run(): Promise<CheckedCluster> {
    const declared = await this.checkDeclared();
    let { plan, charts } = await this.planWith([declared]);
    const merged = await this.checkMerged(plan);
    if (this.blocking([merged]).length > 0) ({ plan, charts } = await this.planWith([declared, merged]));
    const rest = this.scope.everything ? await this.checkOtherReleases(plan, [declared, merged]) : [];
    const { problems, brought } = this.compare([declared, merged, ...charts, ...rest]);
    const skips = plan.releases.flatMap(({ object: subject, skips = [] }) => skips.map((why) => ({ ...why, subject })));
    return {
      ...plan,
      problems,
      brought,
      unchecked: [...skips, ...this.unchecked],
      failuresOf: async (helm) => (await this.head.release(helm)).filter(({ isFatal }) => isFatal),
    };
  }

  /** Runs `check` on the base too, for the rules that found something at the head. */
  private async withBase(
    head: readonly Problem[],
    check: (checker: Checker, before: Cluster) => Promise<Problem[]> | Problem[],
  ): Promise<Stage> {
    const { workspace, before, scope, pair } = this;
    if (!before || head.length === 0) return { head, base: pair.base === pair.head ? head : [] };
    const allDeclared = scope.pairs.flatMap(({ base }) => base ?? []);
    const rules = RULES.filter(({ id }) => head.some(({ rule }) => rule === id));
    return { head, base: await check(checkerFor(workspace, before.declared, rules, allDeclared), before) };
  }

  private async checkDeclared(): Promise<Stage> {
    const touched = touchedOwners(this.pair, this.scope.everything);
    const found = await this.head.owners(touched);
    return this.withBase(found, (checker, { declared }) => {
      // An object that moves to another owner has its old problems under its former owner.
      const formerOwners = found.flatMap(({ object }) => declared.index.get(object?.key ?? "")?.ownerId ?? []);
      return checker.owners(new Set([...touched, ...formerOwners]));
    });
  }

  /** Plans the change, given the problems found so far. A release fails if its chart has a fatal problem. */
  private async planWith(stages: readonly Stage[]): Promise<{ plan: ClusterPlan; charts: Stage[] }> {
    const { workspace, pair, scope } = this;
    const plan = await planCluster(
      pair.base && running(workspace, pair.base),
      pair.head,
      this.blocking(stages),
      scope.baseCommit,
      await this.interimBuilds(),
    );
    const checked = await Promise.all(
      plan.releases.map(async (release) => {
        const stage = await this.checkShipped(release);
        const added = newAtHead(stage.base, stage.head);
        const failure = stage.head.find((each) => each.isFatal && (!each.isAssumed || added.includes(each)));
        if (!failure) return [{ release, stage }];
        // A release that already fails is not reported for an edit to its chart's README.
        const isUnrelated = release.isOnlyProse && added.length === 0;
        return isUnrelated ? [] : [{ release: failedRelease(release, failure), stage }];
      }),
    );
    const releases = checked.flat().map(({ release }) => release);
    return { plan: withReleases(plan, releases), charts: checked.flat().map(({ stage }) => stage) };
  }

  private async checkShipped({ ships, replaces, base, head }: ReleasePlan): Promise<Stage> {
    const found = ships ? await this.head.release(ships, replaces) : [];
    const withEditedValue = (problem: Problem): Problem => ({
      ...problem,
      locations: [...problem.locations, ...editedValueLocations(base, head, problem.detail)],
    });
    return this.withBase(ships?.render ? found.map(withEditedValue) : found, async (checker) =>
      base ? checker.release(await renderAfresh(this.workspace, base)) : [],
    );
  }

  private async checkMerged(plan: ClusterPlan): Promise<Stage> {
    const touched = new Set(plan.releases.flatMap(({ object, isRoutine }) => (isRoutine ? [] : object.key)));
    const releasesIn = (declared: Declared): Release[] =>
      [...builtReleasesOf(declared).values()].filter(({ object }) => this.scope.everything || touched.has(object.key));
    const { everything } = this.scope;
    const changes = resourceChanges(plan);
    const changed = [...plan.objects.changes.values()].flatMap(({ after }) => after ?? []);
    const resourcesIn = ({ index }: Declared): Resource[] =>
      this.scope.everything ? [...index.all] : changed.flatMap(({ key }) => index.get(key) ?? []);
    const found = await this.head.cluster({
      resources: resourcesIn(plan.head),
      isNewCluster: !plan.base,
      changes,
      everything,
      cluster: plan.after,
      releases: releasesIn(plan.head),
      deleted: deletedResources(plan),
    });
    return this.withBase(found, (checker, cluster) =>
      checker.cluster({
        cluster,
        releases: releasesIn(cluster.declared),
        resources: resourcesIn(cluster.declared),
        deleted: new Map(),
        changes: changes.flatMap(({ before }) => (before ? { before: undefined, after: before } : [])),
        everything,
      }),
    );
  }

  /** Renders the releases that the plan has not checked, unless they can never start anyway. */
  private checkOtherReleases({ head, releases }: ClusterPlan, stages: readonly Stage[]): Promise<Stage[]> {
    const settled = new Set(
      [
        ...releases.filter((plan) => plan.ships ?? plan.ignoredEdit ?? plan.verdict === "fail"),
        ...stages.flatMap((stage) => stage.head).filter(({ isFatal }) => isFatal),
      ].map(({ object }) => object?.key),
    );
    const others = [...releasesOf(head).values()].filter(
      (release) => !settled.has(release.object.key) && (!this.workspace.fleet || releaseReadsHere(release)),
    );
    return Promise.all(
      others.map(async (release) => {
        const helm = await renderAfresh(this.workspace, release);
        this.unchecked.push(...helm.skips.map((skip) => ({ ...skip, subject: release.object })));
        const found = await this.head.release(helm);
        return { head: found, base: found };
      }),
    );
  }

  private compare(stages: readonly Stage[]): Pick<CheckedCluster, "problems" | "brought"> {
    const problems = withoutConsequences(stages.flatMap(({ head }) => head));
    const old = withoutConsequences(stages.flatMap(({ base }) => base));
    return { problems, brought: newAtHead(old, problems).filter((problem) => !this.wasHidden(problem)) };
  }

  /** If a change fixes a broken build, problems in files that it did not edit are not new. */
  private wasHidden({ object, isFatal }: Problem): boolean {
    const { base, head } = this.pair;
    if (!base || !object || isFatal) return false;
    return wasUnbuilt(base, head, object.ownerId) && isInCheckout(base, originFileOf(object));
  }

  /** The problems that affect the plan: new ones, and old fatal ones in an object that the change edits. */
  private blocking(stages: readonly Stage[]): Problem[] {
    const { problems, brought } = this.compare(stages);
    const isEdited = ({ key, hash }: Resource): boolean => this.pair.base?.index.get(key)?.hash !== hash;
    const old = problems.filter(
      ({ object, isFatal, isAssumed }) => isFatal && !isAssumed && object && isEdited(object),
    );
    return [
      ...brought.filter(({ stops, isFatal, droppedField }) => stops !== undefined || isFatal || droppedField),
      ...old.map((problem) => ({ ...problem, stops: undefined })),
    ];
  }
}

export async function checkCluster(
  workspace: Workspace,
  pair: ClusterPair,
  scope: CheckScope,
): Promise<CheckedCluster> {
  const checked = await new ClusterCheck(workspace, pair, scope).run();
  const wider = await withFluxObjectsOfCharts(checked);
  return wider ? checkCluster(workspace, wider, scope) : checked;
}
