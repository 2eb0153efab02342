import { nameLocation } from "../../../build/declared/locations.js";
import { describeResource } from "../../../build/declared/model.js";
import { fieldLocations } from "../../../build/origins/locate.js";
import type { Reference } from "../../../build/references/references.js";
import { describeObject, isFluxKustomization, qualifiedName } from "../../../flux/kube-object.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import { locationsOf } from "../../shared/value-locations.js";
import type { NearMiss } from "./near-misses.js";
import type { Loss } from "./presence.js";

function effectOf({ ref, field, role, effect }: Reference): string[] {
  if (role !== "input") return effect ? [effect] : [];
  const says =
    field === "dependsOn" ? `dependency '${qualifiedName(ref)}' not found` : `${ref.kind} "${ref.name}" not found`;
  return [`Flux will log: ${says}`];
}

/** `what` completes "TARGET, named in the FIELD of OBJECT, …". */
export function missingReference(reference: Reference, what: string, help: string): ProblemDetails {
  const { object, namePath, field, ref, role } = reference;
  return {
    severity: role === "extra" ? "warning" : undefined,
    subject: object,
    detail: ref.key,
    message: `${describeObject(ref)}, named in the ${field} of ${role === "input" ? describeObject(object) : describeResource(object)}, ${what}`,
    help,
    notes: effectOf(reference),
    locations: locationsOf(object, namePath, "not found"),
    object,
    stops: role === "input" && isFluxKustomization(object) ? object.key : undefined,
    isFatal: role === "input",
  };
}

export function externalNote({ ref }: Pick<Reference, "ref">): string {
  return `if it exists outside Git, list ${ref.kind}/${qualifiedName(ref)} under external in .prefluxrc`;
}

export function lostTarget(reference: Reference, { object, product }: Loss): ProblemDetails {
  const isRenewalLost = product?.fate === "expires";
  const what = !product
    ? "is deleted by this change"
    : `is ${isRenewalLost ? "not renewed any more" : "deleted"}, because ${describeObject(object)} no longer makes it`;
  const help = `keep ${describeObject(object)}${product ? " as it was" : ""}, or change the reference in the same merge`;
  const problem = missingReference(reference, what, help);
  return {
    ...problem,
    ...(isRenewalLost && { severity: "warning", isFatal: false, notes: ["it stays until its certificate expires"] }),
    cause: object.key,
    locations: [...fieldLocations(object, product?.path ?? ["metadata", "name"], "deleted"), ...problem.locations],
    // The Kustomization may still apply this revision, and fails only once the deletion has happened.
    stops: undefined,
    isNew: true,
  };
}

export function misnamedTarget(reference: Reference, { found, what, help, isWeak }: NearMiss): ProblemDetails {
  const problem = missingReference(reference, `does not exist${what}`, help);
  return {
    ...problem,
    severity: isWeak ? "warning" : problem.severity,
    cause: `${problem.detail} ${found.key}`,
    notes: [...(problem.notes ?? []), externalNote(reference)],
    locations: [...problem.locations, nameLocation(found, "closest match")],
  };
}
