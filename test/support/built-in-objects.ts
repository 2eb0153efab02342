import fs from "node:fs";
import path from "node:path";
import { parseDocuments } from "../../src/lib/yaml/parse.js";

/** Valid objects of the kinds that people deploy. */
export function builtInObjects() {
  const file = fs.readFileSync(path.join(import.meta.dirname, "built-in-objects.yaml"));
  return parseDocuments(file, "go").map(({ value }) => value);
}

const labels = { app: "web" };
const workload =
  (kind) =>
  (name, { pod, container, ...spec }) => ({
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: "web", image: "web", ...container }], ...pod } },
      ...spec,
    },
  });
const [deployment, statefulSet, daemonSet] = ["Deployment", "StatefulSet", "DaemonSet"].map(workload);

const service = (name, spec) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name },
  spec: { ports: [{ port: 80 }], ...spec },
});

const crd = (name, { kind = "Queue", versions = ["v1"] }) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `queues.${name}.example.com` },
  spec: {
    group: `${name}.example.com`,
    scope: "Namespaced",
    names: { kind, plural: "queues" },
    versions: versions.map((version, index) => ({
      name: version,
      served: true,
      storage: index === 0,
      schema: { openAPIV3Schema: { type: "object" } },
    })),
  },
});

const recreate = { strategy: { type: "Recreate" } };
const onDelete = { updateStrategy: { type: "OnDelete" } };
const volume = (source) => ({ pod: { volumes: [{ name: "data", ...source }] } });
const claim = volume({ persistentVolumeClaim: { claimName: "data" } });
const probe = (handler) => ({ container: { livenessProbe: handler } });
const local = { type: "LoadBalancer", externalTrafficPolicy: "Local" };

const REFUSED = [
  ["Recreate after no strategy", deployment, {}, recreate],
  ["Recreate after a bare RollingUpdate", deployment, { strategy: { type: "RollingUpdate" } }, recreate],
  ["Recreate with a null rollingUpdate", deployment, {}, { strategy: { type: "Recreate", rollingUpdate: null } }],
  ["OnDelete after no strategy", statefulSet, {}, onDelete],
  ["a source for a volume that had none", deployment, volume({}), claim],
  ["a headless Service becomes a LoadBalancer", service, { clusterIP: "None" }, { type: "LoadBalancer" }],
  ["a headless Service becomes a NodePort", service, { clusterIP: "None" }, { type: "NodePort" }],
  [
    "another health check port",
    service,
    { ...local, healthCheckNodePort: 30001 },
    { ...local, healthCheckNodePort: 30002 },
  ],
  ["a CRD drops its stored version", crd, { versions: ["v1beta1"] }, { versions: ["v1"] }],
  ["a CRD renames its kind", crd, {}, { kind: "Line" }],
];

const ACCEPTED = [
  ["Recreate after a written rollingUpdate", deployment, { strategy: { rollingUpdate: { maxSurge: 1 } } }, recreate],
  ["RollingUpdate after Recreate", deployment, recreate, {}],
  ["OnDelete after a bare RollingUpdate", statefulSet, { updateStrategy: { type: "RollingUpdate" } }, onDelete],
  [
    "OnDelete after a written partition",
    statefulSet,
    { updateStrategy: { rollingUpdate: { partition: 0 } } },
    onDelete,
  ],
  ["OnDelete for a DaemonSet", daemonSet, {}, onDelete],
  ["a claim in place of an emptyDir", deployment, volume({ emptyDir: {} }), claim],
  ["a claim in place of a ConfigMap", deployment, volume({ configMap: { name: "data" } }), claim],
  ["another probe handler", deployment, probe({ httpGet: { port: 80 } }), probe({ tcpSocket: { port: 80 } })],
  ["a LoadBalancer becomes a ClusterIP", service, local, {}],
  ["a LoadBalancer becomes a NodePort", service, local, { type: "NodePort" }],
  ["a ClusterIP becomes an ExternalName", service, {}, { type: "ExternalName", externalName: "example.com" }],
  ["an ExternalName becomes a ClusterIP", service, { type: "ExternalName", externalName: "example.com" }, {}],
  ["session affinity is turned off", service, { sessionAffinity: "ClientIP" }, {}],
  ["a CRD keeps its stored version", crd, { versions: ["v1beta1"] }, { versions: ["v1", "v1beta1"] }],
  ["a CRD drops a version that it never stored", crd, { versions: ["v1", "v1beta1"] }, { versions: ["v1"] }],
];

/** Pairs of valid objects, and whether server-side apply refuses the second after the first. */
export const UPDATES = [...REFUSED, ...ACCEPTED].map(([title, make, before, after], index) => ({
  title,
  before: make(`update-${index}`, before),
  after: make(`update-${index}`, after),
  isRefused: index < REFUSED.length,
}));
