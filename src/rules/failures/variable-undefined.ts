import { substitutesStrictly } from "../../build/declared/controller-flags.js";
import { isInCheckout } from "../../build/declared/editable.js";
import { specLocation } from "../../build/declared/locations.js";
import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { bodyBeforeSubstitution, hasOwnObjects, originFileOf } from "../../build/declared/model.js";
import { describeObject, isCrd, toKubeObject } from "../../flux/kube-object.js";
import type { VariableUse } from "../../flux/substitution/envsubst.js";
import { uniqueBy } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { nearest } from "../../lib/nearest.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { setBuild, setTag } from "../examples/repository.js";
import { type Context, defineRule } from "../rule.js";
import { ESCAPE_HELP, fieldsUsing, placeholderLocation } from "../shared/placeholders.js";

function failsOn(declared: Declared, { failsWhenStrict }: VariableUse): boolean {
  const isCovered =
    failsWhenStrict === "always" || (failsWhenStrict === "from-2.9" && declared.behaviours.strictCoversAllForms);
  return isCovered && substitutesStrictly(declared);
}

/** The descriptions in a CRD's schema are prose for `kubectl explain`, and seldom the user's own. */
function isOnlyInProse(object: Resource, { name }: VariableUse): boolean {
  return isCrd(object) && fieldsUsing(object, name).every((path) => path.at(-1) === "description");
}

/** A similar name is set, so either that or the placeholder is misspelt. The one that is used elsewhere is right. */
function helpForTypo({ declared, before }: Context, owner: Owner, name: string, similar: string): string {
  const isUsedIn = (each: Owner | undefined, wanted: string): boolean =>
    each?.objects.some(({ uses }) => uses.some((use) => use.name === wanted)) ?? false;
  const old = before?.declared.owners.get(owner.id);
  const isSetElsewhere = (wanted: string): boolean =>
    [old, ...declared.owners.values()].some((each) => each !== owner && each?.variables?.values.has(wanted));
  const placeholder = `did you mean \${${similar}}?`;
  if (isUsedIn(owner, similar)) return `${placeholder} Otherwise ${ESCAPE_HELP}`;
  if (isSetElsewhere(similar) && !isSetElsewhere(name)) return `${placeholder} Otherwise ${ESCAPE_HELP}`;
  if (isSetElsewhere(name) || isUsedIn(old, name))
    return `the variable ${similar} is set and never used: rename it to ${name}`;
  return `the variable ${similar} is set and never used: correct whichever of ${similar} and ${name} is misspelt`;
}

function undefinedVariable(context: Context, owner: Owner, object: Resource, use: VariableUse): ProblemDetails {
  const { declared } = context;
  const { name, bare } = use;
  const subject = object.name === "" ? toKubeObject(bodyBeforeSubstitution(object)) : object;
  const meant = name.length > 2 ? nearest(name, owner.variables?.values.keys() ?? []) : undefined;
  const lead = `${describeObject(subject)} uses \${${name}}, which is not set`;
  const blanked: ProblemDetails = {
    subject,
    object,
    detail: name,
    cause: name,
    message: `${lead}, so Flux replaces it with an empty string`,
    help: meant ? helpForTypo(context, owner, name, meant) : `set it in postBuild, or ${ESCAPE_HELP}`,
    locations: [
      placeholderLocation(object, `\${${name}${bare ? "}" : ""}`, "not set"),
      ...specLocation(owner, ["postBuild"], "the variables come from here"),
    ],
  };
  if (!failsOn(declared, use)) return blanked;
  return {
    ...blanked,
    ...rejected(object),
    subject,
    severity: "error",
    message: `${lead}, so ${describeObject(owner)} fails`,
    notes: [
      `Flux will log: variable not set (strict mode): "${name}"`,
      ...(declared.flux
        ? []
        : ["no Flux version is known; before 2.9, Flux by default replaces it with an empty string"]),
    ],
  };
}

/** The object is new, but its unset variable comes from a shared file or patch and is already unset in others. */
function isAlreadyLeftBlank(base: Declared, object: Resource, { name }: VariableUse): boolean {
  if (base.index.get(object.key)) return false;
  const file = originFileOf(object);
  const isNewlyWritten = !isInCheckout(base, file) && textOf(file).includes(`\${${name}`);
  const blanksIt = ({ uses }: Resource): boolean => uses.some((use) => use.name === name && use.outcome === "blanked");
  return !isNewlyWritten && base.index.all.some(blanksIt);
}

export default defineRule({
  id: "variable-undefined",
  category: "Will fail",
  severity: "warning",
  summary: "A variable is not set, so substitution empties it or fails",
  why: "`postBuild` replaces an unset `${NAME}` with an empty string, in scripts too. From Flux 2.9, or with `StrictPostBuildSubstitutions`, the Kustomization fails instead.",
  firesWhen:
    "A variable is not set, and preflux can read the key names of every source of variables. An error if Flux substitutes strictly, or if the empty value makes it fail.",
  safeWay: "Set it, give a default as in `${NAME:=x}`, or write `$${NAME}` to keep the text.",
  headline: "Will fail",
  examples: {
    invalid: { merged: [setBuild], change: [setTag("v${VERSION}")], at: "apps/web.yaml:12", names: "${VERSION}" },
    valid: { when: "with a default", instead: [setTag("v${VERSION:=1}")] },
  },
  owner(owner, context) {
    const { declared, before } = context;
    return (hasOwnObjects(owner) ? owner.objects : []).flatMap((object) => {
      const fatal = object.uses.filter((use) => failsOn(declared, use));
      const blanked = object.uses.filter((use) => use.outcome === "blanked" && !isOnlyInProse(object, use));
      return uniqueBy([...fatal, ...blanked], ({ name }) => name).map((use) => ({
        ...undefinedVariable(context, owner, object, use),
        isNew: before && !fatal.includes(use) && isAlreadyLeftBlank(before.declared, object, use) ? false : undefined,
      }));
    });
  },
});
