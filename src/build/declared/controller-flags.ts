// What the flags and feature gates of a cluster's controllers switch on.
import type { Declared } from "./model.js";

export const NO_REMOTE_BASES = "--no-remote-bases";

export function refusesRemoteBases({ install }: Declared): boolean {
  return install.hasFlag("kustomize-controller", NO_REMOTE_BASES);
}

export function substitutesStrictly({ install, behaviours }: Declared): boolean {
  return install.featureGate("kustomize-controller", "StrictPostBuildSubstitutions") ?? behaviours.substitutesStrictly;
}
