import { orUndefined } from "./errors.js";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** Keys and list indexes that lead from a document's root to one field. */
export type FieldPath = readonly (string | number)[];

type Maybe = Json | undefined;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Uses an indexed loop because this is the hottest code in a run. */
function follow(root: Maybe, path: FieldPath): Maybe {
  let value = root;
  for (let index = 0; index < path.length; index++) {
    const step = path[index] as string | number;
    if (typeof value !== "object" || value === null) return undefined;
    if (Array.isArray(value)) value = typeof step === "number" ? value[step] : undefined;
    else value = Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}

export function valueAt(root: Maybe, ...path: FieldPath): Maybe {
  return follow(root, path);
}

export function stringAt(root: Maybe, ...path: FieldPath): string | undefined {
  const value = follow(root, path);
  return typeof value === "string" ? value : undefined;
}

export function objectAt(root: Maybe, ...path: FieldPath): JsonObject | undefined {
  const value = follow(root, path);
  return isObject(value) ? value : undefined;
}

export function listAt(root: Maybe, ...path: FieldPath): Json[] {
  const value = follow(root, path);
  return Array.isArray(value) ? value : [];
}

export function stringsAt(root: Maybe, ...path: FieldPath): string[] {
  return listAt(root, ...path).filter((item) => typeof item === "string");
}

/** Assigns a key that came from outside, where `__proto__` is just another name. */
export function setKey(target: JsonObject, key: string, value: Json): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Unlike `util.isDeepStrictEqual` it takes -0 for 0 and ignores prototypes, in a third of the time. */
export function sameJson(a: Maybe, b: Maybe): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
  );
}

/** The items of a list or the fields of a map, each with its index or key. */
export function childrenOf(value: Maybe): [string | number, Json][] {
  return Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
}

/** Every scalar, empty map and empty list below `root`. */
export function leavesOf(root: Json, path: FieldPath = []): [FieldPath, Json][] {
  const leaves: [FieldPath, Json][] = [];
  const steps = [...path];
  const visit = (value: Json): void => {
    const children = childrenOf(value);
    if (children.length === 0) leaves.push([steps.slice(), value]);
    for (const [step, child] of children) {
      steps.push(step);
      visit(child);
      steps.pop();
    }
  };
  visit(root);
  return leaves;
}

/** A copy of `root` with `replace` applied to every scalar. */
export function mapScalars(root: Json, replace: (value: Json, path: FieldPath) => Json, path: FieldPath = []): Json {
  if (Array.isArray(root)) return root.map((item, index) => mapScalars(item, replace, [...path, index]));
  if (!isObject(root)) return replace(root, path);
  return Object.fromEntries(
    Object.entries(root).map(([key, item]) => [key, mapScalars(item, replace, [...path, key])]),
  );
}

/** The outermost fields at which two documents differ. */
export function differingPaths(a: Maybe, b: Maybe, path: FieldPath = []): FieldPath[] {
  if (a === b) return [];
  if (Array.isArray(a) && Array.isArray(b)) {
    const length = Math.max(a.length, b.length);
    return Array.from({ length }, (_, index) => differingPaths(a[index], b[index], [...path, index])).flat();
  }
  if (!isObject(a) || !isObject(b)) return [path];
  const keys = new Set([...Object.keys(b), ...Object.keys(a)]);
  return [...keys].flatMap((key) => differingPaths(valueAt(a, key), valueAt(b, key), [...path, key]));
}

export function startsWithPath(path: FieldPath, prefix: FieldPath): boolean {
  return prefix.length <= path.length && prefix.every((step, index) => step === path[index]);
}

/** `spec.valuesFrom[0].name` */
export function formatPath(path: FieldPath): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index === 0 ? step : `.${step}`)).join("");
}

/** Null if `bytes` is not JSON. The parser's own error is dropped because it quotes the text, which may be a password. */
export function parseJson(bytes: Uint8Array | undefined): Json {
  return orUndefined(() => JSON.parse(new TextDecoder().decode(bytes)) as Json) ?? null;
}

/** The keys and indexes in a JSON pointer, such as the `path` of a JSON patch operation. */
export function stepsOfPointer(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}
