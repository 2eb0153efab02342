import type { Declared } from "../../build/declared/model.js";
import type { Subject } from "../../plan/problem.js";
import { shellWord } from "../../plan/upgrade/reconcile-order.js";

const NOUNS: Readonly<Record<string, string>> = {
  Kustomization: "kustomization",
  HelmRelease: "helmrelease",
  GitRepository: "source git",
  OCIRepository: "source oci",
  HelmRepository: "source helm",
  HelmChart: "source chart",
  Bucket: "source bucket",
};

function target({ facts: { live } }: Declared, { namespace, name }: Subject): string {
  return `${shellWord(name)} -n ${shellWord(namespace ?? "default")}${live ? ` --context ${shellWord(live.context)}` : ""}`;
}

/** `flux resume helmrelease web -n apps --context prod` */
export function fluxCommand(declared: Declared, verb: string, object: Subject, ...flags: string[]): string {
  return ["flux", verb, NOUNS[object.kind] ?? object.kind, target(declared, object), ...flags].join(" ");
}

export function kubectlCommand(declared: Declared, verb: string, object: Subject): string {
  return `kubectl ${verb} ${object.kind.toLowerCase()} ${target(declared, object)}`;
}

/** The command that resets the retries of a stalled release. */
export function resetCommand(declared: Declared, release: Subject): string {
  return declared.behaviours.hasForceAndReset
    ? fluxCommand(declared, "reconcile", release, "--reset")
    : `${fluxCommand(declared, "suspend", release)} && ${fluxCommand(declared, "resume", release)}`;
}
