import { versionLocation } from "../../build/helm/locations.js";
import { isChartInSource, type Release } from "../../build/helm/release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { spanInFile } from "../../lib/files/span.js";
import { childPath, clampPath } from "../../lib/paths.js";
import { isExactVersion, parseChartVersion } from "../../lib/semver.js";
import type { ProblemDetails } from "../../plan/problem.js";

export function nextPatchVersion(version: string): string {
  const parsed = parseChartVersion(version);
  if (!parsed) return version;
  const { major, minor, patch, prerelease } = parsed;
  const next = /\d+$/.test(prerelease)
    ? `${patch}-${prerelease.replace(/\d+$/, (count) => String(Number(count) + 1))}`
    : `${patch + 1}${prerelease && `-${prerelease}`}`;
  return `${version.startsWith("v") ? "v" : ""}${major}.${minor}.${next}`;
}

/** The parts of a finding that say where and how to bump a chart. */
export function bumpAdvice(
  release: Release,
  chart: ResolvedChart,
): Pick<ProblemDetails, "cause" | "help" | "repair" | "locations"> {
  const path = clampPath(release.request?.chart ?? "");
  const file = chart.inputs?.files.get(childPath(path, "Chart.yaml"));
  const next = nextPatchVersion(chart.version ?? "");
  if (file?.repoPath === undefined) {
    const locations = [versionLocation(release, "uses the edited chart")];
    return { cause: path, help: `set the chart's version to ${next}`, locations };
  }
  const { request } = release;
  if (request && !isChartInSource(request)) {
    const isPinned = isExactVersion(request.version);
    return {
      cause: file.repoPath,
      help: `set version to ${next}${isPinned ? ", and ask for it in the HelmRelease once it is published" : ""}`,
      // A bump alone would make the finding go away and still deploy nothing.
      repair: isPinned ? undefined : { kind: "bump-chart", chartFile: file.repoPath },
      locations: [{ span: spanInFile(file, ["version"]), label: "unchanged, so Flux keeps the published chart" }],
    };
  }
  return {
    cause: file.repoPath,
    help: `set version to ${next}`,
    repair: { kind: "bump-chart", chartFile: file.repoPath },
    locations: [{ span: spanInFile(file, ["version"]), label: "unchanged, so Flux keeps its stored chart" }],
  };
}
