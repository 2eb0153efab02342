import { type FieldPath, formatPath, isObject, valueAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import { isHelmRelease, type KubeObject, splitApiVersion } from "../../kube-object.js";
import { schemaHistory } from "../../tables/flux-schemas.js";
import { apiVersionsOf, compareApiVersions, controllerOf } from "../../tables/lifecycle.js";
import { nameOf } from "../../tables/releases.js";
import { rewriteAdvice } from "../../tables/rewrite-advice.js";
import { withoutPositions } from "../api-problem.js";
import { childSchema, fieldsOf, type Schema, schemaAt } from "../schema.js";
import type { Violation } from "./violations.js";

export interface Suggestion {
  readonly help: string;
  /** The field that was probably meant. */
  readonly meant?: FieldPath;
}

/** The Flux release in which the object's schema started to satisfy `has`. Undefined if it always or never did. */
export function addedIn({ group, kind, apiVersion }: KubeObject, has: (schema: Schema) => boolean): string | undefined {
  const history = controllerOf(group, kind) ? schemaHistory(kind, splitApiVersion(apiVersion).version) : [];
  const added = history[history.findLastIndex(({ schema }) => !has(schema)) + 1];
  return added && added !== history[0] ? nameOf(added.since) : undefined;
}

function fromFluxHistory(object: KubeObject, path: FieldPath): string | undefined {
  const { group, kind } = object;
  const has = (schema: Schema): boolean => schemaAt(schema, path) !== undefined;
  const added = addedIn(object, has);
  if (added) return `It came with Flux ${added}: upgrade Flux first, or remove the field.`;
  const own = splitApiVersion(object.apiVersion).version;
  for (const other of apiVersionsOf(group, kind).reverse()) {
    const revision = other === own ? undefined : schemaHistory(kind, other).find(({ schema }) => has(schema));
    if (!revision) continue;
    if (compareApiVersions(other, own) > 0)
      return `It is a field of ${group}/${other}, from Flux ${nameOf(revision.since)}.`;
    return `${other} had it, and ${own} does not. ${rewriteAdvice(group, path) ?? "Remove it."}`;
  }
  return undefined;
}

/** The path of every field with this name in the schema. */
function* pathsNamed(name: string, schema: Schema | undefined, path: FieldPath): Generator<FieldPath> {
  const items = childSchema(schema, 0);
  if (items) yield* pathsNamed(name, items, [...path, 0]);
  for (const [field, child] of Object.entries(fieldsOf(schema))) {
    if (field === name) yield [...path, field];
    if (isObject(child)) yield* pathsNamed(name, child, [...path, field]);
  }
}

/** The number of levels between the parents of two fields, going up and then down. */
function stepsBetween(a: FieldPath, b: FieldPath): number {
  const [from = [], to = []] = [a, b].map((path) => path.slice(0, -1).filter((step) => typeof step === "string"));
  const firstOther = from.findIndex((step, index) => step !== to[index]);
  return from.length + to.length - 2 * (firstOther < 0 ? from.length : firstOther);
}

const FARTHEST_MOVE = 3;

export function suggestField(object: KubeObject, root: Schema, { path, schema, value }: Violation): Suggestion {
  const name = String(path.at(-1));
  const parent = path.slice(0, -1);
  const siblings = Object.keys(fieldsOf(schema));
  const spelt = nearest(name, siblings);
  const history = fromFluxHistory(object, path);
  if (history) return { help: history };

  const declared = [...pathsNamed(name, root, [])];
  const fewest = Math.min(FARTHEST_MOVE, ...declared.map((position) => stepsBetween(path, position)));
  const equallyNear = declared.filter((position) => stepsBetween(path, position) === fewest);
  const vacant = equallyNear.filter((position) => valueAt(object.body, ...position) === undefined);
  const closest = vacant.length > 0 ? vacant : equallyNear;
  const isTypo = spelt !== undefined && valueAt(value, spelt) === undefined && fewest > 1;
  if (closest[0] && !(isTypo || spelt?.toLowerCase() === name.toLowerCase())) {
    const parents = closest.slice(0, 3).map((position) => withoutPositions(position.slice(0, -1)));
    const where = parents[0] ? `under ${parents.join(" or ")}` : "at the top level";
    return { help: `It belongs ${where}.`, meant: closest[0] };
  }
  if (spelt) return { help: `Did you mean ${spelt}?`, meant: [...parent, spelt] };
  if (isHelmRelease(object) && formatPath(parent) === "spec")
    return { help: "Remove it, or move it under spec.values if it is a value for the chart." };
  return { help: `Remove it. The fields here are ${listOf(siblings, 8)}.` };
}
