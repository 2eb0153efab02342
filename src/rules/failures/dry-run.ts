import type { Resource } from "../../cluster/model.js";
import { qualifiedName } from "../../core/kube-object.js";

export function dryRunFailure(object: Resource, refusal: string): string {
  return `Flux will log: ${object.kind}/${qualifiedName(object)} dry-run failed (Invalid): ${refusal}`;
}
