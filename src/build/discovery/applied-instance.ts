import { isHelmRelease } from "../../flux/kube-object.js";
import { type FieldPath, type JsonObject, objectAt } from "../../lib/json.js";
import type { Declared, Resource } from "../declared/model.js";
import { releaseValues } from "../declared/release-values.js";

/** The settings of Flux Operator, and where in `object` they are. */
export interface AppliedInstance {
  readonly object: Resource;
  readonly path: FieldPath;
  readonly spec: JsonObject;
}

/** The FluxInstance that a cluster applies to itself: written out, or as values of the flux-instance chart. */
export function appliedInstance({ index, behaviours }: Declared, target = ""): AppliedInstance | undefined {
  const isHere = (object: Resource): boolean => object.target === target;
  const written = index.ofKind("FluxInstance").find(isHere);
  if (written) return { object: written, path: ["spec"], spec: objectAt(written.body, "spec") ?? {} };
  for (const object of index.mentioning("flux-instance", "HelmRelease").filter(isHelmRelease).filter(isHere)) {
    const spec = objectAt(releaseValues(object, index, behaviours).composed.values, "instance");
    if (spec) return { object, path: ["spec", "values", "instance"], spec };
  }
  return undefined;
}
