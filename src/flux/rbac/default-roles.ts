// The user-facing roles that every API server creates. A system test compares them with a real one.

import type { PolicyRule } from "./policy.js";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "delete", "deletecollection", "patch", "update"];

/** `byGroup` has the resources of each group, separated by spaces. */
function rules(verbs: readonly string[], byGroup: Readonly<Record<string, string>>): PolicyRule[] {
  return Object.entries(byGroup).map(([group, resources]) => ({
    verbs,
    apiGroups: [group],
    resources: resources.split(/\s+/),
    resourceNames: [],
  }));
}

const VIEW = rules(READ, {
  "": `bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims
    persistentvolumeclaims/status pods pods/log pods/status replicationcontrollers replicationcontrollers/scale
    replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status`,
  apps: `controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status replicasets
    replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status`,
  autoscaling: "horizontalpodautoscalers horizontalpodautoscalers/status",
  batch: "cronjobs cronjobs/status jobs jobs/status",
  "discovery.k8s.io": "endpointslices",
  "events.k8s.io": "events",
  extensions: `daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status
    networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale`,
  "networking.k8s.io": "ingresses ingresses/status networkpolicies",
  policy: "poddisruptionbudgets poddisruptionbudgets/status",
  "resource.k8s.io": "resourceclaims resourceclaims/status resourceclaimtemplates",
});

const EDIT = [
  ...VIEW,
  ...rules([...READ, ...WRITE], {
    "": "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy",
    "coordination.k8s.io": "leases",
  }),
  ...rules(WRITE, {
    "": `configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale
      serviceaccounts services`,
    apps: `daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets
      statefulsets/scale`,
    autoscaling: "horizontalpodautoscalers",
    batch: "cronjobs jobs",
    "events.k8s.io": "events",
    extensions: `daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets
      replicasets/scale replicationcontrollers/scale`,
    "networking.k8s.io": "ingresses networkpolicies",
    policy: "poddisruptionbudgets",
    "resource.k8s.io": "resourceclaims resourceclaimtemplates",
  }),
  ...rules(["create"], { "": "pods/eviction serviceaccounts/token" }),
  ...rules(["impersonate"], { "": "serviceaccounts" }),
];

const ADMIN = [
  ...EDIT,
  ...rules([...READ, ...WRITE], { "rbac.authorization.k8s.io": "rolebindings roles" }),
  ...rules(["create"], { "authorization.k8s.io": "localsubjectaccessreviews" }),
];

export interface DefaultRole {
  readonly rules: readonly PolicyRule[];
  /** The labels with which other ClusterRoles add their rules to it. */
  readonly aggregates: readonly string[];
}

const aggregateTo = (...roles: string[]): string[] =>
  roles.map((role) => `rbac.authorization.k8s.io/aggregate-to-${role}`);

export const DEFAULT_ROLES: Readonly<Record<string, DefaultRole>> = {
  "cluster-admin": { rules: rules(["*"], { "*": "*" }), aggregates: [] },
  admin: { rules: ADMIN, aggregates: aggregateTo("admin", "edit", "view") },
  edit: { rules: EDIT, aggregates: aggregateTo("edit", "view") },
  view: { rules: VIEW, aggregates: aggregateTo("view") },
};

export function isDefaultRole(name: string): boolean {
  return Object.hasOwn(DEFAULT_ROLES, name);
}
