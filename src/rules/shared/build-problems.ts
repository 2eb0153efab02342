// Turns what stops a kustomize build or a chart into problems. Several rules share these, each taking its own.

import { isInCheckout } from "../../build/declared/editable.js";
import { type ProblemLocation, specLocation } from "../../build/declared/locations.js";
import { type Declared, type Owner, originFileOf } from "../../build/declared/model.js";
import { ChartError } from "../../build/helm/charts/chart.js";
import { chartLocation, versionLocation } from "../../build/helm/locations.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import type { BuildProblem } from "../../build/kustomize/problem.js";
import { describeObject } from "../../flux/kube-object.js";
import { linesOf } from "../../lib/files/span.js";
import { failsRelease, type ProblemDetails } from "../../plan/problem.js";

/** Stays the same when the file at fault moves, so that file is known by the key on its faulty line. */
function gistOf({ cause, spans: [span] }: BuildProblem): string {
  const key = span && /^\s*([\w.-]*):/.exec(linesOf(span.file)[span.line - 1] ?? "")?.[1];
  const path = span?.file.repoPath;
  return (path ? cause.replace(path, key ?? "") : cause).replace(/\bline \d+/g, "");
}

/** A child that the change moves or removes, path and all, loses its path only because its parent no longer builds. */
function isStranded(declared: Declared, { manifest, parentId, problems }: Owner): boolean {
  const file = manifest && originFileOf(manifest);
  const isOutdated = file?.repoPath !== undefined && !isInCheckout(declared, file);
  const lacksPath = problems.some(({ specPath }) => specPath?.[0] === "path");
  return lacksPath && isOutdated && declared.owners.get(parentId ?? "")?.state === "failed";
}

export function describeBuildProblem({ clusterRoot }: Declared, owner: Owner, problem: BuildProblem): ProblemDetails {
  const { rule, cause, help, spans, specPath } = problem;
  const own = spans.map((span, index): ProblemLocation => ({ span, label: index === 0 ? "" : "see also" }));
  const inSpec = specLocation(owner, specPath ?? ["path"], specPath ? "" : "built from here");
  const fallback =
    inSpec.length === 0 && own.length === 0 && clusterRoot.declaredAt
      ? [{ span: clusterRoot.declaredAt, label: "" }]
      : [];
  return {
    subject: owner,
    detail: gistOf(problem),
    message: rule === "yaml-invalid" ? cause : `${describeObject(owner)} does not build: ${cause}`,
    help,
    notes: [`until it builds, Flux applies and prunes nothing for ${describeObject(owner)}`],
    locations:
      specPath && specPath[0] !== "path"
        ? [...inSpec, ...own]
        : [...own, ...(specPath || own.length === 0 ? inSpec : []), ...fallback],
    build: owner.id,
    stops: owner.id,
  };
}

export function buildProblems(declared: Declared, owner: Owner, rule: BuildProblem["rule"]): ProblemDetails[] {
  const problems = owner.problems.filter((problem) => problem.rule === rule);
  return isStranded(declared, owner) ? [] : problems.map((problem) => describeBuildProblem(declared, owner, problem));
}

export function chartErrorOf({ chart: { built } }: RenderedRelease): ChartError | undefined {
  return built instanceof ChartError ? built : undefined;
}

export function chartProblems(helm: RenderedRelease, rule: ChartError["rule"]): ProblemDetails[] {
  const [{ release }, error] = [helm, chartErrorOf(helm)];
  if (error?.rule !== rule) return [];
  const own = error.spans.map((span): ProblemLocation => ({ span, label: "" }));
  const isVersion = error.specPath?.length === 0 || error.specPath?.[0] === "version";
  const inSpec = isVersion
    ? versionLocation(release, "")
    : chartLocation(release, error.specPath ?? ["chart"], error.specPath ? "" : "used here");
  const lead = rule === "yaml-invalid" ? "" : `Flux cannot build the chart of ${describeObject(release.object)}: `;
  return [
    {
      ...failsRelease(release.object),
      detail: error.message,
      cause: error.message,
      message: lead + error.message,
      help: error.help,
      locations: error.specPath ? [inSpec, ...own] : [...own, inSpec],
    },
  ];
}
