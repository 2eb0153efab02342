import type { AppliedObject, Applier, Cluster } from "../../cluster/model.js";
import { uniqueBy } from "../../core/collections.js";
import { type FieldPath, leavesOf } from "../../core/json.js";
import { describeObject, isCrd, isSecret, toKubeObject } from "../../core/kube-object.js";
import { nearest } from "../../core/nearest.js";
import { isValidVariableName, SubstitutionError, type VariableUse } from "../../substitution/envsubst.js";
import { orYamlError, parseYaml } from "../../yaml/parse.js";
import { YamlError } from "../../yaml/text.js";
import { type Fault, rejected, type Site, specSite } from "../observation.js";

const ESCAPE_HELP =
  "write $${…} to keep the text, or annotate the object kustomize.toolkit.fluxcd.io/substitute: disabled";

/** The fields of an object, before substitution, whose text holds `expression`. */
function fieldsHolding(object: AppliedObject, expression: string): [FieldPath, string][] {
  const body = "built" in object.provenance ? object.provenance.built.body : object.body;
  const holds = (text: unknown): text is string =>
    typeof text === "string" && text.replaceAll("$$", "").includes(expression);
  return [...leavesOf(body)].flatMap(([path, value]): [FieldPath, string][] =>
    holds(value) || path.some(holds) ? [[path, String(value)]] : [],
  );
}

function siteOf(object: AppliedObject, expression: string, label: string): Site {
  const start = /^\$\{[^\s}]*\}?/.exec(expression)?.[0] ?? "${";
  const [path = []] = fieldsHolding(object, start)[0] ?? [];
  return { object, path, inside: { text: start }, label };
}

export function isStrict({ install, behaviours }: Cluster): boolean {
  return install.featureGate("kustomize-controller", "StrictPostBuildSubstitutions") ?? behaviours.substitutesStrictly;
}

function failsOn(cluster: Cluster, { failsWhenStrict }: VariableUse): boolean {
  const isCovered =
    failsWhenStrict === "always" || (failsWhenStrict === "from-2.9" && cluster.behaviours.strictCoversAllForms);
  return isCovered && isStrict(cluster);
}

/** The fields of an object that use a variable, in any form. */
export function fieldsUsing(object: AppliedObject, name: string): FieldPath[] {
  return object.uses
    .filter((use) => use.name === name)
    .flatMap(({ bare }) => fieldsHolding(object, `\${${name}${bare ? "}" : ""}`).map(([path]) => path));
}

/** The descriptions in a CRD's schema are prose for `kubectl explain`, and seldom the user's own. */
function isOnlyInProse(object: AppliedObject, { name }: VariableUse): boolean {
  return isCrd(object) && fieldsUsing(object, name).every((path) => path.at(-1) === "description");
}

/** The author's quotes are gone before Flux substitutes, but a variable can bring new ones. */
export function howToKeepText(expression: string): string {
  return `define a variable quote: '"' and write \${quote}${expression}\${quote}`;
}

function undefinedVariable(cluster: Cluster, applier: Applier, object: AppliedObject, use: VariableUse): Fault {
  const { name, bare } = use;
  const isNameless = object.name === "" && "built" in object.provenance;
  const subject = describeObject(isNameless ? toKubeObject(object.provenance.built.body) : object);
  const meant = name.length > 2 ? nearest(name, applier.variables?.values.keys() ?? []) : undefined;
  const lead = `${subject} uses \${${name}}, which is not set`;
  const blanked: Fault = {
    rule: "variable-undefined",
    subject,
    object,
    detail: name,
    cause: name,
    message: `${lead}, so Flux replaces it with nothing`,
    help: meant ? `did you mean \${${meant}}? Otherwise ${ESCAPE_HELP}` : `set it in postBuild, or ${ESCAPE_HELP}`,
    sites: [
      siteOf(object, `\${${name}${bare ? "}" : ""}`, "not set"),
      ...specSite(applier, ["postBuild"], "the variables come from here"),
    ],
  };
  if (!failsOn(cluster, use)) return blanked;
  return {
    ...blanked,
    ...rejected(object),
    subject,
    severity: "error",
    message: `${lead}, so ${describeObject(applier)} fails`,
    notes: [
      `Flux will log: variable not set (strict mode): "${name}"`,
      ...(cluster.flux ? [] : ["no Flux version is known; before 2.9 it is by default replaced with nothing"]),
    ],
  };
}

function undefinedVariables(cluster: Cluster, applier: Applier, object: AppliedObject): Fault[] {
  const fatal = object.uses.filter((use) => failsOn(cluster, use));
  const blanked = object.uses.filter((use) => use.outcome === "blanked" && !isOnlyInProse(object, use));
  return uniqueBy([...fatal, ...blanked], ({ name }) => name).map((use) =>
    undefinedVariable(cluster, applier, object, use),
  );
}

/** The variable that most likely breaks the YAML: one whose value is no scalar, or else one that is blanked. */
function suspectOf({ variables }: Applier, { uses }: AppliedObject): VariableUse | undefined {
  const isNoScalar = ({ name }: VariableUse): boolean =>
    orYamlError(() => parseYaml(`key: ${variables?.values.get(name)?.text ?? ""}`, "go")) instanceof YamlError;
  return uses.find(isNoScalar) ?? uses.find(({ outcome }) => outcome === "blanked") ?? uses[0];
}

function brokenSubstitution(applier: Applier, object: AppliedObject, error: Error): Fault {
  const isSyntax = error instanceof SubstitutionError;
  const suspect = isSyntax ? undefined : suspectOf(applier, object);
  const expression = isSyntax ? error.expression : (suspect?.expression ?? "${");
  const cause = isSyntax
    ? `${error.message}${isSecret(object) ? "" : ` in ${expression.split("\n")[0]}`}`
    : `${suspect ? `the value of \${${suspect.name}}` : "a variable's value"} breaks its YAML (${error.message})`;
  return {
    ...rejected(object),
    rule: "build-failed",
    detail: error.message,
    message: `${describeObject(applier)} does not build: substitution fails for ${describeObject(object)}: ${cause}`,
    help: isSyntax
      ? ESCAPE_HELP
      : "put quotes into the variable's value, since those around a placeholder do not survive",
    sites: [siteOf(object, expression, "")],
  };
}

function invalidNames(applier: Applier): Fault[] {
  const subject = describeObject(applier);
  // Names are checked as each object is substituted.
  const variables = applier.objects.length > 0 ? [...(applier.variables?.values ?? [])] : [];
  return variables
    .filter(([name]) => !isValidVariableName(name))
    .map(([name, { setBy, path }]) => ({
      rule: "build-failed",
      subject,
      detail: name,
      message: `${subject} does not build: "${name}" is not a valid variable name`,
      help: "every key of a substituteFrom object counts, used or not: use only letters, digits and _",
      notes: [`Flux will log: '${name}' var name is invalid`],
      sites: setBy ? [{ object: setBy, path, part: "key", label: "" }] : specSite(applier, ["postBuild"], ""),
      stops: applier.id,
    }));
}

export function substitutionFaults(cluster: Cluster, applier: Applier): Fault[] {
  return [
    ...invalidNames(applier),
    ...applier.objects.flatMap((object) => [
      ...undefinedVariables(cluster, applier, object),
      ...(object.substitutionError ? [brokenSubstitution(applier, object, object.substitutionError)] : []),
    ]),
  ];
}
