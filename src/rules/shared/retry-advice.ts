import type { Release } from "../../build/helm/release.js";
import { qualifiedName } from "../../flux/kube-object.js";

/** How to make Flux try a release again once its retries are exhausted. It depends on the Flux version. */
export function howToRetry({ object, declared }: Release): string {
  const target = `helmrelease ${qualifiedName(object).replace(/^(.*)\/(.*)$/, "$2 -n $1")}`;
  return declared.behaviours.hasForceAndReset
    ? `to retry a release whose retries are exhausted, run \`flux reconcile ${target} --reset\`, or set the resetAt and requestedAt annotations to the same new quoted value`
    : `to retry a release whose retries are exhausted on this Flux version, run \`flux suspend ${target}\` and then \`flux resume ${target}\`, or edit its spec`;
}
