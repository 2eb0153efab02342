import { describeObject } from "../../core/kube-object.js";
import { clampPath } from "../../core/paths.js";
import { type Dependency, dependenciesOf, subchartDirectories, subchartName } from "../../helm/chart.js";
import { isChartInSource, type Release } from "../../helm/release.js";
import { chartSourceOf } from "../../helm/resolve-chart.js";
import type { Observation } from "../../plan/observation.js";
import { satisfies } from "../../remote/range.js";
import { placeInFile, startOf } from "../../sources/place.js";
import { inEachCluster } from "../rule.js";

function agrees(declared: Dependency, locked: Dependency): boolean {
  const isSamePlace =
    declared.repository.replace(/\/$/, "") === locked.repository.replace(/\/$/, "") ||
    /^(@|alias:)/.test(declared.repository);
  return (
    isSamePlace && (declared.version === locked.version || satisfies(locked.version, declared.version || "*") !== false)
  );
}

async function observe(release: Release): Promise<Observation[]> {
  const { request, object } = release;
  const source = request && isChartInSource(request) ? await chartSourceOf(release, false) : undefined;
  if (!request || source?.relation !== "delivers" || !source.artifact) return [];
  const files = source.artifact.tree.subtree(clampPath(request.chart));
  const lockFile = files.files.get("Chart.lock") ?? files.files.get("requirements.lock");
  if (!lockFile) return [];
  const { declared, locked = [] } = dependenciesOf(files);
  const vendored = (name: string): boolean =>
    subchartDirectories(files).some((directory) => subchartName(files, directory) === name) ||
    files.pathsUnder("charts").some((path) => path.startsWith(`charts/${name}-`));
  return declared.flatMap((dependency): Observation[] => {
    const { name, version, file, position } = dependency;
    const entries = locked.filter((each) => each.name === name);
    const [entry] = entries;
    if (vendored(name) || entries.some((each) => agrees(dependency, each))) return [];
    const instead = !entry
      ? "leaves it out"
      : entry.version === version
        ? `takes it from ${entry.repository}`
        : `uses ${entry.version}`;
    const place = entry ? placeInFile(lockFile, ["dependencies", entry.position, "version"]) : startOf(lockFile);
    return [
      {
        rule: "chart-lock-stale",
        subject: describeObject(object),
        detail: `${name} ${version}`,
        message: `${file.repoPath} asks for ${name} ${version}, but Flux follows the lock file and ${instead}`,
        help: "run helm dependency update, and commit the lock file",
        sites: [
          { place: placeInFile(file, ["dependencies", position, "version"]), label: "asked for" },
          { place, label: "what Flux uses" },
        ],
      },
    ];
  });
}

export const chartLockStale = inEachCluster(async ({ releases }) => (await Promise.all(releases.map(observe))).flat());
