import type { Json } from "../json.js";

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
const TIMESTAMP = /^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(Z|[-+]\d\d:\d\d)?)?$/;
// go-yaml hands what follows these prefixes to a parser that takes a sign.
const SIGN_AFTER_PREFIX = { go: /^(0b)([-+])/, kustomize: /^(0[bo])([-+])/ };

/** The value of an unquoted, untagged scalar. */
export function resolvePlainScalar(text: string, dialect: Dialect): Json {
  if (NULL.test(text)) return null;
  if (dialect === "text") return text;
  const boolean = BOOLEAN.exec(text) ?? (dialect === "go" ? OLD_BOOLEAN.exec(text) : null);
  if (boolean) return boolean[1] !== undefined;
  if (!/^[-+.0-9]/.test(text)) return text;
  const timestamp = dialect === "kustomize" ? resolveTimestamp(text) : undefined;
  const digits = text.startsWith(".") ? text : text.replaceAll("_", "").replace(SIGN_AFTER_PREFIX[dialect], "$2$1");
  return timestamp ?? resolveNumber(digits) ?? text;
}

/** A date or time as Go prints it again. A zone goes with `T`, and none with a space. */
function resolveTimestamp(text: string): string | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [, year, month, day, separator = " ", hour, minute, second, fraction = "", zone] = match;
  const pad = (part = ""): string => part.padStart(2, "0");
  const moment = `${year}-${pad(month)}-${pad(day)}T${pad(hour)}:${pad(minute)}:${pad(second)}`;
  const exists = new Date(`${moment}Z`).toJSON()?.startsWith(moment);
  if (!exists || (separator === " ") !== (zone === undefined)) return undefined;
  return `${moment}${fraction.slice(0, 10).replace(/\.?0*$/, "")}${zone?.replace(/^.00:00$/, "Z") ?? "Z"}`;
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
