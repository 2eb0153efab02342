import { describeObject, type KubeObject } from "../../flux/kube-object.js";
import { listOf } from "../../lib/phrases.js";

const LOSS: Readonly<Record<string, string>> = {
  "/PersistentVolumeClaim": "with the default reclaim policy its volume and data are deleted too",
  "/PersistentVolume": "with a Delete reclaim policy its data is deleted too",
  "/Namespace": "everything in it is deleted too, even what is protected from pruning",
  "apiextensions.k8s.io/CustomResourceDefinition": "every object of its kind is deleted too, in all namespaces",
  "apps/StatefulSet": "its pods are deleted, and its claims too if its retention policy says so",
};

/** What is lost with an object of a kind that holds data. */
export function lossOf({ group, kind }: KubeObject): string | undefined {
  return LOSS[`${group}/${kind}`];
}

export function dataAtStake(objects: readonly KubeObject[]): string[] {
  const stateful = objects.filter((object) => lossOf(object) || object.kind === "HelmRelease").map(describeObject);
  return stateful.length > 0 ? [`data may be lost with ${listOf(stateful)}`] : [];
}
