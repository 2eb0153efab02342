import { isLeftAlone, isNeverUpdated } from "../../build/declared/markers.js";
import { type Declared, describeResource, type Resource, type ResourceId } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { fieldLocations } from "../../build/origins/locate.js";
import { describeObject, splitApiVersion } from "../../flux/kube-object.js";
import { type Json, stringAt, valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { CLAIM } from "../examples/repository.js";
import { defineRule } from "../rule.js";

/** The fields that hold the least and the most replicas, by the autoscaler's group and kind. */
const BOUNDS: Readonly<Record<string, readonly string[]>> = {
  "autoscaling/HorizontalPodAutoscaler": ["minReplicas", "maxReplicas"],
  "keda.sh/ScaledObject": ["minReplicaCount", "maxReplicaCount"],
};

/** The key of the object that an autoscaler scales. Undefined for any other kind of object. */
function targetKeyOf({ group, kind, body, target, namespace }: Resource): string | undefined {
  if (!BOUNDS[`${group}/${kind}`]) return undefined;
  const field = (name: string): string | undefined => stringAt(body, "spec", "scaleTargetRef", name);
  const id: ResourceId = { target, namespace, kind: field("kind") ?? "Deployment", name: field("name") ?? "" };
  return objectKey(id, splitApiVersion(field("apiVersion") ?? "apps/v1").group);
}

function ignoresReplicas(rules: Json | undefined): boolean {
  return /"(\/spec(\/replicas)?)?"/.test(JSON.stringify(rules ?? null));
}

/** kustomize-controller puts the count back at every reconciliation, and helm-controller if it corrects drift. */
function isReset({ owners }: Declared, workload: Resource): boolean {
  const { provenance, body } = workload;
  if (!("release" in provenance))
    return !isNeverUpdated(workload) && !ignoresReplicas(owners.get(workload.ownerId)?.spec.ignore);
  const drift = valueAt(provenance.release.body, "spec", "driftDetection");
  const optsOut = ["labels", "annotations"].some(
    (field) => stringAt(body, "metadata", field, "helm.toolkit.fluxcd.io/driftDetection") === "disabled",
  );
  return stringAt(drift, "mode") === "enabled" && !optsOut && !ignoresReplicas(valueAt(drift, "ignore"));
}

function contested(declared: Declared, autoscaler: Resource, workload: Resource | undefined): ProblemDetails[] {
  const replicas = valueAt(workload?.body, "spec", "replicas");
  // An autoscaler leaves a workload with no replicas alone.
  if (!workload || typeof replicas !== "number" || replicas === 0 || !isReset(declared, workload)) return [];
  const bounds = BOUNDS[`${autoscaler.group}/${autoscaler.kind}`] ?? [];
  if (bounds.every((bound) => (valueAt(autoscaler.body, "spec", bound) ?? 1) === replicas)) return [];
  return [
    {
      subject: workload,
      // An edit to the count is lost anew, even if the old count was contested too.
      detail: String(replicas),
      message: `Flux keeps resetting ${describeResource(workload)} to ${replicas}, while ${describeObject(autoscaler)} scales it`,
      help:
        "release" in workload.provenance
          ? "list /spec/replicas under driftDetection.ignore"
          : "remove spec.replicas, and let the autoscaler set it",
      locations: [
        ...fieldLocations(workload, ["spec", "replicas"], "applied at every reconciliation"),
        ...fieldLocations(autoscaler, ["spec", "scaleTargetRef", "name"], "also sets the replicas"),
      ],
    },
  ];
}

const REPLICAS = "  replicas: 2";

export default defineRule({
  id: "replicas-contested",
  category: "Will not take effect",
  severity: "warning",
  summary: "Git and an autoscaler both set the number of replicas",
  why: "Flux puts the number from Git back at every reconciliation, and so undoes what the autoscaler did.",
  firesWhen:
    "A HorizontalPodAutoscaler or KEDA ScaledObject scales a workload whose manifest sets `replicas`. In a chart, only if the release corrects drift.",
  safeWay: "Remove `spec.replicas` from the workload.",
  examples: {
    invalid: {
      merged: [
        append(
          CLAIM,
          "---",
          "apiVersion: apps/v1",
          "kind: Deployment",
          "metadata: { name: worker }",
          "spec:",
          REPLICAS,
          "  selector: { matchLabels: { app: worker } }",
          "  template:",
          "    metadata: { labels: { app: worker } }",
          "    spec: { containers: [{ name: worker, image: 'worker:1' }] }",
        ),
      ],
      change: [
        append(
          CLAIM,
          "---",
          "apiVersion: autoscaling/v2",
          "kind: HorizontalPodAutoscaler",
          "metadata: { name: worker }",
          "spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: worker } }",
        ),
      ],
      at: "apps/uploads.yaml:22",
      names: "Deployment apps/worker",
    },
    valid: { when: "without replicas", also: [replace(CLAIM, REPLICAS)] },
  },
  resource(autoscaler, { declared, owner, helm }) {
    const key = targetKeyOf(autoscaler);
    if (!key) return [];
    const beside: readonly Resource[] = helm?.render?.objects ?? owner?.objects ?? [];
    const workload = beside.find((each) => each.key === key) ?? (helm ? undefined : declared.index.get(key));
    return contested(declared, autoscaler, workload);
  },
  // The autoscaler may be in a Kustomization that the change does not touch.
  update(before, after, { declared, owner }) {
    const [had, has] = [before, after].map(({ body }) => valueAt(body, "spec", "replicas"));
    if (had === has || !has || !owner) return [];
    return declared.index
      .mentioning(after.name)
      .filter((each) => each.ownerId !== owner.id && targetKeyOf(each) === after.key && !isLeftAlone(each))
      .flatMap((autoscaler) => contested(declared, autoscaler, after));
  },
});
