// Turns what stops a kustomize build or a chart into problems. Each rule asks for those with its own id.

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

/** The cause without its path and line number, so that it stays the same when the broken file moves. */
function detailOf({ cause, spans: [span] }: BuildProblem): string {
  const key = span && /^\s*([\w.-]*):/.exec(linesOf(span.file)[span.line - 1] ?? "")?.[1];
  const path = span?.file.repoPath;
  return (path ? cause.replace(path, key ?? "") : cause).replace(/\bline \d+/g, "");
}

/** The change moves or removes this child and its path. The child remains only because its parent fails to build. */
function failsOnlyThroughParent(declared: Declared, { manifest, parentId, problems }: Owner): boolean {
  const file = manifest && originFileOf(manifest);
  const isOutdated = file?.repoPath !== undefined && !isInCheckout(declared, file);
  const lacksPath = problems.some(({ specPath }) => specPath?.[0] === "path");
  return lacksPath && isOutdated && declared.owners.get(parentId ?? "")?.state === "failed";
}

export function describeBuildProblem({ clusterRoot }: Declared, owner: Owner, problem: BuildProblem): ProblemDetails {
  const { declaredAt } = clusterRoot;
  const { rule, cause, help, spans, specPath } = problem;
  const own = spans.map((span, index): ProblemLocation => ({ span, label: index === 0 ? "" : "see also" }));
  const inSpec = specLocation(owner, specPath ?? ["path"], specPath ? "" : "built from here");
  const fallback = inSpec.length + own.length === 0 && declaredAt ? [{ span: declaredAt, label: "" }] : [];
  return {
    subject: owner,
    detail: detailOf(problem),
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
  return failsOnlyThroughParent(declared, owner)
    ? []
    : problems.map((problem) => describeBuildProblem(declared, owner, problem));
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
  const { message, help } = error;
  const locations = error.specPath ? [inSpec, ...own] : [...own, inSpec];
  return [
    { ...failsRelease(release.object), detail: message, cause: message, message: lead + message, help, locations },
  ];
}
