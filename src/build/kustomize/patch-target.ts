import { describeObject, type KubeObject, splitApiVersion } from "../../flux/kube-object.js";
import { type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import type { BuildInputs } from "./inputs.js";
import type { Patch } from "./patches.js";

/** Nested repetition can take exponential time in JavaScript, while Go's engine is linear. */
const RUNAWAY = /\)[*+{]|([*+?].*){6}/;

function matchesPattern(pattern: string | undefined, text: string): boolean {
  if (!pattern || pattern === text || RUNAWAY.test(pattern)) return true;
  try {
    return new RegExp(`^(?:${pattern})$`).test(text);
  } catch {
    return true;
  }
}

export function matchesSelector(selector: string | undefined, pairs: JsonObject | undefined): boolean {
  return (selector ?? "").split(/,(?![^(]*\))/).every((term) => {
    const [, not, key = "", operator = "", operand = ""] =
      /^\s*(!?)\s*([\w./-]*)\s*(!=|==?|notin|in)?\s*\(?([^)]*)\)?\s*$/.exec(term) ?? [];
    if (key === "") return true;
    const value = stringAt(pairs, key);
    if (operator === "") return (value === undefined) === (not === "!");
    const isListed = operand.split(",").some((each) => each.trim() === value);
    return isListed !== (operator === "!=" || operator === "notin");
  });
}

/** Whether a patch's `target` selects the object. If unsure, the answer is yes. */
export function targetSelects(target: JsonObject, object: KubeObject): boolean {
  const { group, version } = splitApiVersion(object.apiVersion);
  const fields = { group, version, kind: object.kind, name: object.name, namespace: object.namespace ?? "default" };
  return (
    Object.entries(fields).every(([field, text]) => matchesPattern(stringAt(target, field), text)) &&
    matchesSelector(stringAt(target, "labelSelector"), objectAt(object.body, "metadata", "labels")) &&
    matchesSelector(stringAt(target, "annotationSelector"), objectAt(object.body, "metadata", "annotations"))
  );
}

/** Whether a target names one object. A pattern or a bare kind may be meant to match nothing at times. */
export function namesOneObject(target: JsonObject): boolean {
  return /^[\w.:-]+$/.test(stringAt(target, "name") ?? "");
}

export function describeTarget(target: JsonObject): string {
  const kind = stringAt(target, "kind") ?? "object";
  const selector = target.labelSelector ?? target.annotationSelector;
  if (!target.name)
    return `every ${kind}${target.version ? ` of ${target.version}` : selector ? ` with ${selector}` : ""}`;
  return describeObject({ kind, namespace: stringAt(target, "namespace") ?? null, name: String(target.name) });
}

const PROBE = "- { op: add, path: /metadata/preflux-probe, value: matched }";

/**
 * The same build with one patch replaced by one that adds a field, so that the output shows what the target matches.
 */
export function withProbe(inputs: BuildInputs, { layer, path, target }: Patch): BuildInputs {
  const field = String(path[0]);
  const entries = listAt(layer.content, field).map((entry, index) =>
    index === path[1] ? { target: target ?? {}, patch: PROBE } : entry,
  );
  const probed = { ...layer, content: { ...layer.content, [field]: entries } };
  return {
    ...inputs,
    layers: inputs.layers.map((each) => (each === layer ? probed : each)),
    variant: `probe ${layer.path} ${path}`,
  };
}
