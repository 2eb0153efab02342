import { formatBytes, LIMITS } from "../../lib/limits.js";
import { SubstitutionError } from "./error.js";
import { applyOperation, costOf } from "./operations.js";
import { type Expression, parseParts, type TextPart } from "./syntax.js";

/** An unknown variable is set, or may be set, to something that preflux cannot read. */
export type Variable = { known: true; value: string } | { known: false };

export interface VariableUse {
  name: string;
  /** As written: `${A:=b}`. */
  expression: string;
  /** `unused` means that it is inside a default that is not needed. Strict mode can still fail on it. */
  outcome: "set" | "defaulted" | "blanked" | "unknown" | "unused";
  /** A plain `${V}`. */
  bare: boolean;
  failsWhenStrict: "always" | "from-2.9" | "never";
}

type LookUp = (name: string) => Variable | undefined;

interface Result {
  readonly text: string;
  /** The first unknown variable that the text depends on. */
  readonly unknown?: string | undefined;
}

/**
 * Flux's postBuild substitution (fluxcd/pkg envsubst/v1.6.0, envsubst/template.go). An expression that depends on an
 * unknown variable becomes that variable's `${NAME}`. The caller applies strict mode to `uses`. Throws
 * `SubstitutionError`.
 */
export function substitute(text: string, lookUp: LookUp): { text: string; uses: VariableUse[] } {
  const substitution = new Substitution(lookUp);
  const results = parseParts(text).map((part) => substitution.evaluate(part, true).text);
  return { text: results.join(""), uses: substitution.uses };
}

/** Flux fails the build if any variable has another name, whether or not it is used. */
export function isValidVariableName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

class Substitution {
  readonly uses: VariableUse[] = [];
  private cost = 0;

  constructor(private readonly lookUp: LookUp) {}

  evaluate(part: TextPart, isUsed: boolean): Result {
    if (typeof part === "string") return { text: part };
    const variable = this.lookUp(part.name);
    const outcome = outcomeOf(part, variable);
    this.uses.push({
      name: part.name,
      expression: part.written,
      outcome: isUsed ? outcome : "unused",
      bare: part.form === "bare",
      failsWhenStrict: outcome !== "blanked" ? "never" : part.form === "bare" ? "always" : "from-2.9",
    });
    // Flux evaluates a default even when it is not needed.
    const needsOperands = part.form !== "default" || outcome === "defaulted";
    const operands = part.operands.map((operand) => this.evaluate(operand, isUsed && needsOperands));
    if (variable?.known === false) return placeholder(part.name);
    const unknown = needsOperands ? operands.find((operand) => operand.unknown)?.unknown : undefined;
    if (unknown && part.form !== "default") return placeholder(unknown);
    const texts = operands.map((operand) => operand.text);
    return { text: this.apply(part, variable?.value ?? "", texts), unknown };
  }

  private apply(expression: Expression, value: string, operands: readonly string[]): string {
    this.cost += costOf(expression, value, operands);
    if (this.cost > LIMITS.fileBytes) {
      const message = `substitution processes more than the limit of ${formatBytes(LIMITS.fileBytes)}`;
      throw new SubstitutionError(message, expression.written);
    }
    return applyOperation(expression, value, operands);
  }
}

function outcomeOf(expression: Expression, variable: Variable | undefined): VariableUse["outcome"] {
  if (variable?.known === false) return "unknown";
  if (expression.form === "default") return variable?.value ? "set" : "defaulted";
  return variable ? "set" : "blanked";
}

function placeholder(name: string): Result {
  return { text: `\${${name}}`, unknown: name };
}
