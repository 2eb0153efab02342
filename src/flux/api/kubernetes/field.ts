import type { FieldPath } from "../../../lib/json.js";
import { formatPath } from "../../../lib/json.js";
import type { ErrorCode, FieldError } from "./field-error.js";
import { parseQuantity } from "./quantity.js";

/** Stands for a placeholder, ciphertext or a value of the wrong type. Rules cannot check such a value. */
export const UNKNOWN: unique symbol = Symbol("unknown");

type Content = string | number | boolean | Map<string, Field> | Field[] | typeof UNKNOWN | undefined;

/** What the fields of one object share while it is validated for one Kubernetes minor. */
export interface Validation {
  readonly minor: number;
  readonly errors: FieldError[];
  /** Set when the current rule reads an unknown value. Whatever the rule refuses after that is discarded. */
  hasReadUnknown: boolean;
}

/** A decoded value and its position. Rules read values only through it, so they need not handle unknown ones. */
export class Field {
  readonly validation: Validation;
  readonly parent: Field | undefined;
  readonly key: string | number;
  content: Content;
  /** The name of its type, if it is a struct. */
  struct: string | undefined;

  constructor(validation: Validation, parent?: Field, key: string | number = "") {
    this.validation = validation;
    this.parent = parent;
    this.key = key;
  }

  get path(): FieldPath {
    return this.parent ? [...this.parent.path, this.key] : [];
  }

  get label(): string {
    return formatPath(this.path);
  }

  get root(): Field {
    return this.parent?.root ?? this;
  }

  get minor(): number {
    return this.validation.minor;
  }

  private read(): Exclude<Content, typeof UNKNOWN> {
    if (this.content !== UNKNOWN) return this.content;
    this.validation.hasReadUnknown = true;
    return undefined;
  }

  /** The field at these keys, which may be absent. */
  at(...keys: string[]): Field {
    return keys.reduce<Field>((parent, key) => {
      const content = parent.read();
      return (content instanceof Map && content.get(key)) || new Field(this.validation, parent, key);
    }, this);
  }

  get isPresent(): boolean {
    return this.read() !== undefined;
  }

  /** Go does not tell an absent field from an empty string, list or map. An empty struct is set. */
  get isSet(): boolean {
    const content = this.read();
    if (content instanceof Map) return this.struct !== undefined || content.size > 0;
    return Array.isArray(content) ? content.length > 0 : content !== undefined && content !== "";
  }

  /** Empty if absent or not a string. */
  get text(): string {
    const content = this.read();
    return typeof content === "string" ? content : "";
  }

  get number(): number | undefined {
    const content = this.read();
    return typeof content === "number" ? content : undefined;
  }

  get flag(): boolean | undefined {
    const content = this.read();
    return typeof content === "boolean" ? content : undefined;
  }

  get quantity(): number | undefined {
    return this.number ?? parseQuantity(this.text);
  }

  /** The items of a list, or the values of a map or struct. */
  get children(): readonly Field[] {
    const content = this.read();
    return content instanceof Map ? [...content.values()] : Array.isArray(content) ? content : [];
  }

  /** Runs a rule so that an unknown value which it reads does not silence the rules after it. */
  check(rule: (field: Field) => void): void {
    const before = this.validation.hasReadUnknown;
    rule(this);
    this.validation.hasReadUnknown = before;
  }

  refuse(message: string, help: string, code: ErrorCode = "broken-rule", meant?: string): void {
    if (this.validation.hasReadUnknown) return;
    this.validation.errors.push({ code, path: this.path, message, help, ...(meant && { meant }) });
  }

  /** `expectation` continues "it must". */
  must(holds: boolean, expectation: string, help = "Correct the value."): void {
    if (!holds) this.refuse(`has an invalid ${this.label}: it must ${expectation}`, help);
  }

  /** `when` continues "which is required". */
  require(when = ""): void {
    if (!this.isSet) this.refuse(`lacks ${this.label}, which is required ${when}`.trim(), `Set ${this.key}.`);
  }

  /** `when` continues "which is not allowed". */
  forbid(when: string): void {
    if (this.isSet) this.refuse(`sets ${this.label}, which is not allowed ${when}`, `Remove ${this.key}.`);
  }
}
