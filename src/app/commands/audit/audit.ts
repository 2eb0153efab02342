import type { ProblemLocation } from "../../../build/declared/locations.js";
import type { Declared } from "../../../build/declared/model.js";
import { declareAll } from "../../../build/fleet.js";
import { releasesOf } from "../../../build/helm/release.js";
import { firstEdit } from "../../../build/origins/locate.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject, listNames } from "../../../flux/kube-object.js";
import { PrefluxError } from "../../../lib/errors.js";
import { countOf } from "../../../lib/phrases.js";
import { unknown } from "../../../lib/unknown.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { messageOf, type Problem, type Subject } from "../../../plan/problem.js";
import { planOf } from "../../../plan/releases/release-plan.js";
import { undeployedEdits } from "../../../plan/releases/undeployed.js";
import type { Report, Skipped } from "../../../report/report.js";
import type { ReportedCluster } from "../../../report/reported-cluster.js";
import { unreadKinds } from "../../../report/skipped.js";
import { type NotRunning, notRunning } from "../../../rules/effect/not-running/explain.js";
import { bumpAdvice } from "../../../rules/shared/bump-advice.js";
import { assembleReport } from "../check/assemble-report.js";
import { withHeadWorkspace } from "../head-clusters.js";
import { unbuiltOwners } from "../object-names.js";
import { deployCommand } from "./deploy-command.js";

const RESTART_NOTE =
  "A restart of source-controller may already have refreshed a stored chart; its edits then ship with the release's next upgrade, or have shipped.";
const FLEET_NOTE =
  "The fleet's history is not read. If a release was added there after these commits, or its chart's spec was edited, Flux has deployed them.";
const DOES_NOT_BUILD = unknown("build-failed", "it does not build; preflux check --all says why");
const CUT_HISTORY = unknown(
  "history",
  "the clone's history ends before the chart's last rebuild; `git fetch --unshallow` brings the rest",
);
const NOT_FETCHED = "it needs a remote source or resource, and an audit reads only this repository";

function problemsOf({ name, releases }: ReportedCluster): Problem[] {
  return releases.flatMap(({ object, head, charts, ignoredEdit, notDeployed, stored, commits = [] }): Problem[] => {
    if (!ignoredEdit || !head || !charts?.head) return [];
    const advice = bumpAdvice(head, charts.head);
    const command = stored && deployCommand(head, stored);
    const edits = ignoredEdit.files.flatMap(({ before, after }): ProblemLocation[] => {
      const span = after && firstEdit(before, after);
      return span ? [{ span, label: "edited, and never deployed" }] : [];
    });
    const message = (subjects: readonly Subject[]): string =>
      `Flux never deployed ${countOf(commits.length, "commit")} to ${listNames(subjects)}`;
    return [
      {
        cluster: name,
        rule: "chart-edit-ignored",
        severity: "error",
        subject: object,
        message,
        ...advice,
        ...(command && { cause: object.key, help: `${advice.help}, or deploy it now with \`${command}\`` }),
        repair: undefined,
        locations: [...edits, ...advice.locations],
        notDeployed,
      },
    ];
  });
}

/** The releases of a cluster that have undeployed edits, and those whose history could not be read. */
async function auditCluster(workspace: Workspace, declared: Declared): Promise<ReportedCluster> {
  const releases = await undeployedEdits(workspace, declared, workspace.revisions.head.commit);
  const unchecked = releases.flatMap(({ object, skips = [], stored }) =>
    [...skips, ...(stored?.isHistoryCut ? [CUT_HISTORY] : [])].map((skip) => ({ ...skip, subject: object })),
  );
  return { name: declared.clusterRoot.name, base: undefined, head: declared, releases, unchecked };
}

function asConfigured({ settings }: Workspace, problem: Problem): Problem[] {
  const severity = settings.severityOf(problem.rule, problem.cluster) ?? problem.severity;
  return severity === "off" ? [] : [{ ...problem, severity }];
}

/** Gives each release that is suspended or failing its verdict, unless it has undeployed chart edits to show. */
function withStopped(cluster: ReportedCluster, stopped: readonly NotRunning[]): ReportedCluster {
  const plans = new Map(cluster.releases.map((plan) => [plan.object.key, plan]));
  for (const problem of stopped) {
    const release = releasesOf(cluster.head).get(problem.object?.key ?? "");
    if (release && !plans.get(release.object.key)?.ignoredEdit)
      plans.set(release.object.key, planOf(release, release, problem.verdict, messageOf(problem)));
  }
  return { ...cluster, releases: [...plans.values()] };
}

/** An audit lists something as not checked only if it may hide a release or the history of its chart. */
function skipsThatMatter(clusters: readonly Declared[], skipped: readonly Skipped[]): Skipped[] {
  const failed = clusters.flatMap(({ clusterRoot, owners }) =>
    [...owners.values()]
      .filter(({ problems }) => problems.length > 0)
      .map((owner) => ({ cluster: clusterRoot.name, subject: describeObject(owner), ...DOES_NOT_BUILD })),
  );
  const unbuilt = new Set(clusters.flatMap(unbuiltOwners));
  const releases = new Set(clusters.flatMap(({ index }) => index.ofKind("HelmRelease").map(describeObject)));
  const mayHideEdits = ({ subject, code }: Skipped): boolean =>
    unbuilt.has(subject) || (releases.has(subject) && code !== "not-in-git" && code !== "unknown-variable");
  // Builds explain an unfetched source in terms of a change, which an audit does not have.
  const reworded = (skip: Skipped): Skipped => (skip.code === "not-fetched" ? { ...skip, reason: NOT_FETCHED } : skip);
  return [
    ...failed,
    ...clusters.filter(({ facts }) => facts.live).flatMap(unreadKinds),
    ...skipped.filter(mayHideEdits).map(reworded),
  ];
}

/**
 * Finds the edits already in history that Flux never deployed. They are reported as releases with the verdict
 * `ignored`. With a live cluster, it also reports what is suspended, failing, stalled or behind.
 */
export function audit(options: CheckOptions = {}): Promise<Report> {
  return withHeadWorkspace({ ...options, head: options.head ?? "HEAD" }, async (workspace) => {
    const { head } = workspace.revisions;
    if (!head.commit)
      throw new PrefluxError("there is no history to audit", "Run preflux audit in a clone that has commits.");
    const clusters = await declareAll(workspace, { fetch: false });
    const audited = await Promise.all(clusters.map((declared) => auditCluster(workspace, declared)));
    const stopped = await Promise.all(clusters.map(notRunning));
    const isGuessed = audited.some(({ releases }) =>
      releases.some((each) => each.ignoredEdit && !each.stored?.isObserved),
    );
    const report = await assembleReport(workspace, {
      clusters: audited.map((cluster, index) => withStopped(cluster, stopped[index] ?? [])),
      problems: [...audited.flatMap(problemsOf), ...stopped.flat().flatMap((each) => asConfigured(workspace, each))],
      notes: isGuessed ? [RESTART_NOTE, ...(workspace.fleet ? [FLEET_NOTE] : [])] : [],
    });
    return { ...report, skipped: skipsThatMatter(clusters, report.skipped) };
  });
}
