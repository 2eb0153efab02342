import { LIMITS } from "../limits.js";
import { type Literal, parseLiteral } from "./literals.js";
import { type Action, TemplateSyntaxError } from "./tokens.js";

type Term =
  | { readonly kind: "constant"; readonly value: Literal }
  | { readonly kind: "function" | "variable"; readonly name: string }
  | { readonly kind: "dot" }
  | { readonly kind: "group"; readonly pipeline: Pipeline };

export type Operand = Term & { readonly fields: readonly string[] };
export type Command = readonly [Operand, ...Operand[]];

export interface Pipeline {
  /** The variables before `:=` or `=`. */
  readonly variables: readonly string[];
  readonly declares: boolean;
  readonly commands: readonly Command[];
}

export interface Block {
  readonly kind: "if" | "with" | "range";
  readonly pipeline: Pipeline;
  readonly body: readonly TemplateNode[];
  readonly otherwise: readonly TemplateNode[];
}

export type TemplateNode =
  | string
  | Block
  | { readonly kind: "print"; readonly pipeline: Pipeline }
  | { readonly kind: "template"; readonly name: string; readonly pipeline: Pipeline | undefined }
  | { readonly kind: "break" }
  | { readonly kind: "continue" };

export interface Template {
  readonly nodes: readonly TemplateNode[];
  /** The bodies of its `define` and `block` actions. */
  readonly definitions: ReadonlyMap<string, readonly TemplateNode[]>;
}

/** The template may be valid, but it is nested too deeply for preflux. */
export class TemplateTooDeep extends TemplateSyntaxError {}

// The lists that are still to be read are kept reversed, so that taking the next item is a `pop`.
interface Parsing {
  readonly unread: (string | Action)[];
  readonly definitions: Map<string, readonly TemplateNode[]>;
}

const FIELD = /^\.\D/;

function fail(cause: string): never {
  throw new TemplateSyntaxError(cause);
}

/** Parses what `tokenize` returns. Throws `TemplateSyntaxError`. */
export function parseTemplate(pieces: readonly (string | Action)[]): Template {
  const parsing: Parsing = { unread: pieces.toReversed(), definitions: new Map() };
  const { nodes, closer } = parseNodes(parsing, 0);
  return closer ? fail(`an ${closer[0]} has nothing to close`) : { nodes, definitions: parsing.definitions };
}

/** Go lets no such body replace an earlier definition of the same name. */
export function isBlank(nodes: readonly TemplateNode[]): boolean {
  return nodes.every((node) => typeof node === "string" && node.trim() === "");
}

function parseNodes(parsing: Parsing, depth: number): { nodes: TemplateNode[]; closer?: Action } {
  if (depth > LIMITS.nesting) tooDeep();
  const nodes: TemplateNode[] = [];
  for (let piece = parsing.unread.pop(); piece !== undefined; piece = parsing.unread.pop()) {
    if (piece === "") continue;
    if (typeof piece === "string") nodes.push(piece);
    else if (piece[0] === "end" || piece[0] === "else") return { nodes, closer: piece };
    else if (piece[0] === "define") parseDefinition(piece, parsing, depth);
    else nodes.push(parseAction(piece, parsing, depth));
  }
  return { nodes };
}

function tooDeep(): never {
  throw new TemplateTooDeep(`actions nested deeper than ${LIMITS.nesting} levels`);
}

function parseAction(action: Action, parsing: Parsing, depth: number): TemplateNode {
  const kind = action[0];
  if (kind === "if" || kind === "with" || kind === "range") return parseBlock(kind, action.slice(1), parsing, depth);
  if (kind === "break" || kind === "continue") return { kind };
  if (kind !== "template" && kind !== "block") return { kind: "print", pipeline: parseWhole(action, depth) };
  if (kind === "block") parseDefinition(action, parsing, depth);
  const pipeline = action.length > 2 ? parseWhole(action.slice(2), depth) : undefined;
  return { kind: "template", name: templateName(action), pipeline };
}

function templateName([kind, token = ""]: Action): string {
  const name = parseLiteral(token);
  return typeof name === "string" ? name : fail(`${kind} lacks a quoted name`);
}

function parseDefinition(action: Action, parsing: Parsing, depth: number): void {
  const name = templateName(action);
  const { nodes, closer } = parseNodes(parsing, depth + 1);
  if (closer?.join() !== "end") fail(`${action[0]} has no end`);
  if (!isBlank(nodes) || !parsing.definitions.has(name)) parsing.definitions.set(name, nodes);
}

function parseBlock(kind: Block["kind"], tokens: Action, parsing: Parsing, depth: number): Block {
  const pipeline = parseWhole(tokens, depth);
  const { nodes: body, closer = [] } = parseNodes(parsing, depth + 1);
  const [word, chained] = closer;
  if (word === "else" && (chained === "if" || chained === "with")) {
    return { kind, pipeline, body, otherwise: [parseBlock(chained, closer.slice(2), parsing, depth + 1)] };
  }
  const last = closer.join() === "else" ? parseNodes(parsing, depth + 1) : { nodes: [], closer };
  return last.closer?.join() === "end" ? { kind, pipeline, body, otherwise: last.nodes } : fail(`${kind} has no end`);
}

function parseWhole(action: Action, depth: number): Pipeline {
  const tokens = action.toReversed();
  const pipeline = parsePipeline(tokens, depth);
  return tokens.length > 0 ? fail("a ) has no (") : pipeline;
}

function parsePipeline(tokens: string[], depth: number): Pipeline {
  if (depth > LIMITS.nesting) tooDeep();
  const count = tokens.at(-2) === "," ? 2 : 1;
  const operator = tokens.at(-2 * count);
  const assigns = (operator === ":=" || operator === "=") && tokens.at(-1)?.[0] === "$";
  const variables = assigns ? tokens.splice(-2 * count).filter((token) => token[0] === "$") : [];
  const commands = [parseCommand(tokens, depth)];
  // Go allows a pipeline to end in a `|`.
  while (tokens.at(-1) === "|" && tokens.pop() && !endsPipeline(tokens)) commands.push(parseCommand(tokens, depth));
  return { variables: variables.reverse(), declares: assigns && operator === ":=", commands };
}

function endsPipeline(tokens: readonly string[]): boolean {
  return tokens.length === 0 || tokens.at(-1) === ")";
}

function parseCommand(tokens: string[], depth: number): Command {
  const command: [Operand, ...Operand[]] = [parseOperand(tokens, depth)];
  while (!endsPipeline(tokens) && tokens.at(-1) !== "|") command.push(parseOperand(tokens, depth));
  return command;
}

function parseOperand(tokens: string[], depth: number): Operand {
  const first = tokens.pop()?.trimStart() ?? "";
  const fields = FIELD.test(first) ? [first.slice(1)] : [];
  const operand = parseTerm(first, fields, tokens, depth);
  while (FIELD.test(tokens.at(-1) ?? "")) fields.push(tokens.pop()?.slice(1) ?? "");
  return operand;
}

function parseTerm(token: string, fields: readonly string[], tokens: string[], depth: number): Operand {
  if (token === "(") {
    const pipeline = parsePipeline(tokens, depth + 1);
    return tokens.pop() === ")" ? { kind: "group", pipeline, fields } : fail("a ( has no )");
  }
  if (token === "." || fields.length > 0) return { kind: "dot", fields };
  if (token[0] === "$") return { kind: "variable", name: token, fields };
  const value = parseLiteral(token);
  if (value !== undefined) return { kind: "constant", value, fields };
  return /^[\p{L}_]/u.test(token) ? { kind: "function", name: token, fields } : fail("an action lacks a value");
}
