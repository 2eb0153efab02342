import { afterAll, beforeAll, expect, test } from "vitest";
import { toKubeObject } from "../../src/flux/kube-object.js";
import { withBuiltInDefaults } from "../../src/flux/tables/built-in-defaults.js";
import { startApiServer } from "../support/api-server.js";
import { object } from "../support/fleet.js";

let server: Awaited<ReturnType<typeof startApiServer>>;
beforeAll(async () => {
  server = await startApiServer();
});
afterAll(() => server?.stop());

const DIGEST = `@sha256:${"0".repeat(64)}`;
const IMAGES = ["a", "a:1", "a:latest", "host:5000/a", `a${DIGEST}`, `a:1${DIGEST}`, `a:latest${DIGEST}`];
const labels = { app: "one" };
const probe = { httpGet: { port: 80 } };
const ports = [{ port: 80 }];
const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };

function template(more = {}) {
  const container = {
    name: "main",
    image: "a:1",
    ports: [{ containerPort: 80 }],
    env: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
    livenessProbe: probe,
    readinessProbe: probe,
    startupProbe: probe,
  };
  const volumes = [
    { name: "a", configMap: { name: "a" } },
    { name: "b", secret: { secretName: "b" } },
    { name: "c", downwardAPI: {} },
    { name: "d", projected: { sources: [{ secret: { name: "d" } }] } },
  ];
  const initContainers = IMAGES.map((image, index) => ({ name: `init-${index}`, image }));
  return { metadata: { labels }, spec: { containers: [container], initContainers, volumes, ...more } };
}

const workload = { selector: { matchLabels: labels }, template: template() };
const job = { template: template({ restartPolicy: "Never" }) };

test.each([
  ["apps/v1", "Deployment", "deployments", workload],
  ["apps/v1", "Deployment", "deployments", { ...workload, strategy: { type: "Recreate" } }],
  ["apps/v1", "DaemonSet", "daemonsets", workload],
  [
    "apps/v1",
    "StatefulSet",
    "statefulsets",
    { ...workload, volumeClaimTemplates: [{ metadata: { name: "e" }, spec: claim }] },
  ],
  ["batch/v1", "Job", "jobs", job],
  ["batch/v1", "CronJob", "cronjobs", { schedule: "@daily", jobTemplate: { spec: job } }],
  ["v1", "Service", "services", { clusterIP: "None", ports }],
  ["v1", "PersistentVolumeClaim", "persistentvolumeclaims", claim],
  ["v1", "Secret", "secrets", undefined],
  ["networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", { ingress: [{ ports }], egress: [{ ports }] }],
])(
  "the API server stores the same %s %s with and without the table's defaults",
  async (apiVersion, kind, plural, spec) => {
    const bare = object(apiVersion, kind, "default/one", spec && { spec });
    const filled = withBuiltInDefaults(toKubeObject(bare));
    const stored = async (body) => {
      const answer = await server.apply(body, plural);
      expect(answer.ok, answer.body.message).toBe(true);
      // A Job's labels hold its uid, which is new with each dry run.
      return JSON.parse(JSON.stringify({ ...answer.body, metadata: null }).replaceAll(answer.body.metadata.uid, "uid"));
    };
    expect(filled).not.toEqual(bare);
    expect(await stored(filled)).toEqual(await stored(bare));
  },
);
