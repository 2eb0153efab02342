import type { Resource } from "../../build/declared/model.js";
import { groupKindOf, podTemplateOf } from "../../build/references/table.js";
import { type FieldPath, objectAt, stringAt } from "../../lib/json.js";

export type Labels = readonly (readonly [key: string, value: string])[];

/** Labels that a controller adds to the pods that it creates. */
const ADDED_LATER = /^(statefulset|apps|batch)\.kubernetes\.io\/|-hash$|^job-name$/;

function pairsAt({ body }: Resource, path: FieldPath): Labels {
  return Object.entries(objectAt(body, ...path) ?? {}).map(([key, value]) => [key, String(value)]);
}

export function labelsPath(workload: Resource): FieldPath | undefined {
  const template = podTemplateOf(workload);
  return template && [...template, "metadata", "labels"];
}

export function podLabelsOf(workload: Resource | undefined): Labels {
  const path = workload && labelsPath(workload);
  return workload && path ? pairsAt(workload, path) : [];
}

export function selectorOf(service: Resource | undefined): Labels {
  if (!service || groupKindOf(service) !== "Service" || stringAt(service.body, "spec", "type") === "ExternalName")
    return [];
  return pairsAt(service, ["spec", "selector"]).filter(([key]) => !ADDED_LATER.test(key));
}

export function lackedBy(labels: Labels, wanted: Labels): Labels {
  return wanted.filter(([key, value]) => !labels.some((label) => label[0] === key && label[1] === value));
}

export function selects(service: Resource | undefined, workload: Resource): boolean {
  const selector = selectorOf(service);
  if (selector.length === 0 || service?.namespace !== workload.namespace || service.target !== workload.target)
    return false;
  return labelsPath(workload) !== undefined && lackedBy(podLabelsOf(workload), selector).length === 0;
}
