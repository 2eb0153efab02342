const SHOWN_CHARACTERS = 60;

/** A text that Flux refuses to substitute. The message is in Flux's own words. */
export class SubstitutionError extends Error {
  /** The offending text from its `${` on, cut short. It is part of the object, which may be a Secret. */
  readonly expression: string;

  constructor(message: string, textFromExpression: string) {
    super(message);
    this.expression = /^[^\n}]*\}*/.exec(textFromExpression.slice(0, SHOWN_CHARACTERS))?.[0] ?? "";
  }
}
