import { splitApiVersion } from "../../flux/kube-object.js";
import { fluxKinds } from "../../flux/tables/lifecycle.js";
import { remember } from "../../lib/collections.js";
import { type FieldPath, isObject, type Json, listAt, stringAt, valueAt } from "../../lib/json.js";
import { destinationOf } from "../declared/kustomization.js";
import { type Declared, isUnknownText, type Resource, type ResourceId } from "../declared/model.js";
import { groupOf, objectKey } from "../declared/resource-index.js";
import { groupKindOf, REFERENCE_FIELDS, type ReferenceField, splitKind } from "./table.js";

/** An object that something names. It may not exist. */
export interface Target extends ResourceId {
  readonly group: string;
  readonly key: string;
}

/** A key of a ConfigMap or Secret, or a port of a Service, that a reference asks for. */
export interface Part {
  readonly type: "key" | "port";
  readonly value: string | number;
  readonly path: FieldPath;
}

/** A reference from `object`, at `path`, to the object `ref`. */
export interface Reference extends Pick<ReferenceField, "role" | "effect" | "crosses"> {
  readonly object: Resource;
  readonly path: FieldPath;
  readonly namePath: FieldPath;
  /** The field's name, for messages. */
  readonly field: string;
  readonly ref: Target;
  readonly parts: readonly Part[];
}

export function targetOf({ target, kind, namespace, name }: ResourceId, group = groupOf(kind)): Target {
  return { target, group, kind, namespace, name, key: objectKey({ target, kind, namespace, name }, group) };
}

/** Without its CRD, the name of a kind is the only sign of its scope. */
export function isClusterScoped({ api }: Declared, { group, kind }: Pick<Target, "group" | "kind">): boolean {
  return (api.scopeOf(group, kind) ?? (/^Cluster[A-Z]/.test(kind) && "cluster")) === "cluster";
}

/** An object as references name it. kustomize gives a namespace to a cluster-scoped kind that it does not know. */
export function asTarget(declared: Declared, object: Resource): Target {
  return targetOf({ ...object, namespace: isClusterScoped(declared, object) ? null : object.namespace }, object.group);
}

export function isConfigData({ kind }: ResourceId): boolean {
  return kind === "Secret" || kind === "ConfigMap";
}

/** The values at a path of the table, such as `spec.rules[].backendRefs[]`. */
export function valuesAlong(root: Json, at: string, start: FieldPath = []): [FieldPath, Json][] {
  let found: [FieldPath, Json][] = [[start, root]];
  for (const step of at.split(".")) {
    if (found.length === 0) break;
    const key = step.endsWith("[]") ? step.slice(0, -2) : step;
    found = found.flatMap(([path, value]): [FieldPath, Json][] => {
      if (key !== step) return listAt(value, key).map((item, index) => [[...path, key, index], item]);
      const child = valueAt(value, key) ?? null;
      return child === null ? [] : [[[...path, key], child]];
    });
  }
  return found;
}

function kindNamedBy(entry: Json, { to = "" }: ReferenceField): { group: string; kind: string } {
  const usual = splitKind(to);
  const kind = stringAt(entry, "kind") || usual.kind;
  const apiVersion = stringAt(entry, "apiVersion");
  const given = apiVersion
    ? splitApiVersion(apiVersion).group
    : (stringAt(entry, "group") ?? stringAt(entry, "apiGroup"));
  const implied = (): string =>
    kind === usual.kind || kind === `Cluster${usual.kind}`
      ? usual.group
      : (fluxKinds().find((each) => each.kind === kind)?.group ?? groupOf(kind));
  return { group: given || implied(), kind };
}

function partsOf(object: Resource, entry: Json, path: FieldPath, { key, ports = [] }: ReferenceField): Part[] {
  const read = (type: Part["type"], at: string): Part[] =>
    valuesAlong(entry, at, path).flatMap(([path, value]) =>
      typeof value === "number" || (typeof value === "string" && value && !isUnknownText(object, value))
        ? { type, value, path }
        : [],
    );
  return [...(key ? read("key", key) : []), ...ports.flatMap((at) => read("port", at))];
}

/** With the key of a `valuesFrom` entry, which `parts` leaves to values-from-invalid for an object in Git. */
export function keysWanted({ object, field, path, namePath, parts }: Reference): readonly Part[] {
  if (field !== "valuesFrom") return parts;
  const key = stringAt(object.body, ...path, "valuesKey");
  if (key && isUnknownText(object, key)) return [];
  return [{ type: "key", value: key || "values.yaml", path: key ? [...path, "valuesKey"] : namePath }];
}

function referencesAt(declared: Declared, object: Resource, row: ReferenceField): Reference[] {
  return valuesAlong(object.body, row.at).flatMap(([path, entry]) => {
    const namePath = isObject(entry) ? [...path, row.name ?? "name"] : path;
    const name = stringAt(object.body, ...namePath);
    const field = String(path.findLast((step) => typeof step === "string"));
    const { group, kind } = kindNamedBy(entry, row);
    const namespace = isClusterScoped(declared, { group, kind })
      ? null
      : (row.crosses && stringAt(entry, "namespace")) || object.namespace;
    // Traefik names what is not a Kubernetes object as NAME@PROVIDER.
    if (!name || !kind || name.includes("@") || isUnknownText(object, `${kind}/${namespace}/${name}`)) return [];
    const isHealthCheck = field === "healthChecks";
    const isIgnored = isHealthCheck && valueAt(object.body, "spec", "wait") === true;
    const spec = valueAt(object.body, "spec");
    const target = isHealthCheck && isObject(spec) ? destinationOf(object, spec) : object.target;
    const ref = targetOf({ target, kind, namespace, name }, group);
    const role = isIgnored || valueAt(entry, "optional") === true ? "optional" : row.role;
    const { effect, crosses } = row;
    return { object, path, namePath, field, ref, parts: partsOf(object, entry, path, row), role, effect, crosses };
  });
}

const known = new WeakMap<Resource, readonly Reference[]>();

/** Every object that `object` names, whether or not it needs it. Names that preflux cannot know are left out. */
export function referencesIn(declared: Declared, object: Resource): readonly Reference[] {
  const rows = Object.hasOwn(REFERENCE_FIELDS, groupKindOf(object)) && REFERENCE_FIELDS[groupKindOf(object)];
  return rows ? remember(known, object, () => rows.flatMap((row) => referencesAt(declared, object, row))) : [];
}

/** The references to a target from among `objects`. */
export function referencesAmong(declared: Declared, objects: readonly Resource[], { key }: Target): Reference[] {
  return objects.flatMap((object) => referencesIn(declared, object).filter(({ ref }) => ref.key === key));
}
