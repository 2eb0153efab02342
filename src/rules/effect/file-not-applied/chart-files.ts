import type { ProblemLocation } from "../../../build/declared/locations.js";
import { builtReleasesOf, isChartInSource, type Release } from "../../../build/helm/release.js";
import { chartSourceOf } from "../../../build/helm/resolving/resolve-chart.js";
import { firstEdit } from "../../../build/origins/locate.js";
import { listNames } from "../../../flux/kube-object.js";
import { startOf, textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { childPath, clampPath, isWithin, parentOf } from "../../../lib/paths.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { Change } from "../../rule.js";

/** Whether Helm would render a file of the chart, or a template would read it, if it were there. */
function isWanted(path: string, chart: Tree): boolean {
  if (/^(templates|crds)\/.*\.(ya?ml|tpl)$/.test(path) || ["templates", "crds", "values.yaml"].includes(path))
    return true;
  const mentions = [`"${path}"`, `"${childPath(parentOf(path), "*")}"`, `"${childPath(parentOf(path), "**")}"`];
  const templates = chart.entries(chart.pathsUnder("templates")).map(([, file]) => textOf(file));
  return templates.some((text) => text.includes(".Files") && mentions.some((each) => text.includes(each)));
}

async function leftOutOf(release: Release, { base, changedPaths }: Change): Promise<ProblemDetails[]> {
  const { request, object, declared } = release;
  if (!request || !isChartInSource(request)) return [];
  const directory = clampPath(request.chart);
  const inRepository = childPath(declared.sources.sourceRoot, directory);
  const changed = changedPaths.filter((path) => isWithin(path, inRepository));
  const source = changed.length > 0 ? await chartSourceOf(release, false) : undefined;
  const artifact = source?.relation === "delivers" ? source.artifact : undefined;
  if (!artifact?.has(childPath(directory, "Chart.yaml"))) return [];
  return changed.flatMap((repoPath): ProblemDetails | [] => {
    const inner = repoPath.slice(inRepository === "" ? 0 : inRepository.length + 1);
    const path = childPath(directory, inner);
    const file = artifact.checkout.files.get(path);
    if (!file || artifact.has(path) || !isWanted(inner, artifact.tree.subtree(directory))) return [];
    const { cause, help = "", span } = artifact.explainAbsence(path);
    const pattern: ProblemLocation[] = span && file.type === "file" ? [{ span, label: "excludes it" }] : [];
    return {
      // An ignore pattern may be deliberate.
      severity: pattern.length > 0 ? "notice" : undefined,
      subject: object,
      detail: repoPath,
      message: (subjects) => `${repoPath} is not in the chart of ${listNames(subjects)}: it ${cause}`,
      help,
      notes: ["a local helm template does read the file, but Flux will not, even after a version bump"],
      locations: [{ span: firstEdit(base.files.get(repoPath), file) ?? startOf(file), label: "" }, ...pattern],
    };
  });
}

/** Files of a chart in Git that are added or edited, and that never get into Flux's artifact. */
export async function chartFilesLeftOut({ head }: ClusterPlan, change: Change): Promise<ProblemDetails[]> {
  const releases = [...builtReleasesOf(head).values()];
  return (await Promise.all(releases.map((release) => leftOutOf(release, change)))).flat();
}
