import { isObject, type Json, type JsonObject, objectAt, stringAt, valueAt } from "../../lib/json.js";
import { fieldsMatching } from "../api/serving/dropped.js";
import type { KubeObject } from "../kube-object.js";

/** By field name. A function computes the default from the map that holds the field. */
type Defaults = Readonly<Record<string, Json | ((holder: JsonObject) => Json | undefined)>>;

/** By the path of the map that gets the defaults, in which `*` is any item. Outer maps must be listed first. */
type DefaultsByPath = Readonly<Record<string, Defaults>>;

function under(prefix: string, table: DefaultsByPath): DefaultsByPath {
  return Object.fromEntries(Object.entries(table).map(([path, each]) => [path ? `${prefix}.${path}` : prefix, each]));
}

export function defaultPullPolicy(image: string): string {
  const tag = /:([^/:]*)$/.exec(image.split("@")[0] ?? "")?.[1];
  return tag === "latest" || (!tag && !image.includes("@")) ? "Always" : "IfNotPresent";
}

const PROBE: DefaultsByPath = {
  "": { initialDelaySeconds: 0, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
  httpGet: { path: "/", scheme: "HTTP" },
};

const CONTAINER: DefaultsByPath = {
  "": {
    imagePullPolicy: (container) => defaultPullPolicy(stringAt(container, "image") ?? ""),
    resources: {},
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
  },
  "ports.*": { protocol: "TCP" },
  "env.*.valueFrom.fieldRef": { apiVersion: "v1" },
  ...under("livenessProbe", PROBE),
  ...under("readinessProbe", PROBE),
  ...under("startupProbe", PROBE),
};

const FILE_MODE = { defaultMode: 0o644 };

const POD: DefaultsByPath = {
  "": {
    dnsPolicy: "ClusterFirst",
    restartPolicy: "Always",
    schedulerName: "default-scheduler",
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  },
  ...under("containers.*", CONTAINER),
  ...under("initContainers.*", CONTAINER),
  "volumes.*.configMap": FILE_MODE,
  "volumes.*.downwardAPI": FILE_MODE,
  "volumes.*.projected": FILE_MODE,
  "volumes.*.secret": FILE_MODE,
};

const TEMPLATE = under("spec.template.spec", POD);

function rollingUpdate(settings: JsonObject): DefaultsByPath {
  return {
    "": { type: "RollingUpdate", rollingUpdate: ({ type }) => (type === "RollingUpdate" ? {} : undefined) },
    rollingUpdate: settings,
  };
}

// `replicas` is left out: an autoscaler may have moved it, and then writing `replicas: 1` does change the object.
const DEFAULTS: Readonly<Record<string, DefaultsByPath>> = {
  "apps/Deployment": {
    spec: { progressDeadlineSeconds: 600, revisionHistoryLimit: 10, strategy: {} },
    ...under("spec.strategy", rollingUpdate({ maxSurge: "25%", maxUnavailable: "25%" })),
    ...TEMPLATE,
  },
  "apps/DaemonSet": {
    spec: { revisionHistoryLimit: 10, updateStrategy: {} },
    ...under("spec.updateStrategy", rollingUpdate({ maxSurge: 0, maxUnavailable: 1 })),
    ...TEMPLATE,
  },
  "apps/StatefulSet": {
    spec: { podManagementPolicy: "OrderedReady", revisionHistoryLimit: 10 },
    "spec.volumeClaimTemplates.*.spec": { volumeMode: "Filesystem" },
    ...TEMPLATE,
  },
  "batch/Job": { spec: { completionMode: "NonIndexed", suspend: false }, ...TEMPLATE },
  "batch/CronJob": {
    spec: { concurrencyPolicy: "Allow", failedJobsHistoryLimit: 1, successfulJobsHistoryLimit: 3, suspend: false },
    ...under("spec.jobTemplate", TEMPLATE),
  },
  "/Service": {
    spec: { type: "ClusterIP", sessionAffinity: "None" },
    "spec.ports.*": { protocol: "TCP", targetPort: ({ port }) => port },
  },
  "/PersistentVolumeClaim": { spec: { volumeMode: "Filesystem" } },
  "/Secret": { "": { type: "Opaque" } },
  "networking.k8s.io/NetworkPolicy": {
    "spec.ingress.*.ports.*": { protocol: "TCP" },
    "spec.egress.*.ports.*": { protocol: "TCP" },
  },
};

/** The body with the common defaults of its built-in kind filled in; the same reference if the kind has none. */
export function withBuiltInDefaults({ group, kind, body }: KubeObject): JsonObject {
  const table = DEFAULTS[`${group}/${kind}`];
  if (!table) return body;
  const filled = structuredClone(body);
  for (const [pattern, defaults] of Object.entries(table)) {
    const holders = fieldsMatching(filled, pattern ? pattern.split(".") : []).map((path) => valueAt(filled, ...path));
    for (const holder of holders.filter(isObject)) {
      for (const [field, given] of Object.entries(defaults)) {
        const value = holder[field] ?? (typeof given === "function" ? given(holder) : structuredClone(given));
        if (value !== undefined) holder[field] = value;
      }
    }
  }
  return filled;
}

/** A workload that loses `replicas: 1` goes back to the default, and so stays as it is. */
export function withReplicasAfter(before: KubeObject, after: KubeObject): KubeObject {
  const spec = objectAt(after.body, "spec");
  const hadDefault = before.group === "apps" && valueAt(before.body, "spec", "replicas") === 1;
  return spec && hadDefault ? { ...after, body: { ...after.body, spec: { replicas: 1, ...spec } } } : after;
}
