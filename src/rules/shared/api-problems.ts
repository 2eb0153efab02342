// What the API server would say about an object.

import { isEditable } from "../../build/declared/editable.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { describeResource, isFromChart, isUnknownText, unknownTestOf } from "../../build/declared/model.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import { fieldLocations } from "../../build/origins/locate.js";
import type { ApiProblem } from "../../flux/api/api-problem.js";
import { removedFieldsIn } from "../../flux/api/serving/removed-fields.js";
import { qualifiedName, splitApiVersion } from "../../flux/kube-object.js";
import { compareApiVersions, isFluxGroup, lifecycleOf } from "../../flux/tables/lifecycle.js";
import { type FieldPath, sameJson, stringAt, valueAt } from "../../lib/json.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { howToKeepText } from "./placeholders.js";

/** Whether `preflux fix` can move the object to a Flux API version that suits this cluster better. */
function isMigratable(declared: Declared, object: Resource): boolean {
  const { group, kind, apiVersion } = object;
  const { version } = splitApiVersion(apiVersion);
  const served = declared.api.servedVersions(group, kind) ?? [];
  const hasSuccessor = served.some((each) => compareApiVersions(each, version) > 0);
  const isTooNew = served.length > 0 && !served.includes(version);
  return lifecycleOf(group, kind, version) !== undefined && (hasSuccessor || isTooNew) && isEditable(declared, object);
}

/** A removed field that stayed behind when only the apiVersion was changed, as `flux migrate -f` does. */
function isLeftover(declared: Declared, object: Resource, path: FieldPath): boolean {
  const removed = isFluxGroup(object.group) ? removedFieldsIn(object.kind, object.body) : [];
  return removed.some((field) => sameJson([...field], [...path])) && isEditable(declared, object);
}

/** The usual advice on a number where text belongs is to quote it, which does not work for a placeholder. */
export function helpWithRetyped({ body, provenance, uses }: Resource, path: FieldPath): string | undefined {
  const written = "built" in provenance ? stringAt(provenance.built.body, ...path) : undefined;
  const use = uses.find(({ expression }) => expression === written);
  const isRetyped = use && ["number", "boolean"].includes(typeof valueAt(body, ...path));
  return isRetyped
    ? `quotes do not survive substitution: for a string, ${howToKeepText(`\${${use.name}}`)}`
    : undefined;
}

/** An object that `kubeConfig` sends to another cluster cannot be validated, because its APIs are unknown. */
export function canValidate(object: Resource): boolean {
  const isKnown = !isUnknownText(object, object.apiVersion + object.kind);
  return object.target === "" && object.apiVersion !== "" && !object.substitutionError && isKnown;
}

/** Whether the cluster lacks or deprecates the object's apiVersion. */
export function servingProblem({ api }: Declared, object: Resource): ApiProblem | undefined {
  return canValidate(object) ? api.servingProblem(object) : undefined;
}

/** What the API server would say about a resource, as far as it concerns one rule. */
export async function apiProblems(
  rule: ApiProblem["rule"],
  declared: Declared,
  object: Resource,
): Promise<ProblemDetails[]> {
  if (!canValidate(object)) return [];
  const problems = await declared.api.problemsOf(object, unknownTestOf(object));
  return problems.filter((each) => each.rule === rule).map((each) => describeApiProblem(declared, object, each));
}

export function describeApiProblem(declared: Declared, object: Resource, problem: ApiProblem): ProblemDetails {
  const { rule, path, message, help, detail, fluxSays } = problem;
  const isRefused = rule === "api-not-served" || rule === "schema-invalid";
  const isRepairable = rule === "schema-invalid" ? isLeftover(declared, object, path) : isMigratable(declared, object);
  return {
    ...(isRefused ? rejected(object) : { subject: object, object }),
    detail: isFromChart(object) ? `${object.kind} ${detail}` : detail,
    message: `${describeResource(object)} ${message}`,
    help: helpWithRetyped(object, path) ?? help,
    notes: fluxSays && !isFromChart(object) ? [`Flux will log: ${fluxSays}`] : [],
    locations: fieldLocations(object, path),
    repair: isRepairable ? { kind: "migrate-api", object } : undefined,
  };
}

/** Whether the chart itself brings a CRD for the object's API group. */
export function bringsCrdOf({ render }: RenderedRelease, { group }: Resource): boolean {
  return render?.objects?.some(({ body }) => valueAt(body, "spec", "group") === group) ?? false;
}

export function dryRunFailure(object: Resource, refusal: string): string {
  return `Flux will log: ${object.kind}/${qualifiedName(object)} dry-run failed (Invalid): ${refusal}`;
}
