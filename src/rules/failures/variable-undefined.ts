import { substitutesStrictly } from "../../cluster/controller-flags.js";
import { isInCheckout } from "../../cluster/editable.js";
import type { AppliedObject, Applier, Cluster } from "../../cluster/model.js";
import { bodyBeforeSubstitution, hasOwnObjects, originFileOf } from "../../cluster/model.js";
import { specSite } from "../../cluster/sites.js";
import { uniqueBy } from "../../core/collections.js";
import { describeObject, isCrd, toKubeObject } from "../../core/kube-object.js";
import { nearest } from "../../core/nearest.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { textOf } from "../../sources/place.js";
import type { VariableUse } from "../../substitution/envsubst.js";
import { append } from "../examples/edits.js";
import { APPS, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { ESCAPE_HELP, fieldsUsing, placeholderSite } from "./placeholders.js";

function failsOn(cluster: Cluster, { failsWhenStrict }: VariableUse): boolean {
  const isCovered =
    failsWhenStrict === "always" || (failsWhenStrict === "from-2.9" && cluster.behaviours.strictCoversAllForms);
  return isCovered && substitutesStrictly(cluster);
}

/** The descriptions in a CRD's schema are prose for `kubectl explain`, and seldom the user's own. */
function isOnlyInProse(object: AppliedObject, { name }: VariableUse): boolean {
  return isCrd(object) && fieldsUsing(object, name).every((path) => path.at(-1) === "description");
}

function undefinedVariable(
  cluster: Cluster,
  applier: Applier,
  object: AppliedObject,
  use: VariableUse,
): ProblemDetails {
  const { name, bare } = use;
  const subject = object.name === "" ? toKubeObject(bodyBeforeSubstitution(object)) : object;
  const meant = name.length > 2 ? nearest(name, applier.variables?.values.keys() ?? []) : undefined;
  const lead = `${describeObject(subject)} uses \${${name}}, which is not set`;
  const blanked: ProblemDetails = {
    subject,
    object,
    detail: name,
    cause: name,
    message: `${lead}, so Flux replaces it with nothing`,
    help: meant ? `did you mean \${${meant}}? Otherwise ${ESCAPE_HELP}` : `set it in postBuild, or ${ESCAPE_HELP}`,
    sites: [
      placeholderSite(object, `\${${name}${bare ? "}" : ""}`, "not set"),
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

/** A new object gets, from a shared file or patch, a variable that this cluster already leaves blank in others. */
function isAlreadyLeftBlank(base: Cluster, object: AppliedObject, { name }: VariableUse): boolean {
  if (base.index.get(object.key)) return false;
  const file = originFileOf(object);
  const isNewlyWritten = !isInCheckout(base, file) && textOf(file).includes(`\${${name}`);
  const blanksIt = ({ uses }: AppliedObject): boolean =>
    uses.some((use) => use.name === name && use.outcome === "blanked");
  return !isNewlyWritten && base.index.all.some(blanksIt);
}

const setBuild = append(APPS, '  postBuild: { substitute: { BUILD: "007" } }');
const tagIs = (text: string): string[] => ["  values:", `    tag: ${text}`];

export default defineRule({
  id: "variable-undefined",
  category: "Will fail",
  severity: "warning",
  summary: "Substitution blanks a variable, or fails on it",
  why: "`postBuild` replaces an unset `${NAME}` with nothing, in scripts too. From Flux 2.9, or with `StrictPostBuildSubstitutions`, the Kustomization fails instead.",
  firesWhen:
    "A variable is unset while the key names of all its sources are readable. An error where Flux is strict, or fails on what is left.",
  safeWay: "Set it, give a default as in `${NAME:=x}`, or write `$${NAME}` to keep the text.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [setBuild],
      change: [append(RELEASE, ...tagIs("v${VERSION}"))],
      at: "apps/web.yaml:12",
      names: "${VERSION}",
    },
    valid: { when: "with a default", instead: [append(RELEASE, ...tagIs("v${VERSION:=1}"))] },
  },
  owner(owner, { declared, before }) {
    return (hasOwnObjects(owner) ? owner.objects : []).flatMap((object) => {
      const fatal = object.uses.filter((use) => failsOn(declared, use));
      const blanked = object.uses.filter((use) => use.outcome === "blanked" && !isOnlyInProse(object, use));
      return uniqueBy([...fatal, ...blanked], ({ name }) => name).map((use) => ({
        ...undefinedVariable(declared, owner, object, use),
        isNew: before && !fatal.includes(use) && isAlreadyLeftBlank(before.declared, object, use) ? false : undefined,
      }));
    });
  },
});
