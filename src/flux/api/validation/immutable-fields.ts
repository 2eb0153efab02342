import type { FieldPath, Json } from "../../../lib/json.js";
import { differingPaths, formatPath, isObject, stringAt, valueAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import { defaultPullPolicy } from "../../tables/built-in-defaults.js";
import type { IsUnknown } from "../api-problem.js";
import { parseQuantity } from "../kubernetes/quantity.js";

/** An immutable field and its default. A field without a default is compared only if both objects set it. */
type ImmutableField = readonly [path: string, whenAbsent?: Json];

const SELECTOR: ImmutableField = ["spec.selector"];
const ROLE_REF: readonly ImmutableField[] = [["roleRef.kind"], ["roleRef.name"]];

const IMMUTABLE: Readonly<Record<string, readonly ImmutableField[]>> = {
  "apps/Deployment": [SELECTOR],
  "apps/DaemonSet": [SELECTOR],
  "apps/ReplicaSet": [SELECTOR],
  "apps/StatefulSet": [
    SELECTOR,
    ["spec.volumeClaimTemplates", []],
    ["spec.serviceName", ""],
    ["spec.podManagementPolicy", "OrderedReady"],
  ],
  "batch/Job": [
    ["spec.template"],
    SELECTOR,
    ["spec.completionMode", "NonIndexed"],
    ["spec.completions"],
    ["spec.podFailurePolicy", {}],
  ],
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
    ...["csi.driver", "csi.volumeHandle", "hostPath.path", "local", "nfs"].map(
      (path): ImmutableField => [`spec.${path}`, {}],
    ),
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

/** What the API server fills into the templates of claims and pods, so that writing it out changes nothing. */
const DEFAULTS = new Map<string, Json>([
  ["volumeMode", "Filesystem"],
  ["dnsPolicy", "ClusterFirst"],
  ["schedulerName", "default-scheduler"],
  ["terminationGracePeriodSeconds", 30],
  ["terminationMessagePath", "/dev/termination-log"],
  ["terminationMessagePolicy", "File"],
  ["protocol", "TCP"],
  ["defaultMode", 0o644],
]);

/** A canonical form of a value, so that two ways of writing the same thing compare equal. */
function normalised(value: Json | undefined, key = ""): Json | undefined {
  if (value === null || value === undefined || DEFAULTS.get(key) === value) return undefined;
  if (Array.isArray(value)) return value.length === 0 ? undefined : value.map((item) => normalised(item, key) ?? null);
  if (!isObject(value))
    return ["storage", "memory", "cpu"].includes(key) ? (parseQuantity(String(value)) ?? value) : value;
  const dropped = key === "volumeClaimTemplates" ? ["apiVersion", "kind", "status"] : [];
  const entries = Object.entries(value).flatMap(([name, item]) => {
    const isDefault = name === "imagePullPolicy" && item === defaultPullPolicy(stringAt(value, "image") ?? "");
    const inner = isDefault || dropped.includes(name) ? undefined : normalised(item, name);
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

/** What may still be edited in the template of a Job that has been suspended from the start. */
const SCHEDULING = ["metadata", "nodeSelector", "affinity", "tolerations", "schedulingGates", "resources"];
const CLAIM_SIZE = ["spec", "resources", "requests", "storage"];

function immutableFieldsOf({ group, kind, body }: KubeObject): readonly ImmutableField[] {
  const fields = IMMUTABLE[`${group}/${kind}`] ?? [];
  // Ciphertext changes whenever a file is encrypted again.
  const isFrozen = group === "" && body.immutable === true && !body.sops;
  return isFrozen ? [...fields, ["data", {}], ["stringData", {}], ["binaryData", {}], ["immutable", false]] : fields;
}

/** A field's two values as the API server will compare them; undefined if it fills one in, or lets the edit pass. */
function valuesOf(
  [dotted, whenAbsent]: ImmutableField,
  before: KubeObject,
  after: KubeObject,
): [Json, Json] | undefined {
  const [old, now] = [before, after].map(({ body }) => valueAt(body, ...dotted.split(".")) ?? whenAbsent);
  if (dotted === "spec.clusterIP") {
    const hasNoAddress = [before, after].some(({ body }) => stringAt(body, "spec", "type") === "ExternalName");
    if (hasNoAddress || !now) return undefined;
    return old || now === "None" ? [old || "allocated", now] : undefined;
  }
  if (dotted === "spec.completions" && stringAt(before.body, "spec", "completionMode") === "Indexed") return undefined;
  // A default class is filled in only when a claim is created.
  if (dotted === "spec.storageClassName" && old) return [old, now ?? null];
  return old === undefined || now === undefined ? undefined : [old, now];
}

function shrunkClaim(before: KubeObject, after: KubeObject): ImmutableEdit | undefined {
  const [old, now] = [before, after].map(({ body }) => parseQuantity(stringAt(body, ...CLAIM_SIZE) ?? ""));
  const isShrunk = before.kind === "PersistentVolumeClaim" && old && now && now < old;
  return isShrunk ? { field: CLAIM_SIZE, path: CLAIM_SIZE } : undefined;
}

/** The edits that the API server will refuse, one a field. Texts for which `isUnknown` holds may be equal to anything. */
export function immutableEdits(before: KubeObject, after: KubeObject, isUnknown: IsUnknown): ImmutableEdit[] {
  const job = before.kind === "Job" ? before.body.spec : undefined;
  // A Job that removes itself may be gone by the time of the update.
  if (valueAt(job, "ttlSecondsAfterFinished") !== undefined) return [];
  const isStillOpen = (path: FieldPath): boolean =>
    valueAt(job, "suspend") === true && path.some((step) => SCHEDULING.includes(String(step)));
  const edits = immutableFieldsOf(before).flatMap((entry) => {
    const field = entry[0].split(".");
    const [old, now] = (valuesOf(entry, before, after) ?? []).map((value) => normalised(value, field.at(-1)));
    const isUnsure = (path: FieldPath): boolean =>
      [old, now].some((value) => isUnknown(JSON.stringify(valueAt(value, ...path)) ?? ""));
    const path = differingPaths(old, now).find((each) => !isUnsure(each) && !isStillOpen(each));
    return path ? { field, path: [...field, ...path] } : [];
  });
  const shrunk = shrunkClaim(before, after);
  return shrunk ? [...edits, shrunk] : edits;
}

/** The API server's error for an edit, shortened. */
export function refusalOf({ kind }: KubeObject, { field }: ImmutableEdit): string {
  if (field === CLAIM_SIZE) return `${formatPath(field)}: Forbidden: field can not be less than …`;
  if (field[0] === "roleRef") return "cannot change roleRef";
  if (kind === "StatefulSet")
    return "spec: Forbidden: updates to statefulset spec for fields other than … are forbidden";
  if (kind === "PersistentVolumeClaim") return "spec: Forbidden: spec is immutable after creation";
  return `${formatPath(field)}: field is immutable`;
}
