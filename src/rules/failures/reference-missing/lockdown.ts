import type { Declared, Resource } from "../../../build/declared/model.js";
import { isUnknownText } from "../../../build/declared/model.js";
import { referencesIn } from "../../../build/references/references.js";
import { describeObject, qualifiedName } from "../../../flux/kube-object.js";
import { controllerOf, fluxKinds } from "../../../flux/tables/lifecycle.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ClusterContext } from "../../rule.js";
import { hasUnseenOwner } from "../../shared/checked-resources.js";
import { missingReference } from "./problems.js";

const NO_CROSSING = "--no-cross-namespace-refs";

function blockedIn(declared: Declared, object: Resource): ProblemDetails[] {
  const controller = controllerOf(object.group, object.kind);
  if (!controller || !declared.install.hasFlag(controller, NO_CROSSING) || object.namespace === null) return [];
  if (object.target !== "" || isUnknownText(object, qualifiedName(object)) || hasUnseenOwner(declared, object))
    return [];
  return referencesIn(declared, object).flatMap((reference) => {
    const { field, ref, path } = reference;
    if (ref.namespace === object.namespace || field === "dependsOn" || field === "healthChecks") return [];
    const problem = missingReference(
      reference,
      `cannot be used, because ${controller} runs with ${NO_CROSSING}`,
      reference.role === "extra"
        ? `put the ${object.kind} in the namespace ${ref.namespace}`
        : `give the namespace ${object.namespace} a ${ref.kind} of its own`,
    );
    return {
      ...problem,
      cause: `${object.namespace} ${describeObject(ref)}`,
      notes: ["Flux will log: cross-namespace references have been blocked"],
      locations: [{ object, path: [...path, "namespace"], label: "another namespace" }],
    };
  });
}

/** The references that `--no-cross-namespace-refs` forbids: in `checked`, and everywhere if the change sets the flag. */
export function blockedReferences(
  { declared, before }: ClusterContext,
  checked: readonly Resource[],
): ProblemDetails[] {
  const newlyLocked = fluxKinds().filter(
    ({ controller }) =>
      declared.install.hasFlag(controller, NO_CROSSING) &&
      before?.declared.install.hasFlag(controller, NO_CROSSING) === false,
  );
  const others = newlyLocked.flatMap(({ group, kind }) => declared.index.ofKind(kind, group));
  return [...checked, ...others].flatMap((object) => blockedIn(declared, object));
}
