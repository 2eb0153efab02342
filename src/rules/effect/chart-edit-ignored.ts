import { describeObject } from "../../core/kube-object.js";
import { childPath, clampPath } from "../../core/paths.js";
import { countOf, listOf } from "../../core/phrases.js";
import { firstEdit } from "../../findings/locate.js";
import type { Release } from "../../helm/release.js";
import type { ResolvedChart } from "../../helm/resolve-chart.js";
import type { FileEdit } from "../../plan/evaluate-release.js";
import { type Observation, type Site, wordsOf } from "../../plan/observation.js";
import type { ReleasePlan } from "../../plan/release-plans.js";
import { parseChartVersion } from "../../remote/range.js";
import { placeInFile } from "../../sources/place.js";
import { inEachPlan, withoutKind } from "../rule.js";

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
): Pick<Observation, "cause" | "help" | "repair"> & { site: Site[] } {
  const path = clampPath(release.request?.chart ?? "");
  const file = chart.inputs?.files.get(childPath(path, "Chart.yaml"));
  const next = nextPatchVersion(chart.version ?? "");
  return {
    cause: file?.repoPath ?? path,
    help: file
      ? `set version to ${next}, or use reconcileStrategy: Revision`
      : `package the chart again as version ${next}`,
    repair: file?.repoPath === undefined ? undefined : { kind: "bump-chart", chartFile: file.repoPath },
    site: file
      ? [{ place: placeInFile(file, ["version"]), label: "unchanged, so Flux keeps the chart that it has stored" }]
      : [],
  };
}

/** Documentation and Chart.yaml's own lines are the least likely to be the edit that is lost. */
function unlikeliness({ path }: FileEdit): number {
  return /(README|CHANGELOG|NOTES)[^/]*$/i.test(path) ? 2 : Number(/Chart\.(yaml|lock)$/.test(path));
}

function observe({
  object,
  head,
  charts,
  ignoredEdit,
  notDeployed,
  verdict,
  commits = [],
}: ReleasePlan): Observation[] {
  if (!ignoredEdit || !head || !charts?.head || ignoredEdit.latent.some(({ rule }) => rule === "values-file-missing"))
    return [];
  const listed = head.request?.valuesFiles.map(clampPath) ?? [];
  const edits = ignoredEdit.files
    .toSorted((a, b) => unlikeliness(a) - unlikeliness(b))
    .flatMap(({ path, before, after }): Site[] => {
      const place = firstEdit(before, after);
      const label = after
        ? listed.includes(path)
          ? "edited, and read through valuesFiles"
          : before
            ? "edited"
            : "added"
        : "deleted";
      return place ? [{ place, label }] : [];
    });
  const { site, ...advice } = bumpAdvice(head, charts.head);
  const [latent] = ignoredEdit.latent;
  const notes = [
    ...(verdict === "upgrade" ? ["Helm does run for this change, but with the old chart"] : []),
    ...(ignoredEdit.notRendered ? [ignoredEdit.notRendered] : []),
    ...(commits.length > 0
      ? [`${countOf(commits.length, "earlier commit")} to this chart never deployed either (preflux audit)`]
      : []),
    latent
      ? `once Flux does pick it up, it fails: ${wordsOf(latent)}`
      : "it may ship later, unannounced, with some unrelated upgrade",
  ];
  const message = (subjects: readonly string[]): string =>
    `Flux will not deploy this edit to ${listOf(subjects.map(withoutKind))}`;
  return [
    {
      rule: "chart-edit-ignored",
      subject: describeObject(object),
      message,
      ...advice,
      notes,
      sites: [...edits.slice(0, 1), ...site, ...edits.slice(1)],
      notDeployed,
    },
  ];
}

export const chartEditIgnored = inEachPlan(({ releases }) => releases.flatMap(observe));
