import type { Release } from "../../build/helm/release.js";
import { qualifiedName } from "../../flux/kube-object.js";

/** How to get a release going again once its retries are exhausted, on its cluster's Flux. */
export function howToRevive({ object, declared }: Release): string {
  const target = `helmrelease ${qualifiedName(object).replace(/^(.*)\/(.*)$/, "$2 -n $1")}`;
  return declared.behaviours.hasForceAndReset
    ? `to revive a release whose retries are exhausted, run \`flux reconcile ${target} --reset\`, or commit one new quoted value to both the resetAt and requestedAt annotations`
    : `to revive a release whose retries are exhausted on this Flux version, run \`flux suspend ${target}\` and then \`flux resume ${target}\`, or edit its spec`;
}
