// Distinguishes Kubernetes manifests from other YAML that only looks like one.
import type { Written } from "../../../build/discovery/yaml-files.js";
import { toKubeObject } from "../../../flux/kube-object.js";
import { leavesOf, stringAt, valueAt } from "../../../lib/json.js";

/** A whole object of each kind has one of these fields. A patch seldom repeats them. */
const DEFINING_FIELDS: Readonly<Record<string, readonly string[]>> = {
  HelmRelease: ["spec.chart.spec.sourceRef", "spec.chartRef"],
  Kustomization: ["spec.sourceRef"],
  GitRepository: ["spec.url"],
  HelmRepository: ["spec.url"],
  OCIRepository: ["spec.url"],
  Deployment: ["spec.selector"],
  StatefulSet: ["spec.selector"],
  DaemonSet: ["spec.selector"],
  CronJob: ["spec.jobTemplate.spec.template.spec.restartPolicy"],
  PersistentVolumeClaim: ["spec.accessModes"],
  Service: ["spec.ports", "spec.externalName", "spec.clusterIP"],
};

/** Whether a document is written for an API server, and not for kustomize, Talos or a template engine. */
export function isObjectForCluster({ body }: Written): boolean {
  const { apiVersion, group, kind, name } = toKubeObject(body);
  const isLocal = stringAt(body, "metadata", "annotations", "config.kubernetes.io/local-config") === "true";
  const hasApi = group ? !/(^|\.)config\.k8s\.io$/.test(group) : apiVersion === "v1";
  return hasApi && !isLocal && kind !== "" && name !== "" && !name.includes("{{");
}

/** Whether a document that no kustomization file lists is most likely a patch. */
export function looksLikePatch({ path, body }: Written): boolean {
  const { kind } = toKubeObject(body);
  if ([...leavesOf(body)].some(([field]) => field.at(-1) === "$patch")) return true;
  const defining = Object.hasOwn(DEFINING_FIELDS, kind) ? DEFINING_FIELDS[kind] : undefined;
  if (defining) return defining.every((field) => valueAt(body, ...field.split(".")) === undefined);
  return /(^|[/._-])patch(es)?[/._-]/.test(path);
}
