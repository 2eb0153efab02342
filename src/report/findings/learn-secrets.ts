import { isChartInSource } from "../../build/helm/release.js";
import { renderAfresh } from "../../build/helm/rendered-release.js";
import { Secrets } from "../../build/secrets/secrets.js";
import type { Workspace } from "../../build/workspace.js";
import { unique } from "../../lib/collections.js";
import type { Problem } from "../../plan/problem.js";
import type { ReportedCluster } from "../reported-cluster.js";

/** The secrets of all the clusters and renders that a report on these plans may show. */
export async function learnSecrets(
  workspace: Workspace,
  plans: readonly ReportedCluster[],
  observations: readonly Problem[],
): Promise<Secrets> {
  const clusters = unique(plans.flatMap(({ base, head }) => [head, base ?? head]));
  const releases = plans.flatMap((plan) => plan.releases);
  // Also a render that no diff shows may tell which of a release's values are secret.
  const sides = await Promise.all(
    releases
      .flatMap(({ base, head, charts }) => [
        { release: base, chart: charts?.base, isRemoved: !head && base?.request && isChartInSource(base.request) },
        { release: head, chart: charts?.head, isRemoved: false },
      ])
      .map(async ({ release, chart, isRemoved }) => ({
        chart,
        render: release && (chart || isRemoved) ? (await renderAfresh(workspace, release)).render : undefined,
      })),
  );
  const comparisons = [
    ...releases.map(({ deploys }) => deploys),
    ...[...releases, ...observations].map(({ notDeployed }) => notDeployed),
  ];
  const renders = [...comparisons.flatMap((each) => [each?.before, each?.after]), ...sides.map(({ render }) => render)];

  const secrets = await Secrets.of(workspace, clusters, renders);
  for (const { chart, render } of sides)
    if (chart?.inputs && !render?.objects) secrets.files.addUnrendered(chart.inputs);
  return secrets;
}
