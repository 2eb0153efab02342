import type { Declared } from "../../../build/declared/model.js";
import { renderAfresh } from "../../../build/helm/rendered-release.js";
import type { Workspace } from "../../../build/workspace.js";
import { isNewerThanTables, knownMinors, NEWEST_FLUX } from "../../../flux/tables/releases.js";
import { PrefluxError } from "../../../lib/errors.js";
import { listOf } from "../../../lib/phrases.js";
import { compareMinors, type Version } from "../../../lib/version.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { versionFromFlag } from "../../../load/config/settings.js";
import type { Problem } from "../../../plan/problem.js";
import { ownReleases } from "../../../plan/upgrade/affected-resources.js";
import { behaviourChanges } from "../../../plan/upgrade/breaking-changes.js";
import { directionOf, routeOf } from "../../../plan/upgrade/route.js";
import { stepsFor } from "../../../plan/upgrade/steps.js";
import type { ReportedCluster } from "../../../report/reported-cluster.js";
import type { ClusterUpgrade, UpgradeReport } from "../../../report/upgrade-formats.js";
import { assembleReport } from "../check/assemble-report.js";
import { assumptionsOf } from "../check/notes.js";
import { withHeadClusters } from "../head-clusters.js";
import { checkRoute } from "./blockers.js";

export interface UpgradeOptions extends CheckOptions {
  /** The Flux version to move to: `2.8` or `v2.8.8`. */
  to: string;
}

interface Planned {
  readonly plan: ReportedCluster;
  readonly problems: readonly Problem[];
  readonly upgrade: Omit<ClusterUpgrade, "blockers">;
  readonly hasOtherErrors: boolean;
}

function targetOf(text: string): Version {
  const to = versionFromFlag("--to", text)?.version;
  const [oldest = NEWEST_FLUX] = knownMinors();
  if (to && compareMinors(to, oldest) >= 0) return to;
  throw new PrefluxError(`--to "${text}" is older than any Flux that preflux knows`, `Give ${oldest.text} or later.`);
}

/** The cluster for the report, with what could not be checked on the target version. */
async function reportedCluster(workspace: Workspace, declared: Declared, target: Declared): Promise<ReportedCluster> {
  const unchecked = ownReleases(target).map(async (release) =>
    (await renderAfresh(workspace, release)).skips.map((skip) => ({ ...skip, subject: release.object })),
  );
  return {
    name: declared.clusterRoot.name,
    base: undefined,
    head: declared,
    releases: [],
    unchecked: (await Promise.all(unchecked)).flat(),
  };
}

/** The flags that select the clusters with the same Flux version, which share their steps. Empty if all have it. */
function scopeOf(declared: Declared, chosen: readonly Declared[], options: CheckOptions): string[] {
  const alike = chosen.filter(({ flux }) => flux?.text === declared.flux?.text);
  const named = alike.length < chosen.length || options.clusters?.length ? alike : [];
  return [
    ...(options.paths ?? []).flatMap((path) => ["--path", path]),
    ...named.flatMap(({ clusterRoot }) => ["--cluster", clusterRoot.name]),
  ];
}

async function planFor(
  workspace: Workspace,
  declared: Declared,
  to: Version,
  scope: readonly string[],
): Promise<Planned> {
  const direction = directionOf(declared.flux, to);
  const route = routeOf(declared, declared.flux, to);
  const { hops, target, hasOtherErrors } = await checkRoute(workspace, declared, route);
  const from = declared.flux ?? knownMinors().findLast((minor) => compareMinors(minor, to) < 0) ?? to;
  const upgrade = {
    cluster: declared.clusterRoot.name,
    from: declared.flux?.text ?? null,
    to: to.text,
    direction,
    stops: route.slice(0, -1).map(({ text }) => text),
    changes: direction === "same" ? [] : await behaviourChanges(declared, from, to),
    steps: stepsFor(declared, hops, scope),
  };
  const problems = hops.flatMap(({ blockers }) => blockers);
  return { plan: await reportedCluster(workspace, declared, target), problems, upgrade, hasOtherErrors };
}

function notesOn(planned: readonly Planned[], to: Version): string[] {
  const namesOf = (clusters: readonly Planned[]): string => listOf(clusters.map(({ plan }) => plan.name));
  const versionless = planned.filter(({ upgrade }) => upgrade.direction === "unknown");
  const failing = planned.filter(({ hasOtherErrors }) => hasOtherErrors);
  return [
    isNewerThanTables(to) &&
      `preflux knows Flux up to ${NEWEST_FLUX.text}, and checked ${to.text} as that version. Read the release notes for what later versions remove or change.`,
    versionless.length > 0 &&
      `No Flux version was found for ${namesOf(versionless)}, so only the changes that ${to.text} itself brings are listed.`,
    failing.length > 0 &&
      `There are errors in ${namesOf(failing)} whatever the version, which may hide blockers; \`preflux check --all\` lists them.`,
  ].filter((note) => note !== false);
}

/** What breaks or changes if the clusters move to a Flux version. Throws `PrefluxError` when it cannot do its job. */
export async function upgrade(options: UpgradeOptions): Promise<UpgradeReport> {
  const to = targetOf(options.to);
  if (options.fleet)
    throw new PrefluxError(
      "preflux upgrade plans for whole clusters, so it cannot take --fleet",
      "Run it in the fleet's repository.",
    );
  return withHeadClusters(options, async (workspace, clusters) => {
    const planned = await Promise.all(
      clusters.map((declared) => planFor(workspace, declared, to, scopeOf(declared, clusters, options))),
    );
    const plans = planned.map(({ plan }) => plan);
    const blockers = planned.flatMap(({ problems }) => problems);
    const report = await assembleReport(workspace, { clusters: plans, problems: blockers });
    const upgrades = planned.map(({ upgrade }) => ({
      ...upgrade,
      blockers: report.findings.filter((finding) => finding.clusters.includes(upgrade.cluster)).length,
    }));
    const assumptions = assumptionsOf(clusters.filter(({ flux }) => flux));
    return { ...report, notes: [...assumptions, ...notesOn(planned, to)], upgrades };
  });
}
