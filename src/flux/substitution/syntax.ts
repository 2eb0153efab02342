import { LIMITS } from "../../lib/limits.js";
import { SubstitutionError } from "./error.js";

export type TextPart = string | Expression;

export interface Expression {
  readonly name: string;
  readonly form: "bare" | "default" | "length" | "case" | "slice" | "strip" | "replace";
  /** As written after the name: `:=`, `^^`, `//`. */
  readonly operator: string;
  /** The pieces of a default, or else one part for each argument. */
  readonly operands: readonly TextPart[];
  readonly written: string;
}

type Operation = Pick<Expression, "form" | "operator" | "operands">;

const NAME = /[\p{L}\p{Nd}_]+/uy;
const DEFAULT_OPERATOR = /=|:[-=?+]/y;
const CASE_OPERATOR = /[,^]{1,2}/y;
const STRIP_OPERATOR = /##?|%%?/y;
const REPLACE_OPERATOR = /\/[/#%]?/y;
/** Flux's parser fails when the colon is followed by a multi-byte character. */
const SLICE_OPERATOR = /:(?=\p{ASCII})/uy;
const ESCAPE = /\$\$|\\[/\\]/y;
const BAD_SUBSTITUTION = "bad substitution";

/**
 * Splits text into literals and `${…}`, as fluxcd/pkg envsubst/v1.6.0, envsubst/parse does. Throws `SubstitutionError`.
 */
export function parseParts(text: string): TextPart[] {
  return new ExpressionParser(text).parts();
}

class ExpressionParser {
  private at = 0;
  /** Where each unfinished expression starts, outermost first. */
  private readonly open: number[] = [];

  constructor(private readonly text: string) {}

  parts(): TextPart[] {
    const parts: TextPart[] = [];
    const special = /\$[${]/g;
    for (let match = special.exec(this.text); match; match = special.exec(this.text)) {
      parts.push(this.text.slice(this.at, match.index));
      this.at = match.index;
      parts.push(this.skip("$$") ? "$" : this.expression());
      special.lastIndex = this.at;
    }
    parts.push(this.text.slice(this.at));
    return parts;
  }

  private expression(): Expression {
    const start = this.at;
    if (this.open.push(start) > LIMITS.nesting) {
      this.fail(`expressions are nested deeper than the limit of ${LIMITS.nesting} levels`);
    }
    this.skip("${");
    const isLength = this.skip("#");
    const name = this.take(NAME) ?? this.fail(isLength ? BAD_SUBSTITUTION : "unable to parse variable name");
    const operation: Operation = isLength ? { form: "length", operator: "", operands: [] } : this.operation();
    if (!this.skip("}")) this.fail(operation.form === "bare" ? "missing closing brace" : BAD_SUBSTITUTION);
    this.open.pop();
    return { name, ...operation, written: this.text.slice(start, this.at) };
  }

  private operation(): Operation {
    let operator = this.take(DEFAULT_OPERATOR);
    if (operator) return { form: "default", operator, operands: this.defaultPieces() };
    operator = this.take(CASE_OPERATOR);
    if (operator) return { form: "case", operator, operands: [] };
    operator = this.take(STRIP_OPERATOR);
    if (operator) return { form: "strip", operator, operands: [this.operand("}")] };
    operator = this.take(REPLACE_OPERATOR);
    if (operator) return { form: "replace", operator, operands: this.replaceOperands() };
    operator = this.take(SLICE_OPERATOR);
    if (operator) return { form: "slice", operator, operands: this.sliceOperands() };
    return this.sees(":") ? this.fail(BAD_SUBSTITUTION) : { form: "bare", operator: "", operands: [] };
  }

  private defaultPieces(): TextPart[] {
    const pieces: TextPart[] = [];
    while (!this.sees("}")) pieces.push(this.operand("}"));
    return pieces;
  }

  private replaceOperands(): TextPart[] {
    const sought = this.operand("/", true);
    if (!this.take(/\/+/y)) this.fail(BAD_SUBSTITUTION);
    return this.sees("}") ? [sought] : [sought, this.operand("}", true)];
  }

  private sliceOperands(): TextPart[] {
    const offset = this.operand(":}");
    return this.take(/:+/y) ? [offset, this.operand("}")] : [offset];
  }

  /** One expression, or plain text up to the next expression or one of `stops`. Never both. */
  private operand(stops: string, hasEscapes = false): TextPart {
    if (this.sees("${")) return this.expression();
    let plain = "";
    while (this.at < this.text.length && !this.sees("${")) {
      const escaped = hasEscapes ? this.take(ESCAPE) : undefined;
      if (escaped) plain += escaped.charAt(1);
      else if (stops.includes(this.text.charAt(this.at))) break;
      else plain += this.text.charAt(this.at++);
    }
    return plain || this.fail("unable to parse substitution within function");
  }

  private sees(expected: string): boolean {
    return this.text.startsWith(expected, this.at);
  }

  private skip(expected: string): boolean {
    const seen = this.sees(expected);
    if (seen) this.at += expected.length;
    return seen;
  }

  private take(sticky: RegExp): string | undefined {
    sticky.lastIndex = this.at;
    const taken = sticky.exec(this.text)?.[0];
    this.at += taken?.length ?? 0;
    return taken;
  }

  private fail(message: string): never {
    throw new SubstitutionError(message, this.text.slice(this.open.at(-1)));
  }
}
