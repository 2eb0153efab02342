import type { Resource } from "../../build/declared/model.js";
import { qualifiedName } from "../../flux/kube-object.js";

export function dryRunFailure(object: Resource, refusal: string): string {
  return `Flux will log: ${object.kind}/${qualifiedName(object)} dry-run failed (Invalid): ${refusal}`;
}
