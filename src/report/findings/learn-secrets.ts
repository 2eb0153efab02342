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
  problems: readonly Problem[],
): Promise<Secrets> {
  const clusters = unique(plans.flatMap(({ base, head }) => [head, base ?? head]));
  const releases = plans.flatMap((plan) => plan.releases);
  // Even a render that no diff shows can reveal which of a release's values are secret.
  const charted = await Promise.all(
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
    ...[...releases, ...problems].map(({ notDeployed }) => notDeployed),
  ];
  const renders = [
    ...comparisons.flatMap((each) => [each?.before, each?.after]),
    ...charted.map(({ render }) => render),
  ];

  const secrets = await Secrets.of(workspace, clusters, renders);
  for (const { chart, render } of charted)
    if (chart?.inputs && !render?.objects) secrets.files.addUnrendered(chart.inputs);
  return secrets;
}
