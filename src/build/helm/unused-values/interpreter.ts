import { remember } from "../../../lib/collections.js";
import type { Block, Command, Operand, Pipeline, Template, TemplateNode } from "../../../lib/go-template/syntax.js";
import { parseTemplate } from "../../../lib/go-template/syntax.js";
import { TemplateSyntaxError, tokenize } from "../../../lib/go-template/tokens.js";
import { LIMITS } from "../../../lib/limits.js";
import {
  ANY_SCALAR,
  type Collection,
  isCollection,
  isSerialized,
  stringsOf,
  type TemplateText,
  UNKNOWN,
  union,
  unionOf,
  type Value,
} from "./abstract-value.js";
import { applyFunction, applyMethod, PLAIN_METHODS } from "./functions.js";
import { CannotFollow, type Heap } from "./heap.js";
import { Lookups } from "./lookups.js";
import { Output } from "./output.js";
import { Variables } from "./variables.js";

export type Body = readonly TemplateNode[];

/** The bodies that a template's name may stand for, or undefined if it may be defined in a chart that is missing. */
export type FindTemplates = (name: string) => readonly Body[] | undefined;

interface Frame {
  readonly body: Body;
  readonly argument: Value;
  readonly variables: Variables;
  readonly output: Output;
}

/** A longer list is followed once for all its items, and not item by item. */
const MAX_UNROLLED = 12;
/** Blocks and calls inside one another, well within the size of the JavaScript stack. */
const MAX_DEPTH = LIMITS.nesting;

/** Runs the templates of one chart on abstract values, taking both sides of every branch. Throws `CannotFollow`. */
export class Interpreter {
  readonly lookups = new Lookups();
  private readonly heap: Heap;
  private readonly context: Value;
  private readonly findTemplates: FindTemplates;
  private readonly frames: Frame[] = [];
  private readonly parsed = new Map<TemplateText, Template>();
  /** What the strings given to `tpl` define. */
  private readonly definitions = new Map<string, Body>();
  private depth = 0;

  /** `context` is the `.` of the chart's template files. */
  constructor(heap: Heap, context: Value, findTemplates: FindTemplates) {
    this.heap = heap;
    this.context = context;
    this.findTemplates = findTemplates;
  }

  render(body: Body): void {
    this.heap.readScalar(this.call(body, this.context));
  }

  private call(body: Body, argument: Value): Value {
    const callers = this.frames.filter((frame) => frame.body === body);
    if (callers.some((frame) => frame.argument === argument)) return ANY_SCALAR;
    if (callers.length > 1) return this.cutRecursion(argument);
    const variables = new Variables(argument);
    const frame: Frame = { body, argument, variables, output: new Output(this.heap, variables) };
    this.frames.push(frame);
    this.nodes(body, argument, frame);
    this.frames.pop();
    return frame.output.result();
  }

  /** The deeper calls may do anything with their argument, but the outer ones have shown what they read of the context. */
  private cutRecursion(argument: Value): Value {
    const text = this.heap.readWhole(argument, this.context);
    const isRunning = (each: TemplateText): boolean => this.frames.some(({ body }) => body === this.parse(each).nodes);
    const waiting = this.heap.templatesIn(text).filter((each) => !isRunning(each));
    return union(text, this.tpl(waiting, this.context));
  }

  private include(names: Value, argument: Value): Value {
    const results = stringsOf(names).flatMap((name) => {
      const defined = this.definitions.get(name);
      const bodies = this.findTemplates(name)?.concat(defined ? [defined] : []);
      return bodies?.map((body) => this.call(body, argument)) ?? [this.heap.readWhole(argument)];
    });
    return results.length > 0 ? unionOf(results) : ANY_SCALAR;
  }

  private tpl(text: Value, context: Value): Value {
    const results = this.heap.templatesIn(text).map((each) => {
      const { nodes, definitions } = this.parse(each);
      for (const [name, body] of definitions) this.definitions.set(name, body);
      return this.heap.readScalar(this.call(nodes, context));
    });
    const serialized = text.filter(isSerialized);
    return unionOf([serialized, ANY_SCALAR, ...results]);
  }

  private parse(template: TemplateText): Template {
    return remember(this.parsed, template, () => {
      this.heap.spend(template.text.length >> 4);
      try {
        return parseTemplate(tokenize(template.text));
      } catch (error) {
        if (!(error instanceof TemplateSyntaxError)) throw error;
        // It may be one piece of a template that is put together from several, so each value that it names is read.
        const named = template.text.match(/\.Values(\.[A-Za-z_]\w*(?![\w\0]))*/g) ?? [];
        return parseTemplate(tokenize(named.map((path) => `{{ toYaml ${path} }}`).join("")));
      }
    });
  }

  private nodes(nodes: Body, dot: Value, frame: Frame): void {
    if (++this.depth > MAX_DEPTH) throw new CannotFollow(`its templates nest deeper than ${MAX_DEPTH} levels`);
    this.heap.spend(1 + nodes.length);
    for (const node of nodes) {
      if (typeof node === "string") frame.output.write(node);
      else if (node.kind === "break" || node.kind === "continue") frame.variables.maySkip = true;
      else if (node.kind === "template") {
        const argument = (): Value => (node.pipeline ? this.pipeline(node.pipeline, dot, frame) : []);
        frame.output.print(this.lookups.action(() => this.include([node.name], argument())));
      } else if (node.kind === "print") {
        const value = this.lookups.action(() => this.pipeline(node.pipeline, dot, frame));
        if (node.pipeline.variables.length === 0) frame.output.print(value);
      } else frame.variables.scoped(() => this.block(node, dot, frame));
    }
    this.depth--;
  }

  private block(block: Block, dot: Value, frame: Frame): void {
    const { kind, pipeline } = block;
    this.heap.spend(frame.variables.all.length >> 2);
    this.lookups.action(
      () => (kind === "range" ? this.commands(pipeline, dot, frame) : this.pipeline(pipeline, dot, frame)),
      (value) => this.branches(block, value, dot, frame),
    );
  }

  private branches(block: Block, value: Value, dot: Value, frame: Frame): void {
    const { kind, body, otherwise } = block;
    const skip = (): void => this.nodes(otherwise, dot, frame);
    if (kind !== "range") {
      frame.variables.eitherOf([() => this.nodes(body, kind === "with" ? value : dot, frame), skip]);
      return;
    }
    const tuples = value.filter(isCollection).filter(({ length = 0 }) => length > 0 && length <= MAX_UNROLLED);
    if (tuples.length > 0 && tuples.length === value.length) {
      frame.variables.eitherOf(tuples.map((tuple) => () => this.unroll(block, tuple, frame)));
    } else frame.variables.eitherOf([() => frame.output.repeating(() => this.loop(block, value, frame)), skip]);
  }

  private unroll(block: Block, tuple: Collection, frame: Frame): void {
    for (const key of [...(tuple.entries?.keys() ?? [])]) this.round(block, [key], this.heap.get([tuple], key), frame);
  }

  /** Follows the body once for all items, and again while one round changes what the next one reads. */
  private loop(block: Block, value: Value, frame: Frame): void {
    for (let round = 1; ; round++) {
      const before = frame.variables.all.map((variable) => ({ variable, ...variable }));
      const keys = block.pipeline.variables.length === 2 ? this.heap.keys(value) : [];
      const items = union(this.heap.items(value), value.some((each) => typeof each === "string") ? ANY_SCALAR : []);
      const isStale = this.heap.changesWhatItRead(() => this.round(block, keys, items, frame));
      const carried = before.flatMap(({ variable, value: old, reads }) => {
        const added = variable.value.filter((each) => !old.includes(each));
        variable.value = union(old, added);
        if (variable.reads === reads || added.length === 0) return [];
        // Later rounds may compute yet other strings.
        if (round > 1 && added.some((each) => typeof each === "string"))
          variable.value = union(variable.value, ANY_SCALAR);
        return added;
      });
      if (round === 1 && (isStale || carried.length > 0)) continue;
      // A variable that still moves on to new paths walks down the values to any depth.
      this.heap.readWhole(carried.filter((each) => isCollection(each) && each.path));
      return;
    }
  }

  private round({ pipeline, body }: Block, key: Value, item: Value, frame: Frame): void {
    frame.variables.scoped(() => {
      this.bind(pipeline, pipeline.variables.length === 2 ? [key, item] : [item], frame);
      this.nodes(body, item, frame);
    });
  }

  private bind({ variables, declares }: Pipeline, values: readonly Value[], frame: Frame): void {
    for (const [index, name] of variables.entries()) {
      frame.variables.bind(name, values[index] ?? [], declares);
      this.lookups.assign(frame.variables.find(name));
    }
  }

  private pipeline(pipeline: Pipeline, dot: Value, frame: Frame): Value {
    const value = this.commands(pipeline, dot, frame);
    this.bind(pipeline, [value], frame);
    return value;
  }

  private commands({ commands }: Pipeline, dot: Value, frame: Frame): Value {
    let piped: Value | undefined;
    for (const command of commands) {
      piped = this.command(command, piped, dot, frame);
      this.lookups.see(piped);
    }
    return piped ?? [];
  }

  private command(command: Command, piped: Value | undefined, dot: Value, frame: Frame): Value {
    const head = command[0];
    if (command.length === 1 && !piped) return this.operand(head, dot, frame);
    const args = command.slice(1).map((operand) => this.operand(operand, dot, frame));
    if (piped) args.push(piped);
    this.heap.spend(args.reduce((sum, arg) => sum + arg.length, 1));
    if (head.kind !== "function" || head.fields.length > 0) {
      const receiver = this.operand({ ...head, fields: head.fields.slice(0, -1) }, dot, frame);
      return applyMethod(this.heap, receiver, head.fields.at(-1) ?? "", args);
    }
    if (head.name === "lookup") this.lookups.call(frame.body);
    if (head.name === "include") return this.include(args[0] ?? [], args[1] ?? []);
    if (head.name === "tpl") return this.tpl(args[0] ?? [], args[1] ?? []);
    return applyFunction(this.heap, head.name, args);
  }

  private operand(operand: Operand, dot: Value, frame: Frame): Value {
    let value = this.term(operand, dot, frame);
    for (const field of operand.fields) {
      const entry = this.heap.get(value, field);
      value = PLAIN_METHODS.has(field) ? union(entry, applyMethod(this.heap, value, field, [])) : entry;
    }
    this.lookups.see(value);
    return value;
  }

  private term(term: Operand, dot: Value, frame: Frame): Value {
    switch (term.kind) {
      case "constant":
        return [typeof term.value === "string" || typeof term.value === "bigint" ? String(term.value) : UNKNOWN];
      case "group":
        return this.pipeline(term.pipeline, dot, frame);
      case "dot":
        return dot;
      case "variable":
        this.lookups.read(frame.variables.find(term.name));
        return frame.variables.read(term.name);
      case "function":
        return applyFunction(this.heap, term.name, []);
    }
  }
}
