// Turns what stops a kustomize build or a chart into problems. Several rules share these, each taking its own.

import { isInCheckout } from "../../cluster/editable.js";
import type { Applier, Cluster } from "../../cluster/model.js";
import { originFileOf } from "../../cluster/model.js";
import type { Site } from "../../cluster/sites.js";
import { specSite } from "../../cluster/sites.js";
import { describeObject } from "../../core/kube-object.js";
import { ChartError } from "../../helm/charts/chart.js";
import { chartSite, versionSite } from "../../helm/sites.js";
import type { BuildProblem } from "../../kustomize/problem.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { failsRelease } from "../../plan/problem.js";
import type { Inspection } from "../../plan/releases/inspect.js";
import { linesOf } from "../../sources/place.js";

/** Stays the same when the file at fault moves, so that file is known by the key on its faulty line. */
function gistOf({ cause, places: [place] }: BuildProblem): string {
  const key = place && /^\s*([\w.-]*):/.exec(linesOf(place.file)[place.line - 1] ?? "")?.[1];
  const path = place?.file.repoPath;
  return (path ? cause.replace(path, key ?? "") : cause).replace(/\bline \d+/g, "");
}

/** A child that the change moves or removes, path and all, loses its path only because its parent no longer builds. */
function isStranded(cluster: Cluster, { manifest, parentId, problems }: Applier): boolean {
  const file = manifest && originFileOf(manifest);
  const isOutdated = file?.repoPath !== undefined && !isInCheckout(cluster, file);
  const lacksPath = problems.some(({ specPath }) => specPath?.[0] === "path");
  return lacksPath && isOutdated && cluster.appliers.get(parentId ?? "")?.state === "failed";
}

export function describeBuildProblem({ entry }: Cluster, owner: Applier, problem: BuildProblem): ProblemDetails {
  const { rule, cause, help, places, specPath } = problem;
  const own = places.map((place, index): Site => ({ place, label: index === 0 ? "" : "see also" }));
  const inSpec = specSite(owner, specPath ?? ["path"], specPath ? "" : "built from here");
  const fallback =
    inSpec.length === 0 && own.length === 0 && entry.declaredAt ? [{ place: entry.declaredAt, label: "" }] : [];
  return {
    subject: owner,
    detail: gistOf(problem),
    message: rule === "yaml-invalid" ? cause : `${describeObject(owner)} does not build: ${cause}`,
    help,
    notes: [`until it builds, Flux applies and prunes nothing for ${describeObject(owner)}`],
    sites:
      specPath && specPath[0] !== "path"
        ? [...inSpec, ...own]
        : [...own, ...(specPath || own.length === 0 ? inSpec : []), ...fallback],
    build: owner.id,
    stops: owner.id,
  };
}

export function buildProblems(cluster: Cluster, owner: Applier, rule: BuildProblem["rule"]): ProblemDetails[] {
  const problems = owner.problems.filter((problem) => problem.rule === rule);
  return isStranded(cluster, owner) ? [] : problems.map((problem) => describeBuildProblem(cluster, owner, problem));
}

export function chartErrorOf({ chart: { built } }: Inspection): ChartError | undefined {
  return built instanceof ChartError ? built : undefined;
}

export function chartProblems(helm: Inspection, rule: ChartError["rule"]): ProblemDetails[] {
  const [{ release }, error] = [helm, chartErrorOf(helm)];
  if (error?.rule !== rule) return [];
  const own = error.places.map((place): Site => ({ place, label: "" }));
  const isVersion = error.specPath?.length === 0 || error.specPath?.[0] === "version";
  const inSpec = isVersion
    ? versionSite(release, "")
    : chartSite(release, error.specPath ?? ["chart"], error.specPath ? "" : "used here");
  const lead = rule === "yaml-invalid" ? "" : `Flux cannot build the chart of ${describeObject(release.object)}: `;
  return [
    {
      ...failsRelease(release.object),
      detail: error.message,
      cause: error.message,
      message: lead + error.message,
      help: error.help,
      sites: error.specPath ? [inSpec, ...own] : [...own, inSpec],
    },
  ];
}
