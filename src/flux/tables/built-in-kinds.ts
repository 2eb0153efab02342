import { boundedMemo, lazy, remember } from "../../lib/collections.js";
import { orUndefined } from "../../lib/errors.js";
import type { GroupKind } from "./lifecycle.js";

export type Scope = "namespaced" | "cluster";

/** Kubernetes' own kinds by group, removed ones included. */
const GROUPS: Readonly<Record<string, { readonly [Each in Scope]?: string }>> = {
  "": {
    namespaced: `Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate
      ReplicationController ResourceQuota Secret Service ServiceAccount`,
    cluster: "ComponentStatus Namespace Node PersistentVolume",
  },
  "admissionregistration.k8s.io": {
    cluster: `MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
      ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
  },
  "apiextensions.k8s.io": { cluster: "CustomResourceDefinition" },
  "apiregistration.k8s.io": { cluster: "APIService" },
  apps: { namespaced: "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet" },
  "auditregistration.k8s.io": { cluster: "AuditSink" },
  "authentication.k8s.io": { cluster: "SelfSubjectReview TokenReview" },
  "authorization.k8s.io": {
    namespaced: "LocalSubjectAccessReview",
    cluster: "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
  },
  autoscaling: { namespaced: "HorizontalPodAutoscaler" },
  batch: { namespaced: "CronJob Job" },
  "certificates.k8s.io": {
    namespaced: "PodCertificateRequest",
    cluster: "CertificateSigningRequest ClusterTrustBundle",
  },
  "coordination.k8s.io": { namespaced: "Lease LeaseCandidate" },
  "discovery.k8s.io": { namespaced: "EndpointSlice" },
  "events.k8s.io": { namespaced: "Event" },
  "flowcontrol.apiserver.k8s.io": { cluster: "FlowSchema PriorityLevelConfiguration" },
  "internal.apiserver.k8s.io": { cluster: "StorageVersion" },
  "networking.k8s.io": {
    namespaced: "Ingress NetworkPolicy",
    cluster: "ClusterCIDR IPAddress IngressClass ServiceCIDR",
  },
  "node.k8s.io": { cluster: "RuntimeClass" },
  policy: { namespaced: "Eviction PodDisruptionBudget", cluster: "PodSecurityPolicy" },
  "rbac.authorization.k8s.io": { namespaced: "Role RoleBinding", cluster: "ClusterRole ClusterRoleBinding" },
  "resource.k8s.io": {
    namespaced: `PodScheduling PodSchedulingContext ResourceClaim ResourceClaimParameters ResourceClaimTemplate
      ResourceClassParameters`,
    cluster: "DeviceClass DeviceTaintRule ResourceClass ResourcePoolStatusRequest ResourceSlice",
  },
  "scheduling.k8s.io": { namespaced: "Workload", cluster: "PriorityClass" },
  "settings.k8s.io": { namespaced: "PodPreset" },
  "storage.k8s.io": {
    namespaced: "CSIStorageCapacity",
    cluster: "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
  },
  "storagemigration.k8s.io": { cluster: "StorageVersionMigration" },
  // Last, so that a search by kind alone finds today's group.
  extensions: { namespaced: "DaemonSet Deployment Ingress NetworkPolicy ReplicaSet", cluster: "PodSecurityPolicy" },
};

/** By `group/Kind`. */
export const builtInKinds: () => ReadonlyMap<string, GroupKind & { readonly scope: Scope }> = lazy(() => {
  const kinds = Object.entries(GROUPS).flatMap(([group, scopes]) =>
    (["namespaced", "cluster"] as const).flatMap((scope) =>
      (scopes[scope]?.split(/\s+/) ?? []).map((kind) => ({ group, kind, scope })),
    ),
  );
  return new Map(kinds.map((each) => [`${each.group}/${each.kind}`, each]));
});

const matched = boundedMemo<string, boolean>(500);

/** Whether the `kind` of a kustomize patch target, an anchored regular expression, matches a kind of Kubernetes' own. */
export function isBuiltInKind(kindPattern: string): boolean {
  const kinds = builtInKinds().values();
  return remember(matched, kindPattern, () => [...kinds].some(({ kind }) => matchesWhole(kindPattern, kind)));
}

/** Matches as a kustomize patch target does. A pattern that does not compile matches nothing. */
export function matchesWhole(pattern: string, text: string): boolean {
  return orUndefined(() => new RegExp(`^(?:${pattern})$`).test(text)) ?? false;
}
