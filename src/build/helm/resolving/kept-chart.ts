// A chart that is kept in this repository and published to a Helm repository, as `sources` in the config says.
import { documentsOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { stringAt } from "../../../lib/json.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import { satisfies } from "../../../lib/semver.js";
import { Artifact } from "../../../load/sources/artifact.js";
import { chartInputs } from "../charts/package.js";
import type { Release } from "../release.js";

export interface KeptChart {
  /** The chart's files and those of its local dependencies, by their paths in the stand-in. */
  readonly inputs: Tree;
  /** Whether the release asks for the version in Chart.yaml. If not, no edit here is meant for it yet. */
  readonly isRequested: boolean;
}

export function keptChartOf({ request, declared }: Release): KeptChart | undefined {
  if (request?.sourceRef.kind !== "HelmRepository") return undefined;
  const standIn = declared.sources.standIn(request.sourceRef);
  const chartFile = standIn?.files.get(childPath(clampPath(request.chart), "Chart.yaml"));
  if (!standIn || chartFile?.repoPath === undefined) return undefined;
  const version = stringAt(documentsOf(chartFile, "text")[0]?.value, "version") ?? "";
  return {
    inputs: chartInputs(Artifact.verbatim(standIn), { chart: request.chart, valuesFiles: [] }),
    isRequested: satisfies(version, request.version) === true,
  };
}
