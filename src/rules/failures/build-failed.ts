import { NO_REMOTE_BASES, refusesRemoteBases } from "../../build/declared/controller-flags.js";
import { nameLocation, specLocation } from "../../build/declared/locations.js";
import { type Declared, hasOwnObjects, type Owner, type Resource } from "../../build/declared/model.js";
import { spanInLayer } from "../../build/kustomize/inputs.js";
import type { BuildProblem } from "../../build/kustomize/problem.js";
import { describeObject, isSecret } from "../../flux/kube-object.js";
import { isValidVariableName, type VariableUse } from "../../flux/substitution/envsubst.js";
import { SubstitutionError } from "../../flux/substitution/error.js";
import { stringAt } from "../../lib/json.js";
import { orYamlError, parseYaml } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { remove, replace } from "../examples/edits.js";
import { CLAIM, LIST } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { alreadyFailing } from "../shared/already-failing.js";
import { buildProblems, describeBuildProblem } from "../shared/build-problems.js";
import { ESCAPE_HELP, placeholderLocation } from "../shared/placeholders.js";
import { panickingPatches } from "./build-failed/deleting-patches.js";

/** Kustomize passes an object with no apiVersion, and the controller then refuses it. */
function incompleteObjects(owner: Owner): ProblemDetails[] {
  return owner.objects
    .filter(({ body }) => !stringAt(body, "apiVersion") || !stringAt(body, "metadata", "name"))
    .map((object) => ({
      ...rejected(object),
      message: `${describeObject(owner)} does not build: ${describeObject(object)} has no ${object.apiVersion ? "name that is a string" : "apiVersion"}`,
      help: "complete the object",
      locations: [nameLocation(object, "")],
    }));
}

/** Whether the flag also stops a single file that is fetched over HTTP is not known, so those are let through. */
function refusedRemoteBases(declared: Declared, { inputs, target }: Owner): BuildProblem[] {
  if (!inputs?.remotes.length || target !== "" || !refusesRemoteBases(declared)) return [];
  return inputs.remotes
    .filter(({ role, entry }) => role !== "data" && role !== "patch" && !/\.(ya?ml|json)(\?|$)/.test(entry))
    .map(({ entry, layer, path }) => ({
      rule: "build-failed",
      cause: `${entry} is a remote base, and kustomize-controller runs with ${NO_REMOTE_BASES}`,
      help: "give it a GitRepository and a Kustomization of its own, or copy its files in",
      ...spanInLayer(layer, path),
    }));
}

/** The variable that most likely breaks the YAML: one whose value is no scalar, or else one that is unset. */
function suspectOf({ variables }: Owner, { uses }: Resource): VariableUse | undefined {
  const isNoScalar = ({ name }: VariableUse): boolean =>
    orYamlError(() => parseYaml(`key: ${variables?.values.get(name)?.text ?? ""}`, "go")) instanceof YamlError;
  return uses.find(isNoScalar) ?? uses.find(({ outcome }) => outcome === "blanked") ?? uses[0];
}

function brokenSubstitution(owner: Owner, object: Resource, error: Error): ProblemDetails {
  const isSyntax = error instanceof SubstitutionError;
  const suspect = isSyntax ? undefined : suspectOf(owner, object);
  const expression = isSyntax ? error.expression : (suspect?.expression ?? "${");
  const cause = isSyntax
    ? `${error.message}${isSecret(object) ? "" : ` in ${expression.split("\n")[0]}`}`
    : `${suspect ? `the value of \${${suspect.name}}` : "a variable's value"} breaks its YAML (${error.message})`;
  return {
    ...rejected(object),
    detail: error.message,
    message: `${describeObject(owner)} does not build: substitution fails for ${describeObject(object)}: ${cause}`,
    help: isSyntax
      ? ESCAPE_HELP
      : "put the quotes inside the variable's value, because kustomize drops those around a placeholder",
    locations: [placeholderLocation(object, expression, "")],
  };
}

function invalidNames(owner: Owner): ProblemDetails[] {
  // Names are checked as each object is substituted.
  const variables = owner.objects.length > 0 ? [...(owner.variables?.values ?? [])] : [];
  return variables
    .filter(([name]) => !isValidVariableName(name))
    .map(([name, { setBy, path }]) => ({
      subject: owner,
      detail: name,
      message: `${describeObject(owner)} does not build: "${name}" is not a valid variable name`,
      help: "use only letters, digits and _ in every key of a substituteFrom object, even an unused one",
      notes: [`Flux will log: '${name}' var name is invalid`],
      locations: setBy ? [{ object: setBy, path, part: "key", label: "" }] : specLocation(owner, ["postBuild"], ""),
      stops: owner.id,
    }));
}

export default defineRule({
  id: "build-failed",
  category: "Will fail",
  severity: "error",
  summary: "A Kustomization does not build",
  why: "A Kustomization that does not build applies and prunes nothing until it does.",
  firesWhen:
    "Its path is missing, a scanned file holds no object, kustomize fails, a `${…}` is not valid substitution, or `--no-remote-bases` forbids a base. It is a warning when the Kustomization already failed at the base, and so keeps the change from deploying; the rest is then checked without the broken files.",
  safeWay: "Fix what the finding points at; `preflux build NAME` shows the result.",
  headline: "Will fail",
  examples: {
    invalid: { change: [remove(CLAIM)], at: "apps/uploads.yaml:1", names: "apps/uploads.yaml" },
    valid: {
      when: "when it is removed from resources too",
      also: [replace(LIST, "  - uploads.yaml")],
      leaves: "data-loss",
    },
  },
  owner(owner, { declared }) {
    const refused = refusedRemoteBases(declared, owner).map((each) => describeBuildProblem(declared, owner, each));
    const early = [...buildProblems(declared, owner, "build-failed"), ...refused, ...panickingPatches(declared, owner)];
    if (!hasOwnObjects(owner)) return early;
    const unsubstituted = owner.objects.flatMap((object) =>
      object.substitutionError ? brokenSubstitution(owner, object, object.substitutionError) : [],
    );
    return [...early, ...incompleteObjects(owner), ...invalidNames(owner), ...unsubstituted];
  },
  plan: alreadyFailing,
});
