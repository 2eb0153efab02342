import type { FieldPath } from "../../lib/json.js";
import type { KubeObject } from "../kube-object.js";

export interface ApiProblem {
  readonly rule: "api-not-served" | "api-deprecated" | "schema-invalid" | "field-dropped";
  /** The field that is wrong. For a missing field, the path that it would have. */
  readonly path: FieldPath;
  /** Continues a sentence whose subject is the object. It quotes no value, since any may come from a Secret. */
  readonly message: string;
  readonly help: string;
  /** Part of the fingerprint. It is the same in every cluster and at every list index. */
  readonly detail: string;
  /** The schema lacks the field. */
  readonly isUnknownField?: boolean;
  /** The error that Flux would log. */
  readonly fluxSays?: string;
}

/** Whether a string is a placeholder for an unknown value, such as ciphertext or an unresolved `${VAR}`. */
export type IsUnknown = (text: string) => boolean;

export function notServed(object: KubeObject, why: string, help: string): ApiProblem {
  const fluxSays = `no matches for kind "${object.kind}" in version "${object.apiVersion}"`;
  return { ...deprecated(object, why, help), rule: "api-not-served", fluxSays };
}

export function deprecated({ apiVersion }: KubeObject, why: string, help: string): ApiProblem {
  return {
    rule: "api-deprecated",
    path: ["apiVersion"],
    message: `uses ${apiVersion}, ${why}`,
    help,
    detail: apiVersion,
  };
}

export type ProblemText = Pick<ApiProblem, "message" | "help" | "fluxSays">;

export function invalid(path: FieldPath, cause: string, explanation: ProblemText): ApiProblem {
  return {
    rule: "schema-invalid",
    path,
    detail: `${withoutPositions(path)} ${cause}`,
    ...(cause === "unknown" && { isUnknownField: true }),
    ...explanation,
  };
}

/** `spec.valuesFrom[].name` */
export function withoutPositions(path: FieldPath): string {
  return path.map((step, index) => (typeof step === "number" ? "[]" : index === 0 ? step : `.${step}`)).join("");
}
