import type { Json } from "../core/json.js";

/**
 * Which of the Go readers is imitated. `kustomize` reads manifests. `go` is the YAML 1.1 reader behind Helm values,
 * kustomization files, JSON patches and substituted objects. `text` keeps every scalar as it was typed.
 */
export type Dialect = "kustomize" | "go" | "text";

const NULL = /^(~|null|Null|NULL|)$/;
const BOOLEAN = /^(?:(true|True|TRUE)|false|False|FALSE)$/;
const OLD_BOOLEAN = /^(?:(y|Y|yes|Yes|YES|on|On|ON)|n|N|no|No|NO|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]*)$/;
const FLOAT = /^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const DATE = /^\d{4}-\d\d-\d\d$/;

/** The value of an unquoted, untagged scalar. */
export function resolvePlainScalar(text: string, dialect: Dialect): Json {
  if (NULL.test(text)) return null;
  if (dialect === "text") return text;
  const boolean = BOOLEAN.exec(text) ?? (dialect === "go" ? OLD_BOOLEAN.exec(text) : null);
  if (boolean) return boolean[1] !== undefined;
  if (!/^[-+.0-9]/.test(text)) return text;
  if (dialect === "kustomize" && DATE.test(text)) return `${text}T00:00:00Z`;
  return resolveNumber(text.startsWith(".") ? text : text.replaceAll("_", "")) ?? text;
}

function resolveNumber(digits: string): number | undefined {
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude !== undefined) {
    const value = Number(magnitude.replace(/^0(?=[0-7])/, "0o"));
    if (value < 2 ** 64) return sign === "-" ? 0 - value : value;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

/** Infinity and NaN have no JSON form, so the Go tools reject them. */
export function isNotFinite(text: string): boolean {
  return NOT_FINITE.test(text);
}
