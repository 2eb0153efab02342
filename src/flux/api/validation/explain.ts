import {
  type FieldPath,
  formatPath,
  type Json,
  leavesOf,
  listAt,
  objectAt,
  startsWithPath,
  stringsAt,
} from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import { type KubeObject, splitApiVersion } from "../../kube-object.js";
import { type ApiProblem, invalid, type ProblemText } from "../api-problem.js";
import { type Schema, schemaAt } from "../schema.js";
import { addedIn, suggestField } from "./unknown-field.js";
import type { Violation } from "./violations.js";

// No text here quotes a value of the object: substitution can put a Secret's value in any field.

const NOUNS: Readonly<Record<string, string>> = {
  string: "a string",
  integer: "a whole number",
  number: "a number",
  boolean: "a boolean",
  object: "a map",
  array: "a list",
};

const BOUNDS: Readonly<Record<string, readonly [problem: string, need: string, unit: string]>> = {
  minLength: ["is too short", "at least", " character"],
  maxLength: ["is too long", "at most", " character"],
  minItems: ["has too few items", "at least", " item"],
  maxItems: ["has too many items", "at most", " item"],
  minProperties: ["has too few keys", "at least", " key"],
  maxProperties: ["has too many keys", "at most", " key"],
  minimum: ["is too small", "at least", ""],
  maximum: ["is too large", "at most", ""],
  exclusiveMinimum: ["is too small", "more than", ""],
  exclusiveMaximum: ["is too large", "less than", ""],
  multipleOf: ["is not allowed", "a multiple of", ""],
};

function typeOf(value: Json): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function durationHelp(pattern: Json | undefined): string | undefined {
  const units = /\((ms\|s\|m(?:\|h)?)\)\)\+\$$/.exec(typeof pattern === "string" ? pattern : "")?.[1];
  return units && `Write a duration with a unit, such as 5m or 30s. The units are ${listOf(units.split("|"))}.`;
}

function typeHelp({ value, schema }: Violation, wanted: string): string {
  if (value === null) return `Give it ${wanted}, or remove it.`;
  if (schema.type === "string" && typeof value !== "object") return durationHelp(schema.pattern) ?? "Put it in quotes.";
  if (schema.type === "boolean") return "Write true or false, without quotes. Flux reads yes, no, on and off as text.";
  if (schema.type === "array") return "Start each item with `- `.";
  return `Write ${wanted}${typeof value === "string" && schema.type !== "object" ? ", without quotes" : ""}.`;
}

function explainType(violation: Violation, field: string): ProblemText {
  const { value, schema } = violation;
  const wanted = NOUNS[String(schema.type)] ?? "a whole number or a string";
  const help = typeHelp(violation, wanted);
  if (value !== null) return { message: `has ${NOUNS[typeOf(value)]} for ${field}, which must be ${wanted}`, help };
  const fluxSays = `${field} in body must be of type ${schema.type ?? "integer,string"}: "null"`;
  return { message: `leaves ${field} null, where it must be ${wanted}`, help, fluxSays };
}

function explainEnum(object: KubeObject, { path, value, schema }: Violation, field: string): ProblemText {
  const allowed = listAt(schema, "enum").map((each) => (typeof each === "string" && each) || JSON.stringify(each));
  const added = addedIn(object, (root) => listAt(schemaAt(root, path), "enum").includes(value));
  const meant = typeof value === "string" ? nearest(value, allowed) : undefined;
  const hint = added ? `That value came with Flux ${added}. ` : meant ? `Did you mean ${meant}? ` : "";
  return { message: `has an unsupported value for ${field}`, help: `${hint}It takes ${listOf(allowed, 12)}.` };
}

function explainUnknown(object: KubeObject, definedBy: string, { path }: Violation, help: string): ProblemText {
  const api = `${object.kind} ${splitApiVersion(object.apiVersion).version}`;
  return {
    message: `sets ${formatPath(path)}, which is not a field of ${api} in ${definedBy}`,
    help,
    fluxSays: `.${formatPath(path)}: field not declared in schema`,
  };
}

function explain(object: KubeObject, violation: Violation): ProblemText {
  const { keyword, path, schema } = violation;
  const field = formatPath(path) || "the object";
  switch (keyword) {
    case "type":
      return explainType(violation, field);
    case "enum":
      return explainEnum(object, violation, field);
    case "required":
      return {
        message: `lacks the required field ${field}`,
        help: `Add ${path.at(-1)}.`,
        fluxSays: `${field}: Required value`,
      };
    case "pattern":
      return {
        message: `has a malformed value for ${field}`,
        help: durationHelp(schema.pattern) ?? `It must match ${schema.pattern}`,
        fluxSays: `${field} in body should match '${schema.pattern}'`,
      };
    case "duplicate": {
      const what = listOf(stringsAt(schema, "x-kubernetes-list-map-keys")) || "value";
      return {
        message: `repeats the ${what} of an earlier item at ${field}`,
        help: "Remove or merge the repeated item.",
      };
    }
  }
  const bound = BOUNDS[keyword];
  if (!bound)
    return {
      message: `has a value for ${field} that fits none of the forms that its schema allows`,
      help: "Compare it with the oneOf, anyOf, allOf or not of this field in the CRD.",
    };
  const [problem, need, unit] = bound;
  const limit = schema[keyword.replace("exclusiveM", "m")];
  const plural = unit && limit !== 1 ? "s" : "";
  return { message: `has a value for ${field} that ${problem}`, help: `It takes ${need} ${limit}${unit}${plural}.` };
}

/**
 * After a move to `chartRef`, a patch that still sets a field of `spec.chart` brings that map back without its required
 * fields. The mistake is the patch, and not those fields.
 */
function chartBesideChartRef({ kind, body }: KubeObject, violations: readonly Violation[]): ApiProblem | undefined {
  const chart = objectAt(body, "spec", "chart");
  if (kind !== "HelmRelease" || !chart || !objectAt(body, "spec", "chartRef")) return undefined;
  if (!violations.some(isMissingFromChart) || violations.some(({ path }) => path[1] === "chartRef")) return undefined;
  const [path = CHART] = [...leavesOf(chart, CHART)].map(([leaf]) => leaf);
  const whereTo = path.at(-1) === "version" ? " Set the version on the object that chartRef names." : "";
  return invalid(path, "beside chartRef", {
    message: `has spec.chartRef, but still sets ${formatPath(path)}`,
    help: `Remove spec.chart here: a HelmRelease cannot have both.${whereTo}`,
  });
}

const CHART: FieldPath = ["spec", "chart"];

function isMissingFromChart({ keyword, path }: Violation): boolean {
  return keyword === "required" && startsWithPath(path, CHART);
}

export function explainViolations(
  object: KubeObject,
  definedBy: string,
  root: Schema,
  violations: readonly Violation[],
): ApiProblem[] {
  const unknown = violations.filter(({ keyword }) => keyword === "unknown");
  const suggestions = new Map(unknown.map((violation) => [violation, suggestField(object, root, violation)]));
  const keysOf = (path: FieldPath = []): FieldPath => path.filter((step) => typeof step === "string");
  // A misspelt or misplaced field is one mistake, even if it leaves a required field out or its parent empty.
  const isAccountedFor = ({ keyword, path, value }: Violation): boolean =>
    (keyword === "required" || value === null) &&
    [...suggestions.values()].some(({ meant }) => startsWithPath(keysOf(meant), keysOf(path)));
  const leftover = chartBesideChartRef(object, violations);
  const problems = violations
    .filter((violation) => !isAccountedFor(violation) && !(leftover && startsWithPath(violation.path, CHART)))
    .map((violation) => {
      const help = suggestions.get(violation)?.help;
      const explanation = help ? explainUnknown(object, definedBy, violation, help) : explain(object, violation);
      return invalid(violation.path, violation.keyword, explanation);
    });
  return leftover ? [leftover, ...problems] : problems;
}
