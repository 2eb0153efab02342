import { sortedBy, unique } from "../../lib/collections.js";
import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt, stringsAt } from "../../lib/json.js";
import type { KubeObject } from "../kube-object.js";
import { NotExpandable, unsupported } from "./not-expandable.js";

/** A placeholder for the `id` that the operator computes for each set of inputs. */
export const UNKNOWN_ID = "${RESOURCESET_INPUT_ID}";

const MOST_PERMUTATIONS = 10_000;

interface InputSource {
  readonly name: string;
  readonly sets: readonly JsonObject[];
}

/** The sets of inputs that a ResourceSet is rendered for: one empty set if it has none. Throws `NotExpandable`. */
export function inputSetsOf(resourceSet: KubeObject, providers: readonly KubeObject[]): JsonObject[] {
  const references = listAt(resourceSet.body, "spec", "inputsFrom");
  const sources = [
    sourceOf(resourceSet, listAt(resourceSet.body, "spec", "inputs").filter(isObject)),
    ...unique(references.flatMap((reference) => providersFor(reference, providers))).map(staticSource),
  ].filter(({ sets }) => sets.length > 0);
  if (sources.length === 0) return [{}];
  const strategy = stringAt(resourceSet.body, "spec", "inputStrategy", "name") ?? "Flatten";
  if (strategy === "Flatten") return sources.flatMap(({ sets }) => sets);
  return strategy === "Permute" ? permute(sources) : unsupported(`the input strategy ${strategy}`);
}

function sourceOf({ apiVersion, kind, name, namespace }: KubeObject, sets: readonly JsonObject[]): InputSource {
  const provider = { apiVersion, kind, name, namespace: namespace ?? "" };
  return { name, sets: sets.map((set) => ({ ...set, id: UNKNOWN_ID, provider })) };
}

function staticSource(provider: KubeObject): InputSource {
  const type = stringAt(provider.body, "spec", "type") ?? "none";
  if (type !== "Static") throw new NotExpandable(`the input provider ${provider.name} reads live data (type ${type})`);
  return sourceOf(provider, [objectAt(provider.body, "spec", "defaultValues") ?? {}]);
}

function providersFor(reference: Json, providers: readonly KubeObject[]): KubeObject[] {
  const name = stringAt(reference, "name");
  const selector = objectAt(reference, "selector");
  const found = providers.filter((provider) =>
    name ? provider.name === name : selector && selects(selector, objectAt(provider.body, "metadata", "labels")),
  );
  if (found.length > 0) return sortedBy(found, (provider) => provider.name);
  if (name) throw new NotExpandable(`the input provider ${name} is not in the repository`);
  throw new NotExpandable("its selector matches no input provider in the repository");
}

function selects(selector: JsonObject, labels: JsonObject | undefined): boolean {
  const wanted = Object.entries(objectAt(selector, "matchLabels") ?? {});
  return (
    wanted.every(([key, value]) => stringAt(labels, key) === value) &&
    listAt(selector, "matchExpressions").every((expression) => satisfies(expression, labels))
  );
}

function satisfies(expression: Json, labels: JsonObject | undefined): boolean {
  const label = stringAt(labels, stringAt(expression, "key") ?? "");
  const isListed = label !== undefined && stringsAt(expression, "values").includes(label);
  const operator = stringAt(expression, "operator");
  if (operator === "In" || operator === "NotIn") return isListed === (operator === "In");
  if (operator === "Exists" || operator === "DoesNotExist") return (label !== undefined) === (operator === "Exists");
  return unsupported(`the selector operator ${operator}`);
}

function permute(sources: readonly InputSource[]): JsonObject[] {
  let combined: JsonObject[] = [{ id: UNKNOWN_ID }];
  for (const { name, sets } of sources) {
    const key = (name.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("_");
    if (Object.hasOwn(combined[0] ?? {}, key)) unsupported(`two sources of inputs that are both named ${key}`);
    if (combined.length * sets.length > MOST_PERMUTATIONS) unsupported(`more than ${MOST_PERMUTATIONS} permutations`);
    combined = combined.flatMap((earlier) => sets.map((set) => ({ ...earlier, [key]: set })));
  }
  return combined;
}
