import { nameLocation } from "../../build/declared/locations.js";
import { type Declared, isUnknownText, type Resource } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { fieldLocations } from "../../build/origins/locate.js";
import { describeObject, isFluxKustomization, isHelmRelease, qualifiedName } from "../../flux/kube-object.js";
import { uniqueBy } from "../../lib/collections.js";
import { listAt, stringAt } from "../../lib/json.js";
import type { Settings } from "../../load/config/settings.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { wasUnbuilt } from "../../plan/touched.js";
import { addTuning, readValuesFrom } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { builtReferencesOf, danglingReferences, type Reference, referencesTo } from "../shared/references.js";
import { nearMissOf } from "./reference-missing/near-misses.js";
import { reachedReferences } from "./reference-missing/reached.js";

function missingReference({ object, path, field, ref }: Reference, what: string, help: string): ProblemDetails {
  const says =
    field === "dependsOn" ? `dependency '${qualifiedName(ref)}' not found` : `${ref.kind} "${ref.name}" not found`;
  return {
    subject: object,
    detail: objectKey(ref),
    message: `${describeObject(ref)}, named in the ${field} of ${describeObject(object)}, ${what}`,
    help,
    notes: [
      `Flux will log: ${says}`,
      `if it exists outside Git, list ${ref.kind}/${qualifiedName(ref)} under external in .prefluxrc`,
    ],
    locations: [{ object: object, path: [...path, "name"], label: "not found" }],
    object: object,
    stops: isFluxKustomization(object) ? object.key : undefined,
    isFatal: true,
  };
}

const NO_CROSSING = "--no-cross-namespace-refs";

function blockedReferences(declared: Declared, references: readonly Reference[]): ProblemDetails[] {
  return references.flatMap((reference) => {
    const { object, field, ref } = reference;
    const crosses = object.namespace !== null && ref.namespace !== object.namespace && field !== "dependsOn";
    if (!crosses || object.target !== "" || isUnknownText(object, qualifiedName(object))) return [];
    const controller = isHelmRelease(object) ? "helm-controller" : "kustomize-controller";
    if (!declared.install.hasFlag(controller, NO_CROSSING) || declared.owners.get(object.ownerId)?.isUnseen) return [];
    const problem = missingReference(
      reference,
      `cannot be used, because ${controller} runs with ${NO_CROSSING}`,
      `give the namespace ${object.namespace} a ${ref.kind} of its own`,
    );
    return {
      ...problem,
      cause: `${object.namespace} ${describeObject(ref)}`,
      notes: ["Flux will log: cross-namespace references have been blocked"],
      locations: [{ object: object, path: [...reference.path, "namespace"], label: "another namespace" }],
    };
  });
}

/** A Kustomization that newly requires variables from an object that only its own next run would create. */
function ownVariables(base: Declared, head: Declared, settings: Settings): ProblemDetails[] {
  const wasRequired = ({ ref }: Reference): boolean =>
    referencesTo(base, (name) => name === ref.name).some((old) => objectKey(old.ref) === objectKey(ref));
  return builtReferencesOf(head).flatMap((reference) => {
    const { object, field, ref } = reference;
    const copies = field === "substituteFrom" ? head.index.byKey.get(objectKey(ref)) : undefined;
    if (!copies?.every(({ ownerId }) => ownerId === object.key) || wasUnbuilt(base, head, object.key)) return [];
    if (base.index.find(ref) || wasRequired(reference) || settings.isExternal(ref.kind, ref.namespace, ref.name))
      return [];
    const problem = missingReference(
      reference,
      "is created only by that same Kustomization, which reads its variables before it applies anything",
      `apply ${describeObject(ref)} from another Kustomization or in an earlier merge, or set optional: true`,
    );
    return { ...problem, locations: [...problem.locations, nameLocation(copies[0], "not applied until then")] };
  });
}

function deletedTarget(reference: Reference, target: Resource): ProblemDetails {
  const help = `keep ${describeObject(target)}, or change the reference in the same merge`;
  const problem = missingReference(reference, "is deleted by this change", help);
  return {
    ...problem,
    cause: target.key,
    notes: problem.notes?.slice(0, 1),
    locations: [...fieldLocations(target, ["metadata", "name"], "deleted"), ...problem.locations],
    // The Kustomization may still apply this revision, and fails only once the deletion has happened.
    stops: undefined,
    isNew: true,
  };
}

function misnamedTarget(declared: Declared, reference: Reference): ProblemDetails | undefined {
  const evidence = nearMissOf(declared, reference);
  if (!evidence) return undefined;
  const problem = missingReference(reference, `does not exist${evidence.what}`, evidence.help);
  return {
    ...problem,
    cause: `${problem.detail} ${evidence.found.key}`,
    locations: [...problem.locations, nameLocation(evidence.found, "closest match")],
  };
}

/** An object may be created outside Git, so a reference to it is wrong only with evidence of a mistake. */
async function checkDangling(reference: Reference, context: ClusterContext): Promise<ProblemDetails[]> {
  const { object, ref, field, path } = reference;
  const deleted = context.deleted.get(objectKey(ref));
  const problem = deleted ? deletedTarget(reference, deleted) : misnamedTarget(context.declared, reference);
  if (problem) return "found" in (await context.cluster.get(ref)) ? [] : [problem];
  const former = listAt(context.before?.declared.index.get(object.key)?.body, "spec", "dependsOn");
  const isAdded = field === "dependsOn" && !former.some((entry) => stringAt(entry, "name") === ref.name);
  context.skip({
    subject: object,
    code: "not-in-git",
    reason: `${describeObject(ref)}, named in its ${field}, is not in Git`,
    edited: isAdded ? [{ object: object, path: [...path, "name"], label: "" }] : undefined,
  });
  return [];
}

export default defineRule({
  id: "reference-missing",
  category: "Will fail",
  severity: "error",
  summary: "An object that a Flux object refers to is absent",
  why: "A Flux object never becomes ready while its source, chart, values, variables or dependency is missing.",
  firesWhen:
    "The target is absent and there is evidence of a mistake: the change deletes it, or it exists under another namespace, kind, prefix, hash suffix or a near-identical name. Also when `--no-cross-namespace-refs` forbids the reference.",
  safeWay: "Correct the reference. If the object is created outside Git, list it under `external` in .prefluxrc.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [addTuning],
      change: [readValuesFrom("name: tunning")],
      at: "apps/web.yaml:6",
      names: "ConfigMap apps/tunning",
    },
    valid: {
      when: "when the object may exist outside Git",
      instead: [readValuesFrom("name: credentials")],
      leaves: "not-checked",
    },
  },
  async cluster(context) {
    const { declared, before, workspace } = context;
    const references = reachedReferences(context);
    const dangling = danglingReferences(declared, references, workspace.settings).map((each) =>
      checkDangling(each, context),
    );
    const problems = [
      ...blockedReferences(declared, references),
      ...(await Promise.all(dangling)).flat(),
      ...(before ? ownVariables(before.declared, declared, workspace.settings) : []),
    ];
    return uniqueBy(problems, ({ subject, detail }) => `${describeObject(subject)} ${detail}`);
  },
});
