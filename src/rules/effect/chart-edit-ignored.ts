import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Release } from "../../build/helm/release.js";
import { renderRelease } from "../../build/helm/rendered-release.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { firstEdit } from "../../build/origins/locate.js";
import type { Workspace } from "../../build/workspace.js";
import { listNames } from "../../flux/kube-object.js";
import { groupBy, unique } from "../../lib/collections.js";
import { clampPath } from "../../lib/paths.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { messageOf, type Problem } from "../../plan/problem.js";
import type { FileEdit } from "../../plan/releases/chart-edits.js";
import type { IgnoredEdit } from "../../plan/releases/ignored-edit.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { bumpChart, editDefault } from "../examples/repository.js";
import { type CheckedCluster, defineRule, type InCluster } from "../rule.js";
import { chartErrorOf } from "../shared/build-problems.js";
import { bumpAdvice } from "../shared/bump-advice.js";

/** `reconcileStrategy: Revision` puts a `+` into the chart's version, which fails if a label uses it unescaped. */
async function worksWithRevision(workspace: Workspace, { cluster, release, chart }: Affected): Promise<boolean> {
  if (!isChart(chart.built) || !chart.source) return false;
  const helm = await renderRelease(workspace, release, { ...chart, revision: "any" });
  return helm.render?.objects !== undefined && (await cluster.failuresOf(helm)).length === 0;
}

/** Documentation and Chart.yaml are listed last, because they are least likely to hold the edit that matters. */
function rankOf({ path }: FileEdit): number {
  return /(README|CHANGELOG|NOTES)[^/]*$/i.test(path) ? 2 : Number(/Chart\.(yaml|lock)$/.test(path));
}

function editLocations(files: readonly FileEdit[], { request }: Release): ProblemLocation[] {
  const labelOf = ({ path, before, after }: FileEdit): string => {
    if (!before || !after) return after ? "added" : "deleted";
    return request?.valuesFiles.map(clampPath).includes(path) ? "edited, and read through valuesFiles" : "edited";
  };
  return files
    .toSorted((a, b) => rankOf(a) - rankOf(b))
    .flatMap((edit) => {
      const span = firstEdit(edit.before, edit.after);
      return span ? [{ span, label: labelOf(edit) }] : [];
    });
}

async function notesOn({ cluster, plan, edit }: Affected, failure: Problem | undefined): Promise<string[]> {
  const [{ verdict, commits = [] }, { notRendered, meant, running }] = [plan, edit];
  const fixesChart =
    !failure && !notRendered && meant.render?.objects && (await cluster.failuresOf(running)).length > 0;
  const earlier = `${countOf(commits.length, "earlier commit")} to this chart never deployed either (preflux audit)`;
  return [
    ...(["upgrade", "reinstall"].includes(verdict) ? ["Helm does run for this change, but with the old chart"] : []),
    ...(notRendered ? [notRendered] : []),
    ...(fixesChart ? ["the edit fixes a failing chart, but Flux keeps trying the broken one"] : []),
    ...(commits.length > 0 ? [earlier] : []),
    failure
      ? `when Flux does rebuild the chart, it will fail: ${messageOf(failure)}`
      : "the edit may deploy later without warning, as part of an unrelated upgrade",
  ];
}

/** A release that keeps its stored chart. */
interface Affected {
  readonly cluster: CheckedCluster;
  readonly plan: ReleasePlan;
  readonly release: Release;
  readonly edit: IgnoredEdit;
  readonly chart: ResolvedChart;
  readonly advice: ReturnType<typeof bumpAdvice>;
}

/** Groups releases by chart. Charts that share the edited library or values file form one group. */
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

async function problemsOf(workspace: Workspace, group: readonly Affected[]): Promise<InCluster[]> {
  const canUseRevision = await Promise.all(group.map((each) => worksWithRevision(workspace, each)));
  const chartFiles = unique(group.flatMap(({ advice }) => advice.cause ?? [])).sort();
  const problems = group.map(async (affected): Promise<InCluster> => {
    const { cluster, plan, release, edit, advice } = affected;
    const [failure] = await cluster.failuresOf(edit.meant);
    const [first, ...others] = editLocations(edit.files, release);
    const raise = chartFiles.length > 1 ? `raise the version in ${listOf(chartFiles)}` : advice.help;
    const bump = failure ? `fix that failure first, then ${raise}` : raise;
    return {
      ...advice,
      cluster: cluster.name,
      cause: chartFiles.join(),
      subject: plan.object,
      message: (subjects) => `Flux will not deploy this edit to ${listNames(subjects)}`,
      help: canUseRevision.every(Boolean) ? `${bump}, or use reconcileStrategy: Revision` : bump,
      notes: await notesOn(affected, failure),
      locations: [...(first ? [first] : []), ...advice.locations, ...others],
      notDeployed: plan.notDeployed,
    };
  });
  return Promise.all(problems);
}

export default defineRule({
  id: "chart-edit-ignored",
  category: "Will not take effect",
  severity: "error",
  summary: "A chart in Git is edited, and Flux will not deploy the edit",
  why: "Flux builds a chart from Git only when its version changes, and never looks at its files. Any other edit is not deployed, until some later upgrade brings it along without warning.",
  firesWhen:
    "A template, values file, subchart or other input changes so that the render would differ, and Flux will not deploy it.",
  safeWay:
    "Raise `version` in Chart.yaml in the same merge, which `preflux fix` does, or set `reconcileStrategy: Revision`.",
  examples: {
    invalid: { change: [editDefault], at: "charts/web/values.yaml:1", names: "apps/web" },
    valid: { when: "with a new version", also: [bumpChart] },
  },
  async change({ workspace, plans }) {
    const affected = plans.flatMap((cluster) =>
      cluster.releases.flatMap((plan): Affected[] => {
        const { head: release, charts, ignoredEdit: edit } = plan;
        const hasOwnRule = edit && chartErrorOf(edit.meant)?.rule === "values-file-missing";
        return edit && release && charts?.head && !hasOwnRule
          ? [{ cluster, plan, release, edit, chart: charts.head, advice: bumpAdvice(release, charts.head) }]
          : [];
      }),
    );
    return (await Promise.all(byCause(affected).map((group) => problemsOf(workspace, group)))).flat();
  },
});
