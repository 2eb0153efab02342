// The part of variable-not-substituted that is about Flux's own variables.

import { specLocation } from "../../../build/declared/locations.js";
import { hasMarker, isLeftAlone } from "../../../build/declared/markers.js";
import {
  bodyBeforeSubstitution,
  type Declared,
  hasOwnObjects,
  type Owner,
  type Resource,
} from "../../../build/declared/model.js";
import { describeObject, isCrd, isSecret, listObjects, withoutHashSuffix } from "../../../flux/kube-object.js";
import { lazy, remember, uniqueBy } from "../../../lib/collections.js";
import { formatPath, objectAt } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import type { Context } from "../../rule.js";
import { newValuesOf } from "../../shared/new-values.js";
import { layersOf } from "../../shared/value-layers.js";
import {
  bareNamesOf,
  isInPlainSetting,
  isPassedOn,
  isWholeValue,
  mayBeExpandedLater,
  onlyFluxCouldExpand,
  type Placeholder,
  placeholdersIn,
  placeholdersOf,
} from "./placeholders.js";

const definers = new WeakMap<Declared, Map<string, Owner>>();

/** A Kustomization of the cluster that has a variable of this name. */
function definerOf(declared: Declared, name: string): Owner | undefined {
  const byName = remember(definers, declared, () => {
    const owners = [...declared.owners.values()].reverse();
    return new Map(
      owners.flatMap((owner) => [...(owner.variables?.values.keys() ?? [])].map((each) => [each, owner] as const)),
    );
  });
  return byName.get(name);
}

/** The text of the objects that can set a variable: a ConfigMap's placeholder may be for the workload that mounts it. */
function workloadsAmong(objects: readonly Resource[]): string {
  const maySet = /^(Deployment|\w+Set|(Cron)?Job|Pod|HelmRelease|Secret|ExternalSecret|ConfigMap)$/;
  return objects.flatMap(({ kind, body }) => (maySet.test(kind) ? JSON.stringify(body) : [])).join();
}

function neverSubstituted(context: Context, owner: Owner, objects: readonly Resource[]): ProblemDetails[] {
  const { declared, allDeclared, before } = context;
  const hasPostBuild = objectAt(owner.spec, "postBuild") !== undefined;
  const workloads = lazy(() => workloadsAmong(objects));
  const isSetSomewhere = (name: string): boolean =>
    [declared, ...allDeclared].some((each) => definerOf(each, name)) ||
    Boolean(before?.declared.owners.get(owner.id)?.variables?.values.has(name));
  const isForFlux = (object: Resource, placeholder: Placeholder): boolean => {
    if (isPassedOn(object, placeholder)) return false;
    if (onlyFluxCouldExpand(object, placeholder)) return true;
    const { name, text } = placeholder;
    const isFluxStyle =
      !text.includes("\n") && (text.includes(`\${${name}:=`) || (hasPostBuild && isWholeValue(placeholder)));
    const hasEvidence = isFluxStyle || isSetSomewhere(name) || isInPlainSetting(object, placeholder);
    return hasEvidence && object.kind !== "ResourceSet" && !mayBeExpandedLater(placeholder, workloads());
  };
  const why = hasPostBuild
    ? "has no variable at all, so Flux skips substitution, defaults included"
    : "has no postBuild";
  return objects.flatMap((object) => {
    const hasDollar = "built" in object.provenance && object.provenance.built.text?.includes("${");
    const found = hasDollar ? placeholdersOf(object.body).filter((each) => isForFlux(object, each)) : [];
    return uniqueBy(found, ({ name }) => name).map(({ name, path }): ProblemDetails => {
      const definer = definerOf(declared, name);
      return {
        subject: object,
        object,
        detail: name,
        cause: owner.id,
        message: `the variable ${name} in ${describeObject(object)} is never substituted: ${describeObject(owner)} ${why}`,
        help: hasPostBuild
          ? "set at least one variable under postBuild.substitute"
          : `add postBuild to ${describeObject(owner)}, and set ${name} there`,
        notes: definer
          ? [`${describeObject(definer)} sets ${name}, but only for the objects that it applies itself`]
          : [],
        locations: [
          { object, path, inside: { text: `\${${name}` }, label: `${name} is not substituted` },
          ...specLocation(
            owner,
            hasPostBuild ? ["postBuild"] : ["path"],
            hasPostBuild ? "sets no variable" : "applied without postBuild",
          ),
        ],
      };
    });
  });
}

function withoutBraces({ variables }: Owner, objects: readonly Resource[]): ProblemDetails[] {
  const workloads = lazy(() => workloadsAmong(objects));
  return objects.flatMap((object) => {
    const hasOne = "built" in object.provenance && /\$[A-Z]/.test(object.provenance.built.text ?? "");
    const found = (hasOne && !isSecret(object) ? bareNamesOf(bodyBeforeSubstitution(object)) : []).filter(
      (each) => variables?.values.has(each.name) && !mayBeExpandedLater(each, workloads()),
    );
    return uniqueBy(found, ({ name }) => name).map(({ name, path }) => ({
      subject: object,
      object,
      detail: `${name} without braces`,
      message: `$${name} in ${describeObject(object)} is never substituted: Flux reads only placeholders with braces`,
      help: `write \${${name}}`,
      locations: [{ object, path, inside: { text: `$${name}` }, label: `${name} is not substituted` }],
    }));
  });
}

/** Flux substitutes in kustomize's output, where a Secret's `data` is already encoded. */
function encodedInSecret({ variables }: Owner, object: Resource): ProblemDetails[] {
  if (!isSecret(object) || object.isEncrypted || variables?.isUnseen) return [];
  const found = Object.entries(objectAt(object.body, "data") ?? {})
    .flatMap(([key, encoded]) => placeholdersIn(Buffer.from(String(encoded), "base64").toString(), ["data", key]))
    .filter((each) => isWholeValue(each) || (variables?.values.has(each.name) && !mayBeExpandedLater(each, each.text)));
  // A generated name ends in a hash of the content, which would make the problem new at every edit.
  const subject = {
    kind: object.kind,
    namespace: object.namespace,
    name: withoutHashSuffix(object.name),
  };
  return uniqueBy(found, ({ name }) => name).map(({ name, path }) => ({
    subject,
    detail: name,
    cause: describeObject(subject),
    message: (subjects) =>
      `the variable ${name} in ${listObjects(subjects)} is never substituted: the value is already in base64 when Flux looks for placeholders`,
    help: `write the Secret as a manifest with stringData${variables ? "" : ", and set the variable in postBuild"}`,
    locations: [{ object, path, inside: { text: `\${${name}` }, label: `${name} is not substituted` }],
  }));
}

export function unsubstitutedVariables(owner: Owner, context: Context): ProblemDetails[] {
  if (owner.kind !== "Kustomization" || !hasOwnObjects(owner)) return [];
  const objects = owner.objects.filter(
    (each) => !isCrd(each) && !isLeftAlone(each) && !hasMarker(each, "substitute", "disabled"),
  );
  return [
    ...(owner.variables ? withoutBraces(owner, objects) : neverSubstituted(context, owner, objects)),
    ...objects.flatMap((object) => encodedInSecret(owner, object)),
  ];
}

/** source-controller packs a chart's values files as they are in Git, so no Kustomization ever sees them. */
export function variablesInChartFiles(plan: ReleasePlan): ProblemDetails[] {
  const { head, object } = plan;
  if (!head) return [];
  const values = newValuesOf(plan).filter(({ isChartDefault, value }) => isChartDefault && typeof value === "string");
  const surroundings = lazy(() =>
    JSON.stringify(layersOf(head, plan.charts?.head).layers.map((layer) => layer.values)),
  );
  return values.flatMap(({ path, value, location }) =>
    placeholdersIn(String(value), path)
      .filter((each) => definerOf(head.declared, each.name) && !mayBeExpandedLater(each, surroundings()))
      .map(({ name }) => ({
        subject: object,
        detail: `${name} in the chart`,
        message: `the variable ${name} in the value ${formatPath(path)} of ${describeObject(object)} is never substituted: Flux does not substitute in a chart's files`,
        help: "move the value to the HelmRelease's values, or to a ConfigMap under valuesFrom",
        locations: [location(`${name} is not substituted`)],
      })),
  );
}
