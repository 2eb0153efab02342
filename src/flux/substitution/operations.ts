import { parseGoInteger } from "../values/go-integer.js";
import { SubstitutionError } from "./error.js";
import { matchingPrefixLengths } from "./glob.js";
import type { Expression } from "./syntax.js";

/** The result of an expression, given its variable's value. Follows fluxcd/pkg envsubst/v1.6.0, envsubst/funcs.go. */
export function applyOperation(expression: Expression, value: string, operands: readonly string[]): string {
  const [first = "", second] = operands;
  switch (expression.form) {
    case "bare":
      return value;
    case "default":
      return value || operands.join("");
    case "length":
      return String(Buffer.byteLength(value));
    case "case":
      return changeCase(expression.operator, value);
    case "slice":
      return sliceBytes(expression, value, first, second);
    case "strip":
      return strip(expression.operator, value, first);
    case "replace":
      return replace(expression.operator, value, first, second);
  }
}

/** A bound on both the steps that `applyOperation` takes and the length of its result. */
export function costOf({ form, operator }: Expression, value: string, operands: readonly string[]): number {
  const [first = "", second = ""] = operands;
  const read = operands.reduce((sum, operand) => sum + operand.length, value.length);
  if (form === "strip") return read + value.length * first.length;
  return operator === "//" ? read + (value.length / Math.max(1, first.length)) * second.length : read;
}

// Go maps each character to exactly one, so `ß` has no upper case.
function upper(character: string): string {
  const mapped = character.toUpperCase();
  return mapped.length === character.length ? mapped : character;
}

function lower(character: string): string {
  return character.toLowerCase().slice(0, character.length);
}

function changeCase(operator: string, value: string): string {
  if (operator === ",^" || operator === "^,") return value;
  return value.replace(operator.length === 1 ? /^./su : /./gsu, operator.startsWith("^") ? upper : lower);
}

function sliceBytes(expression: Expression, value: string, offsetText: string, lengthText: string | undefined): string {
  const bytes = Buffer.from(value);
  const offset = parseGoInteger(offsetText);
  const length = lengthText === undefined ? bytes.length : parseGoInteger(lengthText);
  if (offset === undefined || length === undefined) return value;
  const start = offset < 0 ? Math.max(0, bytes.length + offset) : offset;
  if (length < 0 && start + length < bytes.length) {
    throw new SubstitutionError("slice bounds out of range", expression.written);
  }
  return bytes.subarray(start, start + length).toString();
}

function strip(operator: string, value: string, glob: string): string {
  // To strip a suffix, Flux reverses the glob as plain text, which also reverses the brackets of a `[…]`.
  const oriented = (characters: string[]): string[] => (operator.startsWith("%") ? characters.reverse() : characters);
  const characters = oriented([...value]);
  const lengths = matchingPrefixLengths(oriented([...glob]), characters).filter((length) => length > 0);
  return oriented(characters.slice(lengths.at(operator.length === 1 ? 0 : -1))).join("");
}

function replace(operator: string, value: string, sought: string, replacement: string | undefined): string {
  if (operator === "/") return value.replace(sought, () => replacement ?? "");
  if (operator === "//") return (sought ? value.split(sought) : ["", ...value, ""]).join(replacement ?? "");
  // Unlike the two forms above, the anchored ones do nothing when the replacement is left out.
  if (replacement === undefined) return value;
  if (operator === "/#") return value.startsWith(sought) ? replacement + value.slice(sought.length) : value;
  return value.endsWith(sought) ? value.slice(0, value.length - sought.length) + replacement : value;
}
