// What the API server makes of a custom resource that Helm sends.

import { originFileOf, type Resource, unknownTestOf } from "../../build/declared/model.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import type { ApiProblem } from "../../flux/api/api-problem.js";
import type { ClusterApi } from "../../flux/api/cluster-api.js";
import { isObject, type Json, type JsonObject, valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { Context, ResourceContext } from "../rule.js";
import { bringsCrdOf, canValidate, describeApiProblem } from "./api-problems.js";
import { helmApplyMethod } from "./helm-apply-method.js";

function withoutNulls(body: JsonObject): JsonObject {
  const clean = (value: Json): Json =>
    Array.isArray(value) ? value.map(clean) : isObject(value) ? withoutNulls(value) : value;
  return Object.fromEntries(
    Object.entries(body).flatMap(([key, value]) => (value === null ? [] : [[key, clean(value)]])),
  );
}

/** Server-side apply refuses an unknown field. Otherwise it is pruned, which matters if the template is the user's. */
export async function problemsInChart(
  api: ClusterApi,
  object: Resource,
  helm: RenderedRelease,
  context: Context,
): Promise<ApiProblem[]> {
  const all = await api.problemsOf({ ...object, body: withoutNulls(object.body) }, unknownTestOf(object));
  // A field may be empty only because preflux cannot see its value.
  const problems = all.filter(
    ({ rule }) => rule === "api-not-served" || (rule === "schema-invalid" && helm.skips.length === 0),
  );
  if (!problems.some(({ isUnknownField }) => isUnknownField)) return problems;
  const { method, caveat } = await helmApplyMethod(helm, context);
  const old = (await context.before?.deployed(object.ownerId))?.render?.objects?.find(({ key }) => key === object.key);
  return problems.flatMap((problem): ApiProblem | [] => {
    if (!problem.isUnknownField) return problem;
    // A release that runs with the field cannot be using server-side apply.
    const isRefused = method === "helm-server-side" && !(caveat && valueAt(old?.body, ...problem.path) !== undefined);
    if (isRefused) return { ...problem, help: caveat ? `${problem.help} Note that ${caveat}.` : problem.help };
    if (originFileOf(object)?.repoPath === undefined) return [];
    return { ...problem, rule: "field-dropped", message: `${problem.message}, so the API server drops it` };
  });
}

/** One rule's problems in a rendered resource whose kind Flux or a CRD in Git defines. */
export async function renderedProblems(
  rule: ApiProblem["rule"],
  object: Resource,
  helm: RenderedRelease,
  context: ResourceContext,
): Promise<ProblemDetails[]> {
  const { declared } = context;
  if (!canValidate(object) || !declared.api.servedVersions(object.group, object.kind) || bringsCrdOf(helm, object))
    return [];
  return (await problemsInChart(declared.api, object, helm, context))
    .filter((problem) => problem.rule === rule)
    .map((problem) => describeApiProblem(declared, object, problem))
    .map((problem) => ({ ...problem, cause: `${helm.chart.name} ${problem.detail}` }));
}
