// What a snapshot keeps of each object. A Secret's values are dropped here, as each page arrives.

import { HASH_SUFFIX, type KubeObject, qualifiedName } from "../../flux/kube-object.js";
import { sortedBy } from "../../lib/collections.js";
import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import type { SnapshotObject } from "./snapshot.js";

const FLUX_LABEL = "kustomize.toolkit.fluxcd.io";

export function sortedRecord<Value>(entries: Iterable<readonly [string, Value]>): Record<string, Value> {
  return Object.fromEntries(sortedBy(entries, ([key]) => key));
}

/** Whether the object comes and goes while the cluster's configuration stays the same. */
export function churns({ kind, name, body }: KubeObject): boolean {
  const metadata = objectAt(body, "metadata");
  const owners = listAt(metadata, "ownerReferences").map((owner) => stringAt(owner, "kind") ?? "");
  if (owners.some((owner) => /^(Pod|Job|Node)$/.test(owner) || metadata?.generateName)) return true;
  if (kind !== "Secret" && kind !== "ConfigMap") return false;
  return (
    HASH_SUFFIX.test(name) ||
    stringAt(body, "type") === "bootstrap.kubernetes.io/token" ||
    (stringAt(metadata, "labels", "owner") === "helm" && name.startsWith("sh.helm.release.")) ||
    stringAt(metadata, "annotations", "control-plane.alpha.kubernetes.io/leader") !== undefined
  );
}

export function summaryOfObject({ kind, body }: KubeObject): SnapshotObject {
  const label = (key: string): string | undefined => stringAt(body, "metadata", "labels", `${FLUX_LABEL}/${key}`);
  const marker = (key: string): string | undefined =>
    (stringAt(body, "metadata", "annotations", `${FLUX_LABEL}/${key}`) ?? label(key))?.toLowerCase();
  const [name, namespace = null] = [label("name"), label("namespace")];
  // A controller may copy its labels to an object that it makes, which Flux then does not prune.
  const isKept =
    marker("prune") === "disabled" ||
    marker("reconcile") === "disabled" ||
    marker("ssa") === "ignore" ||
    !listAt(body, "metadata", "managedFields").some((each) => stringAt(each, "manager") === "kustomize-controller");
  const keys = ["data", "binaryData"]
    .flatMap((field) => Object.keys(objectAt(body, field) ?? {}))
    // kubeadm signs cluster-info once for each bootstrap token.
    .filter((key) => !key.startsWith("jws-kubeconfig-"));
  return {
    ...((kind === "Secret" || kind === "ConfigMap") && { keys: keys.sort() }),
    ...(name && !isKept && { kustomization: qualifiedName({ namespace, name }) }),
  };
}

const PROSE = ["description", "title", "example", "externalDocs"];
const SUBSCHEMAS = ["items", "additionalProperties", "not", "allOf", "anyOf", "oneOf"];

/** Descriptions are most of a CRD's size. A field may itself be named `description`, so only keywords are dropped. */
function withoutProse(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(withoutProse);
  if (!isObject(schema)) return schema;
  const entries = Object.entries(schema).filter(([keyword]) => !PROSE.includes(keyword));
  return sortedRecord(
    entries.map(([keyword, value]): [string, Json] => {
      if (keyword !== "properties") return [keyword, SUBSCHEMAS.includes(keyword) ? withoutProse(value) : value];
      const fields = Object.entries(objectAt(value) ?? {});
      return [keyword, sortedRecord(fields.map(([name, field]) => [name, withoutProse(field)]))];
    }),
  );
}

function summaryOfVersion(version: Json): JsonObject {
  const { name = "", served = false, storage = false, deprecated } = objectAt(version) ?? {};
  const schema = objectAt(version, "schema", "openAPIV3Schema");
  const properties = objectAt(schema, "properties");
  // `status` is never validated.
  const trimmed = properties?.status ? { ...schema, properties: { ...properties, status: {} } } : schema;
  return {
    name,
    served,
    storage,
    ...(deprecated && { deprecated }),
    ...(trimmed && (served || storage) && { schema: { openAPIV3Schema: withoutProse(trimmed) } }),
  };
}

/** The part of a CRD's `spec` that validation needs. */
export function summaryOfCrd({ body }: KubeObject): JsonObject {
  const spec = objectAt(body, "spec") ?? {};
  return {
    group: spec.group ?? "",
    names: { kind: stringAt(spec, "names", "kind") ?? "" },
    scope: spec.scope ?? "",
    ...(stringAt(spec, "conversion", "strategy") === "Webhook" && { conversion: { strategy: "Webhook" } }),
    ...(spec.preserveUnknownFields === true && { preserveUnknownFields: true }),
    versions: listAt(spec, "versions").map(summaryOfVersion),
  };
}
