import type { AppliedObject, Applier, Cluster } from "../../cluster/model.js";
import { uniqueBy } from "../../core/collections.js";
import { type FieldPath, leavesOf } from "../../core/json.js";
import { describeObject, isSecret } from "../../core/kube-object.js";
import { nearest } from "../../core/nearest.js";
import { isValidVariableName, SubstitutionError, type VariableUse } from "../../substitution/envsubst.js";
import { type Fault, rejected, type Site, specSite } from "../observation.js";

const ESCAPE_HELP =
  "write $${…} to keep the text, or annotate the object kustomize.toolkit.fluxcd.io/substitute: disabled";

/** The fields of an object, before substitution, whose text holds `expression`. */
export function fieldsHolding(object: AppliedObject, expression: string): [FieldPath, string][] {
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

function isStrict({ install, behaviours, flux }: Cluster): boolean {
  // With no version known, an error would rest on a guess.
  return (
    install.featureGate("kustomize-controller", "StrictPostBuildSubstitutions") ??
    (flux !== null && behaviours.substitutesStrictly)
  );
}

function undefinedVariables(cluster: Cluster, applier: Applier, object: AppliedObject): Fault[] {
  const isFatal = ({ failsWhenStrict }: VariableUse): boolean =>
    isStrict(cluster) &&
    (failsWhenStrict === "always" || (failsWhenStrict === "from-2.9" && cluster.behaviours.strictCoversAllForms));
  const uses = object.uses.filter((use) => use.outcome === "blanked" || isFatal(use));
  return uniqueBy([...uses.filter(isFatal), ...uses], ({ name }) => name).map((use): Fault => {
    const meant = nearest(use.name, applier.variables?.values.keys() ?? []);
    const subject = describeObject(object);
    const effect = isFatal(use) ? `${describeObject(applier)} fails` : "Flux replaces it with nothing";
    return {
      ...(isFatal(use) ? { ...rejected(object), severity: "error" } : { subject, object }),
      rule: "variable-undefined",
      detail: use.name,
      message: `${subject} uses \${${use.name}}, which is not set, so ${effect}`,
      help: meant ? `did you mean \${${meant}}? Otherwise ${ESCAPE_HELP}` : `set it in postBuild, or ${ESCAPE_HELP}`,
      notes: isFatal(use) ? [`Flux will log: variable not set (strict mode): "${use.name}"`] : [],
      sites: [
        siteOf(object, `\${${use.name}${use.bare ? "}" : ""}`, "not set"),
        ...specSite(applier, ["postBuild"], "the variables come from here"),
      ],
    };
  });
}

function brokenSubstitution(applier: Applier, object: AppliedObject, error: Error): Fault {
  const isSyntax = error instanceof SubstitutionError;
  const expression = isSyntax ? error.expression : (object.uses[0]?.expression ?? "${");
  const cause = isSyntax
    ? `${error.message}${isSecret(object) ? "" : ` in ${expression.split("\n")[0]}`}`
    : `the values of its variables break its YAML (${error.message})`;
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

export function substitutionFaults(cluster: Cluster, applier: Applier): Fault[] {
  const subject = describeObject(applier);
  const badNames = [...(applier.variables?.values ?? [])].filter(
    ([name]) => !isValidVariableName(name) && applier.objects.length > 0,
  );
  return [
    ...badNames.map(
      ([name, { setBy, path }]): Fault => ({
        rule: "build-failed",
        subject,
        detail: name,
        message: `${subject} does not build: "${name}" is not a valid variable name`,
        help: "every key of a substituteFrom object counts, used or not: use only letters, digits and _",
        sites: setBy ? [{ object: setBy, path, part: "key", label: "" }] : [],
        stops: applier.id,
      }),
    ),
    ...applier.objects.flatMap((object) => {
      const blanked = undefinedVariables(cluster, applier, object);
      const isExplained = !object.substitutionError || blanked.some(({ isFatal }) => isFatal);
      return isExplained ? blanked : [brokenSubstitution(applier, object, object.substitutionError)];
    }),
  ];
}
