import type { Block, Command, Operand, Pipeline, TemplateNode } from "../../lib/go-template/syntax.js";
import { type Budget, malformed, unsupported } from "./not-expandable.js";
import { callFunction } from "./template-functions.js";
import { formatValue, isMap, isTrue, sortedEntries, type Value, type ValueMap } from "./template-value.js";

/** What one step costs in the budget, so that a loop that prints nothing ends too. */
const STEP_BYTES = 16;

interface Scope {
  /** Undefined at the top, where a template has only `inputs`. */
  readonly dot: Value | undefined;
  readonly variables: Map<string, Value>;
  readonly outer?: Scope;
}

/** Renders a parsed template for one set of inputs. A missing key is an error. Throws `NotExpandable`. */
export function renderTemplate(nodes: readonly TemplateNode[], inputs: ValueMap, budget: Budget): string {
  return new Rendering(inputs, budget).nodes(nodes, { dot: undefined, variables: new Map() });
}

class Rendering {
  private readonly inputs: ValueMap;
  private readonly budget: Budget;

  constructor(inputs: ValueMap, budget: Budget) {
    this.inputs = inputs;
    this.budget = budget;
  }

  nodes(nodes: readonly TemplateNode[], scope: Scope): string {
    this.budget.spend(STEP_BYTES);
    return nodes.map((node) => this.node(node, scope)).join("");
  }

  private node(node: TemplateNode, scope: Scope): string {
    if (typeof node === "string") return this.emit(node);
    if (node.kind === "template" || node.kind === "break" || node.kind === "continue")
      unsupported(`the ${node.kind} action`);
    if (node.kind !== "print") return this.block(node, inside(scope, scope.dot));
    const value = this.pipeline(node.pipeline, scope);
    if (node.pipeline.variables.length > 0) return "";
    return this.emit(value === null ? "<no value>" : formatValue(value));
  }

  private emit(text: string): string {
    this.budget.spend(1 + text.length);
    return text;
  }

  private block({ kind, pipeline, body, otherwise }: Block, scope: Scope): string {
    const value = this.pipeline(pipeline, scope);
    if (kind === "range" && typeof value !== "object") unsupported("range over anything but a list or a map");
    if (!isTrue(value)) return this.nodes(otherwise, scope);
    if (kind !== "range") return this.nodes(body, inside(scope, kind === "with" ? value : scope.dot));
    const entries: [Value, Value][] = Array.isArray(value)
      ? value.map((item, index) => [BigInt(index), item])
      : sortedEntries(isMap(value) ? value : {});
    const rounds = entries.map(([key, item]) => {
      bind(pipeline, pipeline.variables.length === 2 ? [key, item] : [item], scope);
      return this.nodes(body, inside(scope, item));
    });
    return rounds.join("");
  }

  private pipeline(pipeline: Pipeline, scope: Scope): Value {
    let piped: Value[] = [];
    for (const command of pipeline.commands) piped = [this.command(command, piped, scope)];
    bind(pipeline, piped, scope);
    return piped[0] ?? null;
  }

  private command([head, ...operands]: Command, piped: readonly Value[], scope: Scope): Value {
    if (head.kind !== "function" || head.fields.length > 0 || head.name === "inputs") {
      if (operands.length + piped.length > 0) malformed("something that is no function is given arguments");
      return this.operand(head, scope);
    }
    if (head.name === "and" || head.name === "or") return this.shortCircuit(head.name, operands, piped, scope);
    return callFunction(head.name, [...operands.map((operand) => this.operand(operand, scope)), ...piped], this.budget);
  }

  private shortCircuit(name: "and" | "or", operands: readonly Operand[], piped: readonly Value[], scope: Scope): Value {
    let value: Value = null;
    for (const operand of operands) {
      value = this.operand(operand, scope);
      if (isTrue(value) === (name === "or")) return value;
    }
    return piped.length > 0 ? (piped[0] ?? null) : value;
  }

  private operand(operand: Operand, scope: Scope): Value {
    this.budget.spend(STEP_BYTES);
    return operand.fields.reduce(fieldOf, this.term(operand, scope));
  }

  private term(term: Operand, scope: Scope): Value {
    switch (term.kind) {
      case "constant":
        return term.value;
      case "group":
        return this.pipeline(term.pipeline, scope);
      case "dot":
        return scope.dot === undefined ? unsupported("a . outside range and with") : scope.dot;
      case "variable":
        return declaring(term.name, scope).variables.get(term.name) ?? null;
      case "function":
        return term.name === "inputs" ? this.inputs : callFunction(term.name, [], this.budget);
    }
  }
}

function inside(outer: Scope, dot: Value | undefined): Scope {
  return { dot, variables: new Map(), outer };
}

function declaring(name: string, scope: Scope | undefined): Scope {
  if (!scope) return name === "$" ? unsupported("the variable $") : malformed(`the variable ${name} is not defined`);
  return scope.variables.has(name) ? scope : declaring(name, scope.outer);
}

function bind({ variables, declares }: Pipeline, values: readonly Value[], scope: Scope): void {
  for (const [index, name] of variables.entries()) {
    (declares ? scope : declaring(name, scope)).variables.set(name, values[index] ?? null);
  }
}

function fieldOf(value: Value, key: string): Value {
  return isMap(value) && Object.hasOwn(value, key) ? (value[key] ?? null) : malformed(`an input has no key ${key}`);
}
