import type { Declared, Resource } from "../../build/declared/model.js";
import { originOf } from "../../build/origins/assignments.js";
import { fieldsOfStruct, NEWEST_MINOR, type Type, typeOfKind } from "../../flux/api/kubernetes/types.js";
import { describeObject, isHelmRelease } from "../../flux/kube-object.js";
import type { VariableUse } from "../../flux/substitution/envsubst.js";
import { type FieldPath, type Json, leavesOf, valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { setBuild, setTag } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { howToKeepText } from "../shared/placeholders.js";

const NOT_TEXT =
  /^(replicas|replicaCount|(min|max)Replica(s|Count)|instances|port|\w+Port|number|weight|\w+Seconds|\w+Threshold|\w+Limit|runAs\w+|fsGroup|enabled|suspend|cpu|memory|storage)$/;

function builtInTypeAt({ apiVersion, kind }: Resource, path: FieldPath): Type | undefined {
  return path.reduce<Type | undefined>(
    (type, step) => {
      if (type?.is === "struct") return fieldsOfStruct(type.name).get(String(step))?.at(-1)?.type;
      return type?.is === "list" || type?.is === "map" ? type.of : undefined;
    },
    typeOfKind(apiVersion, kind, NEWEST_MINOR),
  );
}

/** In a field that takes a number or boolean, the quotes were only there to keep the YAML valid. */
function isNotStringField({ api }: Declared, object: Resource, path: FieldPath): boolean {
  if (path[0] === "metadata" || path[0] === "data" || path[0] === "stringData") return false;
  const type = builtInTypeAt(object, path);
  if (type?.is === "scalar") return type.name !== "string";
  const isFreeForm = isHelmRelease(object) && path[1] === "values";
  // Charts copy these maps to fields that take only strings.
  if (isFreeForm && path.some((step) => /env|labels|annotations|data|config/i.test(String(step)))) return false;
  const isQuantity = path.at(-2) === "limits" || path.at(-2) === "requests" || path.at(-2) === "hard";
  if (isQuantity || NOT_TEXT.test(String(path.at(-1)))) return true;
  return !isFreeForm && api.servedVersions(object.group, object.kind) !== undefined;
}

function typeOf(value: Json): string {
  return value === null ? "null" : `a ${typeof value}`;
}

/** The fields in which the API server accepts only a string. */
function isStringField({ group, kind }: Resource, path: FieldPath): boolean {
  const isData = group === "" && (path[0] === "data" || path[0] === "stringData");
  return isData || (kind !== "HelmRelease" && path.at(-3) === "env" && path.at(-1) === "value");
}

function retyped(object: Resource, path: FieldPath, { name, expression }: VariableUse, value: Json): ProblemDetails {
  const isRefused = value !== null && isStringField(object, path);
  return {
    subject: object,
    // Without list positions, which move.
    detail: `${path.filter((step) => typeof step === "string").join(".")} ${name}`,
    cause: `${name} ${typeOf(value)}`,
    message: `"\${${name}}" in ${describeObject(object)} comes out as ${typeOf(value)}: quotes do not survive substitution`,
    help: `to keep it a string, ${howToKeepText(expression)}${isRefused ? "" : `; if ${typeOf(value)} is meant, drop the quotes`}`,
    notes: isRefused ? ["the API server accepts only a string here, so the apply will fail"] : [],
    locations: [{ object, path, label: `becomes ${typeOf(value)}` }],
  };
}

function retypedIn(declared: Declared, object: Resource): ProblemDetails[] {
  if (object.uses.length === 0 || object.substitutionError || !("built" in object.provenance)) return [];
  return [...leavesOf(object.provenance.built.body)].flatMap(([path, written]) => {
    if (typeof written !== "string" || !written.includes("${")) return [];
    const value = valueAt(object.body, ...path);
    if (value !== null && typeof value !== "number" && typeof value !== "boolean") return [];
    const use = object.uses.find(({ expression }) => written.includes(expression));
    if (!use || use.outcome === "blanked" || isNotStringField(declared, object, path)) return [];
    return originOf(object, path)?.field?.style === "quoted" ? retyped(object, path, use, value) : [];
  });
}

export default defineRule({
  id: "variable-retyped",
  category: "Will fail",
  severity: "warning",
  summary: "A quoted placeholder comes out as a number, boolean or null",
  why: 'Quotes around a placeholder are gone before it is substituted, so `"${BUILD}"` turns `007` into 7.',
  firesWhen: "A quoted placeholder comes out as a number, boolean or null where a string may be intended.",
  safeWay:
    'Define a variable that holds `"`, and put it before and after the placeholder. If a number is meant, drop the quotes.',
  examples: {
    invalid: { merged: [setBuild], change: [setTag('"${BUILD}"')], at: "apps/web.yaml:12", names: "${BUILD}" },
    valid: { when: "with text around it", instead: [setTag('"build-${BUILD}"')] },
  },
  resource: (resource, { declared }) => retypedIn(declared, resource),
});
