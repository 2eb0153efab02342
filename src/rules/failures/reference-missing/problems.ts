import { nameLocation } from "../../../build/declared/locations.js";
import { describeResource } from "../../../build/declared/model.js";
import { fieldLocations } from "../../../build/origins/locate.js";
import { keysWanted, type Reference } from "../../../build/references/references.js";
import { describeObject, isFluxKustomization, qualifiedName } from "../../../flux/kube-object.js";
import { nearest } from "../../../lib/nearest.js";
import type { Facts } from "../../../load/cluster-facts/facts.js";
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

/** Completes "TARGET …", for one that the facts about the cluster show to be absent. */
export async function whyAbsent({ observed }: Facts): Promise<string> {
  return `is neither in Git nor in ${await observed?.dated()}`;
}

export function ifSnapshotIsStale({ live }: Facts): string {
  return live ? "" : "; if the cluster has it by now, run `preflux snapshot`";
}

export async function absentTarget(reference: Reference, facts: Facts): Promise<ProblemDetails> {
  const help = `correct the name, or create ${describeObject(reference.ref)}${ifSnapshotIsStale(facts)}`;
  return { ...missingReference(reference, await whyAbsent(facts), help), cause: reference.ref.key };
}

export async function absentKeys(
  reference: Reference,
  keys: readonly string[],
  facts: Facts,
): Promise<ProblemDetails[]> {
  const { object, ref, role, effect } = reference;
  const source = await facts.observed?.dated();
  return keysWanted(reference)
    .filter(({ value }) => !keys.includes(String(value)))
    .map(({ value, path }) => {
      const meant = nearest(String(value), keys);
      return {
        subject: object,
        detail: `${ref.key} ${value}`,
        cause: `${ref.key} ${value}`,
        message: `${describeObject(ref)} has no key ${value} in ${source}, and ${describeResource(object)} uses it`,
        help: meant ? `did you mean ${meant}?` : `add the key, or use another${ifSnapshotIsStale(facts)}`,
        notes: effect ? [effect] : [],
        locations: locationsOf(object, path, "no such key"),
        object,
        isFatal: role === "input",
      };
    });
}
