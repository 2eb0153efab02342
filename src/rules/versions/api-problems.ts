// What the four rules about APIs and schemas share.

import { isEditable } from "../../cluster/editable.js";
import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { describeResource, isFromChart, isUnknownText, unknownTestOf } from "../../cluster/model.js";
import type { FieldPath } from "../../core/json.js";
import { sameJson, stringAt, valueAt } from "../../core/json.js";
import { splitApiVersion } from "../../core/kube-object.js";
import { fieldSites } from "../../findings/locate.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { rejected } from "../../plan/problem.js";
import type { Inspection } from "../../plan/releases/inspect.js";
import type { ApiProblem } from "../../versions/problem.js";
import { removedFieldsIn } from "../../versions/serving/removed-fields.js";
import { compareApiVersions, isFluxGroup, lifecycleOf } from "../../versions/tables/lifecycle.js";
import { howToKeepText } from "../failures/placeholders.js";

/** Whether the object is written here, in an API that some Flux has, and this cluster has a better one for it. */
function isMigratable(cluster: Cluster, object: AppliedObject): boolean {
  const { group, kind, apiVersion } = object;
  const { version } = splitApiVersion(apiVersion);
  const served = cluster.api.servedVersions(group, kind) ?? [];
  const hasSuccessor = served.some((each) => compareApiVersions(each, version) > 0);
  const isTooNew = served.length > 0 && !served.includes(version);
  return lifecycleOf(group, kind, version) !== undefined && (hasSuccessor || isTooNew) && isEditable(cluster, object);
}

/** A removed field that stayed behind when only the apiVersion was changed, as `flux migrate -f` does. */
function isLeftover(cluster: Cluster, object: AppliedObject, path: FieldPath): boolean {
  const removed = isFluxGroup(object.group) ? removedFieldsIn(object.kind, object.body) : [];
  return removed.some((field) => sameJson([...field], [...path])) && isEditable(cluster, object);
}

/** The usual advice on a number where text belongs is to quote it, which does not work for a placeholder. */
function helpWithRetyped({ body, provenance, uses }: AppliedObject, path: FieldPath): string | undefined {
  const written = "built" in provenance ? stringAt(provenance.built.body, ...path) : undefined;
  const use = uses.find(({ expression }) => expression === written);
  const isRetyped = use && ["number", "boolean"].includes(typeof valueAt(body, ...path));
  return isRetyped ? `quotes do not survive substitution: for text, ${howToKeepText(`\${${use.name}}`)}` : undefined;
}

/** What another cluster serves is not known here. */
function canValidate(object: AppliedObject): boolean {
  const isKnown = !isUnknownText(object, object.apiVersion + object.kind);
  return object.target === "" && object.apiVersion !== "" && !object.substitutionError && isKnown;
}

/** Whether the cluster lacks or deprecates the object's apiVersion. */
export function servingProblem({ api }: Cluster, object: AppliedObject): ApiProblem | undefined {
  return canValidate(object) ? api.servingProblem(object) : undefined;
}

/** What the API server would say about a resource, as far as it concerns one rule. */
export async function apiProblems(
  rule: ApiProblem["rule"],
  cluster: Cluster,
  object: AppliedObject,
): Promise<ProblemDetails[]> {
  if (!canValidate(object)) return [];
  const problems = await cluster.api.problemsOf(object, unknownTestOf(object));
  return problems
    .filter((problem) => problem.rule === rule)
    .map((problem) => describeApiProblem(cluster, object, problem));
}

export function describeApiProblem(cluster: Cluster, object: AppliedObject, problem: ApiProblem): ProblemDetails {
  const { rule, path, message, help, detail, fluxSays } = problem;
  const isRefused = rule === "api-not-served" || rule === "schema-invalid";
  const isRepairable = rule === "schema-invalid" ? isLeftover(cluster, object, path) : isMigratable(cluster, object);
  return {
    ...(isRefused ? rejected(object) : { subject: object, object }),
    detail: isFromChart(object) ? `${object.kind} ${detail}` : detail,
    message: `${describeResource(object)} ${message}`,
    help: helpWithRetyped(object, path) ?? help,
    notes: fluxSays && !isFromChart(object) ? [`Flux will log: ${fluxSays}`] : [],
    sites: fieldSites(object, path),
    repair: isRepairable ? { kind: "migrate-api", object } : undefined,
  };
}

/** Whether the chart itself brings a CRD for the object's API group. */
export function bringsCrdOf({ render }: Inspection, { group }: AppliedObject): boolean {
  return render?.objects?.some(({ body }) => valueAt(body, "spec", "group") === group) ?? false;
}
