import { isCrd } from "../../flux/kube-object.js";
import { isAtLeast, type Version } from "../../lib/version.js";
import type { Problem } from "../problem.js";

/** Flux's Kustomization CRD has `${var}` in a description. From this version it opts out of substitution. */
const CRDS_OPT_OUT_SINCE = "2.9.1";

/** Whether a problem lies in Flux's own manifests, and goes when the move replaces them with those of `to`. */
export function isCuredByMove({ rule, object }: Problem, to: Version): boolean {
  const isOwnCrd = object !== undefined && isCrd(object) && object.name.endsWith(".toolkit.fluxcd.io");
  return isOwnCrd && rule === "variable-undefined" && isAtLeast(to, CRDS_OPT_OUT_SINCE);
}
