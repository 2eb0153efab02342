import { union, unionOf, type Value } from "./abstract-value.js";

export interface Variable {
  readonly name: string;
  value: Value;
  /** How often it has been read. */
  reads: number;
}

/** The variables of one running template. */
export class Variables {
  /** After a `break` or `continue` an assignment may be skipped, so it no longer replaces the old value. */
  maySkip = false;
  private readonly stack: Variable[];

  constructor(dollar: Value) {
    this.stack = [{ name: "$", value: dollar, reads: 0 }];
  }

  get all(): readonly Variable[] {
    return this.stack;
  }

  read(name: string): Value {
    const variable = this.find(name);
    if (variable) variable.reads++;
    return variable?.value ?? [];
  }

  bind(name: string, value: Value, declares: boolean): void {
    const variable = declares ? undefined : this.find(name);
    if (variable) variable.value = this.maySkip ? union(variable.value, value) : value;
    else this.stack.push({ name, value, reads: 0 });
  }

  /** Drops the variables that `run` declares. */
  scoped(run: () => void): void {
    const { length } = this.stack;
    run();
    this.stack.length = length;
  }

  /** Runs each branch from the same state. Afterwards a variable may hold what any of them left in it. */
  eitherOf(branches: readonly (() => void)[]): void {
    const before = this.stack.map(({ value }) => value);
    const outcomes = branches.map((branch) => {
      for (const [index, variable] of this.stack.entries()) variable.value = before[index] ?? [];
      this.scoped(branch);
      return this.stack.map(({ value }) => value);
    });
    for (const [index, variable] of this.stack.entries()) {
      if (outcomes.every((values) => values[index] === variable.value)) continue;
      variable.value = unionOf(outcomes.map((values) => values[index] ?? []));
    }
  }

  find(name: string): Variable | undefined {
    return this.stack.findLast((variable) => variable.name === name);
  }
}
