import { differingPaths, type FieldPath, isObject, type Json, listAt, stringAt, valueAt } from "../../core/json.js";
import type { KubeObject } from "../../core/kube-object.js";

/** A field and its default. Where the default depends on the cluster, only two written values are compared. */
type Field = readonly [path: string, whenAbsent?: Json];

const SELECTOR: Field = ["spec.selector"];
const ROLE_REF: readonly Field[] = [["roleRef.kind"], ["roleRef.name"]];

const IMMUTABLE: Readonly<Record<string, readonly Field[]>> = {
  "apps/Deployment": [SELECTOR],
  "apps/DaemonSet": [SELECTOR],
  "apps/ReplicaSet": [SELECTOR],
  "apps/StatefulSet": [
    SELECTOR,
    ["spec.volumeClaimTemplates", []],
    ["spec.serviceName", ""],
    ["spec.podManagementPolicy", "OrderedReady"],
  ],
  "batch/Job": [["spec.template"], SELECTOR, ["spec.completionMode", "NonIndexed"], ["spec.podFailurePolicy", {}]],
  "/PersistentVolumeClaim": [
    ["spec.storageClassName"],
    ["spec.accessModes"],
    ["spec.volumeMode", "Filesystem"],
    ["spec.volumeName"],
    ["spec.selector", {}],
    ["spec.dataSourceRef"],
    ["spec.dataSource"],
  ],
  "/PersistentVolume": [
    ...["csi.driver", "csi.volumeHandle", "hostPath.path", "local", "nfs"].map((path): Field => [`spec.${path}`, {}]),
    ["spec.volumeMode", "Filesystem"],
  ],
  "/Service": [["spec.clusterIP"], ["spec.loadBalancerClass"]],
  "/Secret": [["type", "Opaque"]],
  "rbac.authorization.k8s.io/RoleBinding": ROLE_REF,
  "rbac.authorization.k8s.io/ClusterRoleBinding": ROLE_REF,
  "storage.k8s.io/StorageClass": [
    ["provisioner"],
    ["parameters", {}],
    ["reclaimPolicy", "Delete"],
    ["volumeBindingMode", "Immediate"],
  ],
  "storage.k8s.io/CSIDriver": [["spec.attachRequired", true]],
  "scheduling.k8s.io/PriorityClass": [["value"], ["preemptionPolicy", "PreemptLowerPriority"]],
  "networking.k8s.io/IngressClass": [["spec.controller"]],
  "node.k8s.io/RuntimeClass": [["handler"]],
  "apiextensions.k8s.io/CustomResourceDefinition": [["spec.scope"]],
};

const UNITS = ["", "K", "M", "G", "T", "P"];

function quantityOf(value: Json | undefined): number | undefined {
  const [, count, unit = "", binary] = /^([\d.]+)([kKMGTP]?)(i?)$/.exec(String(value)) ?? [];
  return count ? Number(count) * (binary ? 1024 : 1000) ** UNITS.indexOf(unit.toUpperCase()) : undefined;
}

/** What the API server would make of a value, as far as ways of writing the same thing go. */
function normalised(value: Json | undefined, key = ""): Json | undefined {
  if (value === null || value === undefined || (key === "volumeMode" && value === "Filesystem")) return undefined;
  if (Array.isArray(value)) return value.length === 0 ? undefined : value.map((item) => normalised(item, key) ?? null);
  if (!isObject(value)) return key === "storage" || key === "memory" ? (quantityOf(value) ?? value) : value;
  const dropped = key === "volumeClaimTemplates" ? ["apiVersion", "kind", "status"] : [];
  const entries = Object.entries(value).flatMap(([name, item]) => {
    const inner = dropped.includes(name) ? undefined : normalised(item, name);
    return inner === undefined ? [] : [[name, inner] as const];
  });
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

export interface ImmutableEdit {
  /** The immutable field. */
  readonly field: FieldPath;
  /** The part of it that differs. */
  readonly path: FieldPath;
}

/** The first edit that the API server will refuse. Texts for which `isUnknown` holds may be equal to anything. */
export function immutableEdit(
  before: KubeObject,
  after: KubeObject,
  isUnknown: (text: string) => boolean,
): ImmutableEdit | undefined {
  // A Job that removes itself may be gone by the time of the update, and a suspended one may be edited.
  if (
    before.kind === "Job" &&
    (valueAt(before.body, "spec", "ttlSecondsAfterFinished") !== undefined || valueAt(before.body, "spec", "suspend"))
  )
    return undefined;
  const frozenData: Field[] =
    before.group === "" && before.body.immutable === true && !before.body.sops
      ? ["data", "stringData", "binaryData", "immutable"].map((path) => [path, {}])
      : [];
  for (const [dotted, whenAbsent] of [...(IMMUTABLE[`${before.group}/${before.kind}`] ?? []), ...frozenData]) {
    const field = dotted.split(".");
    const [old, now] = [before, after].map(({ body }) => valueAt(body, ...field) ?? whenAbsent);
    if (old === undefined || now === undefined || (dotted === "spec.clusterIP" && (old === "" || now === ""))) continue;
    const [a, b] = [normalised(old, field.at(-1)), normalised(now, field.at(-1))];
    const path = differingPaths(a, b).find(
      (each) => ![a, b].some((side) => isUnknown(JSON.stringify(valueAt(side, ...each)) ?? "")),
    );
    if (path) return { field, path: [...field, ...path] };
  }
  const size = ["spec", "resources", "requests", "storage"];
  const [old, now] = [before, after].map(({ body }) => quantityOf(stringAt(body, ...size)));
  const isClaim = before.kind === "PersistentVolumeClaim" && listAt(before.body, "spec", "accessModes").length > 0;
  return isClaim && old && now && now < old ? { field: size, path: size } : undefined;
}
