import type { AppliedObject, Cluster } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import { unique } from "../../core/collections.js";
import type { Tree } from "../../git/tree.js";
import { isChartInSource } from "../../helm/release.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Observation } from "../../plan/observation.js";
import { inspectFresh } from "../../plan/releases/inspect.js";
import { textOf } from "../../sources/place.js";
import { Differ } from "../differ.js";
import { filesIntoSecrets } from "./templates.js";

/** All that a report needs to know in order to keep secrets out. */
export interface SecretKnowledge {
  readonly differ: Differ;
  /** Files of which any line may hold a secret. */
  readonly secretFiles: ReadonlySet<string>;
  /** The HelmReleases whose chart was rendered, so that the secrets among their values are known. */
  readonly rendered: ReadonlySet<AppliedObject>;
}

function generatorInputs({ appliers }: Cluster): string[] {
  return [...appliers.values()].flatMap(({ inputs }) => {
    if (!inputs?.layers.some(({ content }) => content.secretGenerator)) return [];
    const data = [...inputs.files].flatMap(([path, role]) => (role === "data" ? [path] : []));
    return inputs.request.artifact.tree.entries(data).flatMap(([, file]) => file.repoPath ?? []);
  });
}

/** Without a render, any value of a chart that makes a Secret may be one that goes into it. */
function valuesFilesNearSecrets(inputs: Tree | undefined): string[] {
  const files = [...(inputs?.files ?? [])];
  const makesSecret = files.some(
    ([path, file]) => path.includes("templates/") && /^kind: *"?Secret\b/m.test(textOf(file)),
  );
  const isValuesFile = (path: string): boolean =>
    /\.ya?ml$/.test(path) && !/(^|\/)(templates\/|crds\/|Chart\.yaml$)/.test(path);
  return makesSecret ? files.flatMap(([path, file]) => (isValuesFile(path) ? (file.repoPath ?? []) : [])) : [];
}

export async function learnSecrets(
  workspace: Workspace,
  plans: readonly ClusterPlan[],
  observations: readonly Observation[],
): Promise<SecretKnowledge> {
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
        render: release && (chart || isRemoved) ? (await inspectFresh(workspace, release)).render : undefined,
      })),
  );
  const comparisons = [
    ...releases.map(({ deploys }) => deploys),
    ...[...releases, ...observations].map(({ notDeployed }) => notDeployed),
  ];
  const renders = [...comparisons.flatMap((each) => [each?.before, each?.after]), ...sides.map(({ render }) => render)];

  const differ = new Differ();
  for (const cluster of clusters) differ.secrets.addCluster(cluster);
  await differ.learn(workspace, renders);
  const unrendered = sides.flatMap(({ chart, render }) =>
    render?.objects ? [] : valuesFilesNearSecrets(chart?.inputs),
  );
  const charts = unique(renders.flatMap((render) => render?.request.chart ?? []));
  const readIntoSecrets = charts.flatMap(filesIntoSecrets);
  return {
    differ,
    secretFiles: new Set([...clusters.flatMap(generatorInputs), ...unrendered, ...readIntoSecrets]),
    rendered: new Set(renders.flatMap((render) => (render?.objects ? [render.request.release.object] : []))),
  };
}
