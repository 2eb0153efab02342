import type { Workspace } from "../../cluster/workspace.js";
import { groupBy, unique } from "../../core/collections.js";
import { describeObject } from "../../core/kube-object.js";
import { childPath, clampPath } from "../../core/paths.js";
import { countOf, listOf } from "../../core/phrases.js";
import { parseChartVersion } from "../../core/semver.js";
import { firstEdit } from "../../findings/locate.js";
import type { Release } from "../../helm/release.js";
import { isChart, type ResolvedChart } from "../../helm/resolving/resolved-chart.js";
import { versionSite } from "../../plan/faults/release.js";
import { type Observation, type Site, wordsOf } from "../../plan/observation.js";
import type { FileEdit } from "../../plan/releases/chart-edits.js";
import type { IgnoredEdit } from "../../plan/releases/ignored-edit.js";
import { inspect } from "../../plan/releases/inspect.js";
import type { ReleasePlan } from "../../plan/releases/plans.js";
import { placeInFile } from "../../sources/place.js";
import { type ChangeCheck, type Seen, withoutKind } from "../rule.js";

export function nextPatchVersion(version: string): string {
  const parsed = parseChartVersion(version);
  if (!parsed) return version;
  const { major, minor, patch, prerelease } = parsed;
  const next = /\d+$/.test(prerelease)
    ? `${patch}-${prerelease.replace(/\d+$/, (count) => String(Number(count) + 1))}`
    : `${patch + 1}${prerelease && `-${prerelease}`}`;
  return `${version.startsWith("v") ? "v" : ""}${major}.${minor}.${next}`;
}

/** `Revision` puts a `+` into the chart's version, which is safe only if no label carries that as it is. */
async function survivesRevision(workspace: Workspace, release: Release, chart: ResolvedChart): Promise<boolean> {
  if (!isChart(chart.built)) return false;
  const { render, faults } = await inspect(workspace, release, { ...chart, revision: "any" });
  return render?.objects !== undefined && faults.length === 0;
}

/** The parts of a finding that say where and how to bump a chart. */
export function bumpAdvice(
  release: Release,
  chart: ResolvedChart,
): Pick<Observation, "cause" | "help" | "repair" | "sites"> {
  const path = clampPath(release.request?.chart ?? "");
  const file = chart.inputs?.files.get(childPath(path, "Chart.yaml"));
  const next = nextPatchVersion(chart.version ?? "");
  if (file?.repoPath === undefined)
    return {
      cause: path,
      help: `give the chart the version ${next}`,
      sites: [versionSite(release, "uses the edited chart")],
    };
  return {
    cause: file.repoPath,
    help: `set version to ${next}`,
    repair: { kind: "bump-chart", chartFile: file.repoPath },
    sites: [{ place: placeInFile(file, ["version"]), label: "unchanged, so Flux keeps the chart that it has stored" }],
  };
}

/** Documentation and Chart.yaml's own lines are the least likely to be the edit that is lost. */
function unlikeliness({ path }: FileEdit): number {
  return /(README|CHANGELOG|NOTES)[^/]*$/i.test(path) ? 2 : Number(/Chart\.(yaml|lock)$/.test(path));
}

function editSites(files: readonly FileEdit[], { request }: Release): Site[] {
  const labelOf = ({ path, before, after }: FileEdit): string => {
    if (!before || !after) return after ? "added" : "deleted";
    return request?.valuesFiles.map(clampPath).includes(path) ? "edited, and read through valuesFiles" : "edited";
  };
  return files
    .toSorted((a, b) => unlikeliness(a) - unlikeliness(b))
    .flatMap((edit) => {
      const place = firstEdit(edit.before, edit.after);
      return place ? [{ place, label: labelOf(edit) }] : [];
    });
}

function notesOn({ verdict, commits = [] }: ReleasePlan, { notRendered, latent, isCure }: IgnoredEdit): string[] {
  const earlier = `${countOf(commits.length, "earlier commit")} to this chart never deployed either (preflux audit)`;
  return [
    ...(verdict === "upgrade" || verdict === "reinstall"
      ? ["Helm does run for this change, but with the old chart"]
      : []),
    ...(notRendered ? [notRendered] : []),
    ...(isCure ? ["the edit mends a chart that fails, but Flux goes on trying the broken one"] : []),
    ...(commits.length > 0 ? [earlier] : []),
    latent[0]
      ? `once Flux does pick it up, it fails: ${wordsOf(latent[0])}`
      : "it may ship later, unannounced, with some unrelated upgrade",
  ];
}

/** A release that keeps its stored chart. */
interface Affected {
  readonly cluster: string;
  readonly plan: ReleasePlan;
  readonly release: Release;
  readonly edit: IgnoredEdit;
  readonly chart: ResolvedChart;
  readonly advice: ReturnType<typeof bumpAdvice>;
}

/** The releases of each chart. Charts that lose the same edit, to a library or values file that they share, go together. */
function byCause(affected: readonly Affected[]): Affected[][] {
  const editedFor = (group: readonly Affected[]): string => {
    const files = group.flatMap(({ edit }) => edit.files);
    return unique(files.map(({ path, before, after }) => (after ?? before)?.repoPath ?? path))
      .sort()
      .join();
  };
  const byChart = groupBy(affected, ({ advice }) => advice.cause);
  return [...groupBy([...byChart.values()], editedFor).values()].map((groups) => groups.flat());
}

async function sightingsOf(workspace: Workspace, group: readonly Affected[]): Promise<Seen[]> {
  const canFollow = await Promise.all(group.map(({ release, chart }) => survivesRevision(workspace, release, chart)));
  const chartFiles = unique(group.flatMap(({ advice }) => advice.cause ?? [])).sort();
  return group.map(({ cluster, plan, release, edit, advice }): Seen => {
    const [first, ...others] = editSites(edit.files, release);
    const raise = chartFiles.length > 1 ? `raise the version in ${listOf(chartFiles)}` : advice.help;
    const bump = edit.latent.length > 0 ? `mend that failure first, then ${raise}` : raise;
    return {
      ...advice,
      cluster,
      rule: "chart-edit-ignored",
      cause: chartFiles.join(),
      subject: describeObject(plan.object),
      message: (subjects) => `Flux will not deploy this edit to ${listOf(subjects.map(withoutKind))}`,
      help: canFollow.every(Boolean) ? `${bump}, or use reconcileStrategy: Revision` : bump,
      notes: notesOn(plan, edit),
      sites: [...(first ? [first] : []), ...advice.sites, ...others],
      notDeployed: plan.notDeployed,
    };
  });
}

export const chartEditIgnored: ChangeCheck = async ({ workspace, plans }) => {
  const affected = plans.flatMap(({ name: cluster, releases }) =>
    releases.flatMap((plan): Affected[] => {
      const { head: release, charts, ignoredEdit: edit } = plan;
      const hasOwnRule = edit?.latent.some(({ rule }) => rule === "values-file-missing");
      return edit && release && charts?.head && !hasOwnRule
        ? [{ cluster, plan, release, edit, chart: charts.head, advice: bumpAdvice(release, charts.head) }]
        : [];
    }),
  );
  return (await Promise.all(byCause(affected).map((group) => sightingsOf(workspace, group)))).flat();
};
