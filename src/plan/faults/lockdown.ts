// What the controllers refuse when they run with the flags for multi-tenancy.
import { type Applier, type Cluster, isUnknownText } from "../../cluster/model.js";
import { describeObject, isHelmRelease, qualifiedName } from "../../core/kube-object.js";
import { placeInLayer } from "../../kustomize/inputs.js";
import type { BuildProblem } from "../../kustomize/problem.js";
import type { Fault } from "../observation.js";
import { missingReference, referencesOf } from "./references.js";

const NO_CROSSING = "--no-cross-namespace-refs";
const NO_REMOTE_BASES = "--no-remote-bases";

export function refusesRemoteBases({ install }: Cluster): boolean {
  return install.hasFlag("kustomize-controller", NO_REMOTE_BASES);
}

/** Whether the flag also stops a single file that is fetched over HTTP is not known, so those are let through. */
export function refusedRemoteBases(cluster: Cluster, { inputs, target }: Applier): BuildProblem[] {
  if (!inputs?.remotes.length || target !== "" || !refusesRemoteBases(cluster)) return [];
  return inputs.remotes
    .filter(({ role, entry }) => role !== "data" && role !== "patch" && !/\.(ya?ml|json)(\?|$)/.test(entry))
    .map(({ entry, layer, path }) => ({
      rule: "build-failed",
      cause: `${entry} is a remote base, and kustomize-controller runs with ${NO_REMOTE_BASES}`,
      help: "give it a GitRepository and a Kustomization of its own, or copy its files in",
      ...placeInLayer(layer, path),
    }));
}

export function blockedReferences(cluster: Cluster): Fault[] {
  return referencesOf(cluster).flatMap((reference) => {
    const { holder, field, ref } = reference;
    const crosses = holder.namespace !== null && ref.namespace !== holder.namespace && field !== "dependsOn";
    if (!crosses || holder.target !== "" || isUnknownText(holder, qualifiedName(holder))) return [];
    const controller = isHelmRelease(holder) ? "helm-controller" : "kustomize-controller";
    if (!cluster.install.hasFlag(controller, NO_CROSSING) || cluster.appliers.get(holder.applierId)?.isUnseen)
      return [];
    const fault = missingReference(
      reference,
      `${controller} runs with ${NO_CROSSING}`,
      `give the namespace ${holder.namespace} a ${ref.kind} of its own`,
    );
    return {
      ...fault,
      cause: `${holder.namespace} ${describeObject(ref)}`,
      notes: ["Flux will log: cross-namespace references have been blocked"],
      sites: [{ object: holder, path: [...reference.path, "namespace"], label: "another namespace" }],
    };
  });
}
