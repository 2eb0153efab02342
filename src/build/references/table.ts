// Every field in which one object names another.

export interface ReferenceField {
  /** The path to the reference, with `[]` after each list. */
  readonly at: string;
  /** The target as `group/Kind`, or `Kind` in the core group. The reference's own `kind` and group override it. */
  readonly to?: string;
  /** The field that holds the name, if not `name`. A reference that is a string is itself the name. */
  readonly name?: string;
  /** The reference has a `namespace`, which defaults to that of its object. */
  readonly crosses?: true;
  /** The path from the reference to the key that it reads in a ConfigMap or Secret. */
  readonly key?: string;
  /** The paths from the reference to a Service's port. */
  readonly ports?: readonly string[];
  /**
   * What the target is to the object.
   * - `input`: a Flux object does nothing without it.
   * - `credential`: it is needed, and is often created by hand.
   * - `extra`: the object works without it, but not as meant.
   * - `class`: it is needed, and usually comes with the cluster.
   * - `optional`: its absence is no mistake.
   */
  readonly role?: "input" | "credential" | "extra" | "class" | "optional";
  /** What happens without the target. */
  readonly effect?: string;
}

/** Where the workload kinds keep the template of their pods. */
export const POD_TEMPLATES: Readonly<Record<string, readonly string[]>> = {
  Pod: [],
  ReplicationController: ["spec", "template"],
  "apps/Deployment": ["spec", "template"],
  "apps/StatefulSet": ["spec", "template"],
  "apps/DaemonSet": ["spec", "template"],
  "apps/ReplicaSet": ["spec", "template"],
  "batch/Job": ["spec", "template"],
  "batch/CronJob": ["spec", "jobTemplate", "spec", "template"],
  "argoproj.io/Rollout": ["spec", "template"],
};

const NO_START = "new pods will not start";

const IN_CONTAINER: readonly ReferenceField[] = [
  { at: "envFrom[].configMapRef", to: "ConfigMap" },
  { at: "envFrom[].secretRef", to: "Secret" },
  { at: "env[].valueFrom.configMapKeyRef", to: "ConfigMap", key: "key" },
  { at: "env[].valueFrom.secretKeyRef", to: "Secret", key: "key" },
];

const IN_POD: readonly ReferenceField[] = [
  ...under("containers[]", IN_CONTAINER),
  ...under("initContainers[]", IN_CONTAINER),
  { at: "volumes[].configMap", to: "ConfigMap", key: "items[].key" },
  { at: "volumes[].secret", to: "Secret", name: "secretName", key: "items[].key" },
  { at: "volumes[].projected.sources[].configMap", to: "ConfigMap", key: "items[].key" },
  { at: "volumes[].projected.sources[].secret", to: "Secret", key: "items[].key" },
  { at: "volumes[].persistentVolumeClaim", to: "PersistentVolumeClaim", name: "claimName" },
  { at: "serviceAccountName", to: "ServiceAccount", effect: "the API server will refuse new pods" },
  { at: "priorityClassName", to: "scheduling.k8s.io/PriorityClass", effect: "the API server will refuse new pods" },
  {
    at: "runtimeClassName",
    to: "node.k8s.io/RuntimeClass",
    role: "class",
    effect: "the API server will refuse new pods",
  },
  { at: "imagePullSecrets[]", to: "Secret", role: "credential", effect: "private images cannot be pulled" },
];

function under(prefix: string, fields: readonly ReferenceField[]): ReferenceField[] {
  return fields.map((field) => ({ effect: NO_START, ...field, at: `${prefix}.${field.at}` }));
}

function credentials(...paths: string[]): ReferenceField[] {
  return paths.map((path) => ({ at: `spec.${path}`, to: "Secret", role: "credential" }));
}

const SOURCE = "source.toolkit.fluxcd.io";
const GATEWAY = "gateway.networking.k8s.io";
const RBAC = "rbac.authorization.k8s.io";
const ACCESS = credentials("secretRef", "certSecretRef", "proxySecretRef", "verify.secretRef");
const BACKEND = { to: "Service", effect: "requests to this backend will fail" };
const INGRESS_BACKEND = { ...BACKEND, ports: ["port.number", "port.name"] };
const NO_SCALING = "nothing will be scaled";

/** Impersonation works without the ServiceAccount. What counts is its bindings. */
const IMPERSONATION: readonly ReferenceField[] = [
  { at: "spec.serviceAccountName", to: "ServiceAccount", role: "optional" },
  ...credentials("kubeConfig.secretRef"),
  { at: "spec.kubeConfig.configMapRef", to: "ConfigMap", role: "credential" },
];

const ROUTE: readonly ReferenceField[] = [
  { at: "spec.rules[].backendRefs[]", ...BACKEND, crosses: true, ports: ["port"] },
  { at: "spec.parentRefs[]", to: `${GATEWAY}/Gateway`, crosses: true, effect: "the route will get no requests" },
];

/** By the `group/Kind` of the object that has the fields. */
export const REFERENCE_FIELDS: Readonly<Record<string, readonly ReferenceField[]>> = {
  ...Object.fromEntries(
    Object.entries(POD_TEMPLATES).map(([kind, path]) => [kind, under([...path, "spec"].join("."), IN_POD)]),
  ),

  "kustomize.toolkit.fluxcd.io/Kustomization": [
    { at: "spec.sourceRef", crosses: true, role: "input" },
    { at: "spec.postBuild.substituteFrom[]", role: "input" },
    { at: "spec.dependsOn[]", to: "kustomize.toolkit.fluxcd.io/Kustomization", crosses: true, role: "input" },
    {
      at: "spec.healthChecks[]",
      crosses: true,
      effect: "the Kustomization will never be Ready, and those that depend on it will wait",
    },
    ...credentials("decryption.secretRef"),
    ...IMPERSONATION,
  ],
  "helm.toolkit.fluxcd.io/HelmRelease": [
    { at: "spec.chartRef", crosses: true, role: "input" },
    { at: "spec.chart.spec.sourceRef", crosses: true, role: "input" },
    { at: "spec.valuesFrom[]", role: "input" },
    { at: "spec.dependsOn[]", to: "helm.toolkit.fluxcd.io/HelmRelease", crosses: true, role: "input" },
    ...credentials("chart.spec.verify.secretRef"),
    ...IMPERSONATION,
  ],
  [`${SOURCE}/HelmChart`]: [{ at: "spec.sourceRef", role: "input" }, ...ACCESS],
  [`${SOURCE}/GitRepository`]: [{ at: "spec.include[].repository", to: `${SOURCE}/GitRepository` }, ...ACCESS],
  [`${SOURCE}/OCIRepository`]: ACCESS,
  [`${SOURCE}/HelmRepository`]: ACCESS,
  [`${SOURCE}/Bucket`]: ACCESS,
  "source.extensions.fluxcd.io/ArtifactGenerator": [{ at: "spec.sources[]", crosses: true }],
  "notification.toolkit.fluxcd.io/Alert": [
    { at: "spec.providerRef", to: "notification.toolkit.fluxcd.io/Provider", effect: "nothing will be sent" },
    { at: "spec.eventSources[]", crosses: true, role: "extra", effect: "its events will not be sent" },
  ],
  "notification.toolkit.fluxcd.io/Provider": ACCESS,
  "notification.toolkit.fluxcd.io/Receiver": [
    { at: "spec.resources[]", crosses: true, role: "extra", effect: "the webhook will not reconcile it" },
    ...ACCESS,
  ],
  "image.toolkit.fluxcd.io/ImageRepository": ACCESS,
  "image.toolkit.fluxcd.io/ImagePolicy": [
    {
      at: "spec.imageRepositoryRef",
      to: "image.toolkit.fluxcd.io/ImageRepository",
      crosses: true,
      effect: "the policy will select no tag",
    },
  ],
  "image.toolkit.fluxcd.io/ImageUpdateAutomation": [
    { at: "spec.sourceRef", to: `${SOURCE}/GitRepository`, crosses: true, effect: "no image will be updated" },
    ...credentials("git.commit.signingKey.secretRef"),
  ],
  "fluxcd.controlplane.io/ResourceSet": [
    { at: "spec.inputsFrom[]", to: "fluxcd.controlplane.io/ResourceSetInputProvider" },
    { at: "spec.dependsOn[]", crosses: true },
    ...IMPERSONATION,
  ],

  "networking.k8s.io/Ingress": [
    { at: "spec.defaultBackend.service", ...INGRESS_BACKEND },
    { at: "spec.rules[].http.paths[].backend.service", ...INGRESS_BACKEND },
    {
      at: "spec.ingressClassName",
      to: "networking.k8s.io/IngressClass",
      role: "class",
      effect: "no controller will serve it",
    },
    { at: "spec.tls[].secretName", to: "Secret", role: "credential", effect: "the default certificate will be served" },
  ],
  ...Object.fromEntries(["HTTP", "GRPC", "TLS", "TCP", "UDP"].map((each) => [`${GATEWAY}/${each}Route`, ROUTE])),
  [`${GATEWAY}/Gateway`]: [
    { at: "spec.listeners[].tls.certificateRefs[]", to: "Secret", crosses: true, role: "credential" },
  ],
  "traefik.io/IngressRoute": [
    { at: "spec.routes[].services[]", ...BACKEND, crosses: true, ports: ["port"] },
    ...credentials("tls.secretName"),
  ],
  "route.openshift.io/Route": [{ at: "spec.to", ...BACKEND }],

  "autoscaling/HorizontalPodAutoscaler": [{ at: "spec.scaleTargetRef", effect: NO_SCALING }],
  "autoscaling.k8s.io/VerticalPodAutoscaler": [{ at: "spec.targetRef", effect: NO_SCALING }],
  "keda.sh/ScaledObject": [{ at: "spec.scaleTargetRef", to: "apps/Deployment", effect: NO_SCALING }],

  ...Object.fromEntries(
    ["RoleBinding", "ClusterRoleBinding"].map((kind) => [
      `${RBAC}/${kind}`,
      [
        { at: "roleRef", effect: "the binding grants nothing" },
        { at: "subjects[]", crosses: true, role: "optional" },
      ],
    ]),
  ),
  PersistentVolumeClaim: [
    {
      at: "spec.storageClassName",
      to: "storage.k8s.io/StorageClass",
      role: "class",
      effect: "the claim will stay Pending",
    },
    { at: "spec.volumeName", to: "PersistentVolume", effect: "the claim will stay Pending" },
  ],
  "cert-manager.io/Certificate": [
    { at: "spec.issuerRef", to: "cert-manager.io/Issuer", effect: "the certificate will not be issued" },
  ],
  "external-secrets.io/ExternalSecret": [
    { at: "spec.secretStoreRef", to: "external-secrets.io/SecretStore", effect: "the Secret will not be synced" },
  ],
};

/** The key of an object in these tables. */
export function groupKindOf({ group, kind }: { readonly group: string; readonly kind: string }): string {
  return group ? `${group}/${kind}` : kind;
}

export function splitKind(groupKind: string): { group: string; kind: string } {
  const slash = groupKind.indexOf("/");
  return { group: groupKind.slice(0, Math.max(slash, 0)), kind: groupKind.slice(slash + 1) };
}

export function podTemplateOf(object: {
  readonly group: string;
  readonly kind: string;
}): readonly string[] | undefined {
  return Object.hasOwn(POD_TEMPLATES, groupKindOf(object)) ? POD_TEMPLATES[groupKindOf(object)] : undefined;
}
