import { uniqueBy } from "../../lib/collections.js";
import { type FieldPath, isObject, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import { type KubeObject, toKubeObject } from "../kube-object.js";
import { mergeMaps } from "../values/merge.js";
import { printGoYaml } from "./go-yaml.js";
import { inputSetsOf, UNKNOWN_ID } from "./inputs.js";
import { Budget, malformed, NotExpandable, unsupported } from "./not-expandable.js";
import { parseResourceTemplate } from "./parse.js";
import { renderTemplate } from "./template.js";

export interface ExpandedObject {
  body: JsonObject;
  /** Its template in the ResourceSet: `spec.resources[3]`, `spec.resourcesTemplate` or the same below a step. */
  path: FieldPath;
  /** The `namespace/name` of the object in the cluster whose data the operator copies into this one. */
  copyFrom?: string;
}

export type Expansion = { status: "expanded"; objects: ExpandedObject[] } | { status: "skipped"; reason: string };

interface Template {
  readonly text: string;
  readonly path: FieldPath;
}

/** The objects that Flux Operator makes of a ResourceSet, given the ResourceSetInputProviders in its namespace. */
export function expandResourceSet(resourceSet: KubeObject, providers: readonly KubeObject[]): Expansion {
  try {
    const inputSets = inputSetsOf(resourceSet, providers);
    const budget = new Budget();
    const rendered = templatesOf(resourceSet.body).flatMap((template) => render(template, inputSets, budget));
    const enabled = rendered.filter(({ body }) => annotation(body, "reconcile") !== "disabled");
    return { status: "expanded", objects: uniqueBy(enabled, identityOf).map((object) => finish(object, resourceSet)) };
  } catch (error) {
    if (error instanceof NotExpandable) return { status: "skipped", reason: error.message };
    throw error;
  }
}

function templatesOf(body: JsonObject): Template[] {
  const steps = listAt(body, "spec", "steps").map((_, index) => ["spec", "steps", index]);
  return [["spec"], ...steps].flatMap((holder) => {
    // A resource is a template as a whole, in the form that it has as YAML.
    const resources = listAt(body, ...holder, "resources").map((resource, index) => ({
      text: printGoYaml(resource),
      path: [...holder, "resources", index],
    }));
    const text = stringAt(body, ...holder, "resourcesTemplate");
    return text ? [...resources, { text, path: [...holder, "resourcesTemplate"] }] : resources;
  });
}

function render({ text, path }: Template, inputSets: readonly JsonObject[], budget: Budget): ExpandedObject[] {
  const nodes = parseResourceTemplate(text);
  return inputSets
    .flatMap((inputs) => objectsIn(renderTemplate(nodes, inputs, budget)))
    .map((body) => ({ body, path }));
}

function objectsIn(text: string): JsonObject[] {
  if (text.includes(UNKNOWN_ID)) unsupported("inputs.id, which the operator computes");
  const documents = orYamlError(() => parseDocuments(text, "go"));
  if (documents instanceof YamlError) malformed(`the result is not YAML (${documents.message})`);
  return documents.flatMap(({ value }) => {
    if (value === null) return [];
    const isComplete = stringAt(value, "apiVersion") && stringAt(value, "kind") && stringAt(value, "metadata", "name");
    return isComplete && isObject(value) ? [value] : malformed("a document lacks its apiVersion, kind or name");
  });
}

function annotation(body: JsonObject, name: string): string | undefined {
  return stringAt(body, "metadata", "annotations", `fluxcd.controlplane.io/${name}`);
}

function identityOf({ body }: ExpandedObject): string {
  const { group, kind, namespace, name } = toKubeObject(body);
  return JSON.stringify([group, kind, namespace, name]);
}

function finish({ body, path }: ExpandedObject, resourceSet: KubeObject): ExpandedObject {
  const metadata: JsonObject = {};
  for (const field of ["labels", "annotations"]) {
    const common = objectAt(resourceSet.body, "spec", "commonMetadata", field) ?? {};
    if (Object.keys(common).length > 0) metadata[field] = common;
  }
  const copyFrom = annotation(body, "copyFrom");
  return { body: mergeMaps(body, { metadata }), path, ...(copyFrom && { copyFrom }) };
}
