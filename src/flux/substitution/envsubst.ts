import { formatBytes, LIMITS } from "../../lib/limits.js";
import { SubstitutionError } from "./error.js";
import { applyOperation, costOf } from "./operations.js";
import { type Expression, type Part, parseParts } from "./syntax.js";

/** An unknown variable is set, or may be set, to something that preflux cannot read. */
export type Variable = { known: true; value: string } | { known: false };

export interface VariableUse {
  name: string;
  /** As written: `${A:=b}`. */
  expression: string;
  /** `unused` stands inside a default that does not reach the result. Strict mode can still fail on it. */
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
 * Flux's postBuild substitution. What depends on an unknown variable comes out as that variable's plain `${NAME}`.
 * Strict mode is left to the caller, through `uses`. Throws `SubstitutionError`.
 */
export function substitute(text: string, lookUp: LookUp): { text: string; uses: VariableUse[] } {
  const evaluation = new Evaluation(lookUp);
  const results = parseParts(text).map((part) => evaluation.evaluate(part, true).text);
  return { text: results.join(""), uses: evaluation.uses };
}

/** Flux fails the build if any variable has another name, whether or not it is used. */
export function isValidVariableName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

class Evaluation {
  readonly uses: VariableUse[] = [];
  private readonly lookUp: LookUp;
  private cost = 0;

  constructor(lookUp: LookUp) {
    this.lookUp = lookUp;
  }

  evaluate(part: Part, isUsed: boolean): Result {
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
      const message = `substitution works through more than the limit of ${formatBytes(LIMITS.fileBytes)}`;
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
