import type { TemplateNode } from "../../../lib/go-template/syntax.js";
import { isCollection, type Value, type ValuesPath } from "./abstract-value.js";
import type { Variable } from "./variables.js";

type Body = readonly TemplateNode[];

/** One run of a `{{ }}` action. */
interface Action {
  readonly operands: Value[];
  /** The actions that assigned the variables which it reads. */
  readonly earlier: Action[];
  /** It calls `lookup`, uses a result of it, or runs only for some results. */
  dependsOnLookup: boolean;
}

/**
 * Finds the values whose effect depends on what `lookup` finds: its arguments, the conditions around it, and whatever is
 * read together with its result or in a block that its result decides.
 */
export class Lookups {
  /** The template files and named templates that call `lookup` themselves. */
  readonly callers = new Set<Body>();
  /** How often `lookup` was called or its result used. */
  private uses = 0;
  private current: Action | undefined;
  private isDecidedByLookup = false;
  private readonly assignments = new WeakMap<Variable, Action>();
  private readonly involved = new Set<Action>();

  call(body: Body): void {
    this.callers.add(body);
    this.uses++;
  }

  see(operand: Value): void {
    this.current?.operands.push(operand);
  }

  read(variable: Variable | undefined): void {
    const action = variable && this.assignments.get(variable);
    if (!action) return;
    this.current?.earlier.push(action);
    if (action.dependsOnLookup) this.uses++;
  }

  assign(variable: Variable | undefined): void {
    if (!variable || !this.current) return;
    // The assignment may be in a branch, so the earlier one still counts.
    this.read(variable);
    this.assignments.set(variable, this.current);
  }

  /** Runs an action. For `if`, `with` and `range`, `branches` then runs the block on its value. */
  action(evaluate: () => Value, branches?: (value: Value) => void): Value {
    const { current: outer, uses, isDecidedByLookup } = this;
    const action: Action = { operands: [], earlier: [], dependsOnLookup: false };
    this.current = action;
    const value = evaluate();
    action.dependsOnLookup = isDecidedByLookup || this.uses > uses;
    this.isDecidedByLookup = action.dependsOnLookup;
    branches?.(value);
    this.isDecidedByLookup = isDecidedByLookup;
    this.current = outer;
    if (action.dependsOnLookup || this.uses > uses) this.involved.add(action);
    return value;
  }

  /** A map that is only passed on, for some of its keys to be read, is left out. */
  paths(): ValuesPath[] {
    const paths = new Set<ValuesPath>();
    for (const { operands, earlier } of this.involved) {
      for (const action of earlier) this.involved.add(action);
      for (const each of operands.flat()) if (isCollection(each) && each.path) paths.add(each.path);
    }
    return [...paths].filter(
      ({ keys, children, isReadWhole }) => keys.length > 0 && (isReadWhole || children.size === 0),
    );
  }
}
