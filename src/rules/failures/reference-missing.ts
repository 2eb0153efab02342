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
import { append, replace } from "../examples/edits.js";
import { configMap, RELEASE } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { danglingReferences, type Reference, referencesOf } from "../shared/references.js";
import { nearMissOf } from "./reference-missing/near-misses.js";

function missingReference({ holder, path, field, ref }: Reference, what: string, help: string): ProblemDetails {
  const subject = holder;
  const says =
    field === "dependsOn" ? `dependency '${qualifiedName(ref)}' not found` : `${ref.kind} "${ref.name}" not found`;
  return {
    subject,
    detail: objectKey(ref),
    message: `${describeObject(subject)} needs ${describeObject(ref)} for its ${field}, but ${what}`,
    help,
    notes: [
      `Flux will log: ${says}`,
      `if it exists outside Git, list ${ref.kind}/${qualifiedName(ref)} under external in .prefluxrc`,
    ],
    locations: [{ object: holder, path: [...path, "name"], label: "not found" }],
    object: holder,
    stops: isFluxKustomization(holder) ? holder.key : undefined,
    isFatal: true,
  };
}

const NO_CROSSING = "--no-cross-namespace-refs";

function blockedReferences(declared: Declared): ProblemDetails[] {
  return referencesOf(declared).flatMap((reference) => {
    const { holder, field, ref } = reference;
    const crosses = holder.namespace !== null && ref.namespace !== holder.namespace && field !== "dependsOn";
    if (!crosses || holder.target !== "" || isUnknownText(holder, qualifiedName(holder))) return [];
    const controller = isHelmRelease(holder) ? "helm-controller" : "kustomize-controller";
    if (!declared.install.hasFlag(controller, NO_CROSSING) || declared.owners.get(holder.ownerId)?.isUnseen) return [];
    const problem = missingReference(
      reference,
      `${controller} runs with ${NO_CROSSING}`,
      `give the namespace ${holder.namespace} a ${ref.kind} of its own`,
    );
    return {
      ...problem,
      cause: `${holder.namespace} ${describeObject(ref)}`,
      notes: ["Flux will log: cross-namespace references have been blocked"],
      locations: [{ object: holder, path: [...reference.path, "namespace"], label: "another namespace" }],
    };
  });
}

/** A Kustomization that newly requires variables from an object that only its own next run would create. */
function ownVariables(base: Declared, head: Declared, settings: Settings): ProblemDetails[] {
  const wasRequired = ({ ref }: Reference): boolean =>
    referencesOf(base).some((old) => objectKey(old.ref) === objectKey(ref));
  return referencesOf(head).flatMap((reference) => {
    const { holder, field, ref } = reference;
    const copies = field === "substituteFrom" ? head.index.byKey.get(objectKey(ref)) : undefined;
    if (!copies?.every(({ ownerId }) => ownerId === holder.key) || wasUnbuilt(base, head, holder.key)) return [];
    if (base.index.find(ref) || wasRequired(reference) || settings.isExternal(ref.kind, ref.namespace, ref.name))
      return [];
    const problem = missingReference(
      reference,
      "only that same Kustomization creates it, and it reads its variables first",
      `apply ${describeObject(ref)} from another Kustomization or in an earlier merge, or set optional: true`,
    );
    return { ...problem, locations: [...problem.locations, nameLocation(copies[0], "not applied until then")] };
  });
}

function deletedTarget(reference: Reference, target: Resource): ProblemDetails {
  const help = `keep ${describeObject(target)}, or change the reference in the same merge`;
  const problem = missingReference(reference, "this change deletes it", help);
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
  const isReferredTo = ({ key }: Resource): boolean => referencesOf(declared).some(({ ref }) => objectKey(ref) === key);
  const evidence = nearMissOf(declared, reference, isReferredTo);
  if (!evidence) return undefined;
  const problem = missingReference(reference, evidence.what, evidence.help);
  return {
    ...problem,
    cause: `${problem.detail} ${evidence.found.key}`,
    locations: [...problem.locations, nameLocation(evidence.found, "closest match")],
  };
}

/** An object may be created outside Git, so a reference to it is wrong only with evidence of a mistake. */
async function checkDangling(reference: Reference, context: ClusterContext): Promise<ProblemDetails[]> {
  const { holder, ref, field, path } = reference;
  const deleted = context.deleted.get(objectKey(ref));
  const problem = deleted ? deletedTarget(reference, deleted) : misnamedTarget(context.declared, reference);
  if (problem) return "found" in (await context.cluster.get(ref)) ? [] : [problem];
  const former = listAt(context.before?.declared.index.get(holder.key)?.body, "spec", "dependsOn");
  const isAdded = field === "dependsOn" && !former.some((entry) => stringAt(entry, "name") === ref.name);
  context.skip({
    subject: holder,
    code: "not-in-git",
    reason: `${describeObject(ref)}, named in its ${field}, is not in Git`,
    edited: isAdded ? [{ object: holder, path: [...path, "name"], label: "" }] : undefined,
  });
  return [];
}

const addTuning = append(RELEASE, ...configMap("name: tuning", 'values.yaml: "tag: two"'));
const readTuning = (fields: string): string[] => ["spec:", `  valuesFrom: [{ kind: ConfigMap, ${fields} }]`];

export default defineRule({
  id: "reference-missing",
  category: "Will fail",
  severity: "error",
  summary: "An object that a Flux object refers to is absent",
  why: "An object waits for ever for a source, chart, values, variables or dependency that is not there.",
  firesWhen:
    "The target is absent and there is evidence of a mistake: the change deletes it, or it exists under another namespace, kind, prefix, hash suffix or a near-identical name. Also when `--no-cross-namespace-refs` puts a source out of reach.",
  safeWay: "Correct the reference. If the object is created outside Git, list it under `external` in .prefluxrc.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [addTuning],
      change: [replace(RELEASE, "spec:", ...readTuning("name: tunning"))],
      at: "apps/web.yaml:6",
      names: "ConfigMap apps/tunning",
    },
    valid: {
      when: "with no evidence",
      instead: [replace(RELEASE, "spec:", ...readTuning("name: credentials"))],
      leaves: "not-checked",
    },
  },
  async cluster(context) {
    const {
      declared,
      before,
      workspace: { settings },
    } = context;
    const dangling = await Promise.all(
      danglingReferences(declared, settings).map((each) => checkDangling(each, context)),
    );
    return uniqueBy(
      [
        ...blockedReferences(declared),
        ...dangling.flat(),
        ...(before ? ownVariables(before.declared, declared, settings) : []),
      ],
      ({ subject, detail }) => `${describeObject(subject)} ${detail}`,
    );
  },
});
