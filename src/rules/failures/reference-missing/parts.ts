// The keys of ConfigMaps and Secrets, and the ports of Services.

import { dataKeysOf } from "../../../build/declared/config-data.js";
import { nameLocation } from "../../../build/declared/locations.js";
import { type Product, productsOf } from "../../../build/declared/made-elsewhere.js";
import { describeResource, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { type Reference, type Target, targetOf } from "../../../build/references/references.js";
import { describeObject } from "../../../flux/kube-object.js";
import { listAt, stringAt, valueAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ResourceChange } from "../../../plan/resource-changes.js";
import { lacksValues } from "../../shared/checked-resources.js";
import { locationsOf } from "../../shared/value-locations.js";

/** Undefined if Git may not show them all. */
function partsIn(object: Resource): readonly string[] | undefined {
  if (object.group !== "") return undefined;
  if (object.kind !== "Service") return ["ConfigMap", "Secret"].includes(object.kind) ? dataKeysOf(object) : undefined;
  if (stringAt(object.body, "spec", "type") === "ExternalName") return undefined;
  const ports = listAt(object.body, "spec", "ports");
  return ports.flatMap((port) => [valueAt(port, "port") ?? [], valueAt(port, "name") ?? []].flat()).map(String);
}

/** The objects from which the change removes a key or a port. */
export function shrunkTargets({ before, after }: ResourceChange): Target[] {
  const loses = (old: readonly string[] | undefined, now: readonly string[] | undefined): boolean =>
    now !== undefined && (old ?? []).some((part) => !now.includes(part));
  if (!before) return [];
  const oldProducts = productsOf(before);
  const products = productsOf(after).filter(({ name, keys }) =>
    loses(oldProducts.find((old) => old.name === name)?.keys, keys),
  );
  return [...(loses(partsIn(before), partsIn(after)) ? [after] : []), ...products.map((each) => targetOf(each))];
}

export function missingParts(reference: Reference, found: { object?: Resource; product?: Product }): ProblemDetails[] {
  const { object, ref, effect } = reference;
  const holder = found.object ?? found.product?.maker;
  const present = reference.parts.length === 0 ? undefined : found.object ? partsIn(found.object) : found.product?.keys;
  if (
    !holder ||
    !present ||
    lacksValues(holder) ||
    lacksValues(object) ||
    present.some((part) => isUnknownText(holder, part))
  )
    return [];
  return reference.parts
    .filter(({ value }) => !present.includes(String(value)))
    .map(({ type, value, path }) => {
      const meant = typeof value === "string" ? nearest(value, present) : undefined;
      const has = present.length > 0 ? `; it has ${listOf(present, 6)}` : "";
      return {
        subject: object,
        detail: `${ref.key} ${value}`,
        cause: `${ref.key} ${value}`,
        message: `${describeObject(ref)} has no ${type} ${value}, which ${describeResource(object)} uses`,
        help: meant ? `did you mean ${meant}?` : `add the ${type} to ${describeObject(holder)}, or use another${has}`,
        notes: effect ? [effect] : [],
        locations: [...locationsOf(object, path, `no such ${type}`), nameLocation(holder, "defined here")],
        object,
      };
    });
}
