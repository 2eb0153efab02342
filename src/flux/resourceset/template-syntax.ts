import { LIMITS } from "../../lib/limits.js";
import { malformed, unsupported } from "./not-expandable.js";
import { type Action, tokenize } from "./template-tokens.js";
import type { Value } from "./template-value.js";

type Term =
  | { readonly kind: "constant"; readonly value: Value }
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

export type TemplateNode = string | Block | { readonly kind: "print"; readonly pipeline: Pipeline };

const UNSUPPORTED_ACTIONS = ["define", "template", "block", "break", "continue"];
const CONSTANTS = new Map<string, Value>(Object.entries({ true: true, false: false, nil: null }));

// The lists that are still to be read are kept reversed, so that taking the next item is a `pop`.
type Unread = (string | Action)[];

/** Throws `NotExpandable`. */
export function parseTemplate(template: string): TemplateNode[] {
  const { nodes, closer } = parseNodes(tokenize(template).reverse(), 0);
  return closer ? malformed(`an ${closer[0]} has nothing to close`) : nodes;
}

function parseNodes(unread: Unread, depth: number): { nodes: TemplateNode[]; closer?: Action } {
  const nodes: TemplateNode[] = [];
  for (let piece = unread.pop(); piece !== undefined; piece = unread.pop()) {
    if (typeof piece === "string") nodes.push(piece);
    else if (piece[0] === "end" || piece[0] === "else") return { nodes, closer: piece };
    else nodes.push(parseAction(piece, unread, depth));
  }
  return { nodes };
}

function parseAction(action: Action, unread: Unread, depth: number): TemplateNode {
  const [kind = "", ...rest] = action;
  if (UNSUPPORTED_ACTIONS.includes(kind)) unsupported(`the ${kind} action`);
  const isBlock = kind === "if" || kind === "with" || kind === "range";
  const tokens = (isBlock ? rest : action).toReversed();
  const pipeline = parsePipeline(tokens, depth);
  if (tokens.length > 0) malformed("a ) has no (");
  if (!isBlock) return { kind: "print", pipeline };

  const { nodes: body, closer = [] } = parseNodes(unread, depth + 1);
  const [word, ...chained] = closer;
  if (word === "else" && (chained[0] === "if" || chained[0] === "with")) {
    return { kind, pipeline, body, otherwise: [parseAction(chained, unread, depth + 1)] };
  }
  const last = closer.join() === "else" ? parseNodes(unread, depth + 1) : { nodes: [], closer };
  return last.closer?.join() === "end"
    ? { kind, pipeline, body, otherwise: last.nodes }
    : malformed(`${kind} has no end`);
}

function parsePipeline(tokens: string[], depth: number): Pipeline {
  if (depth > LIMITS.nesting) unsupported(`actions nested deeper than ${LIMITS.nesting} levels`);
  const [, names, operator] = /^(\$\S*(?: , \$\S*)?) (:?=)(?: |$)/.exec(tokens.slice(-4).reverse().join(" ")) ?? [];
  const variables = names?.split(" , ") ?? [];
  tokens.length -= 2 * variables.length;
  const commands = [parseCommand(tokens, depth)];
  while (tokens.at(-1) === "|" && tokens.pop()) commands.push(parseCommand(tokens, depth));
  return { variables, declares: operator === ":=", commands };
}

function parseCommand(tokens: string[], depth: number): Command {
  const command: [Operand, ...Operand[]] = [parseOperand(tokens, depth)];
  while (!["|", ")", undefined].includes(tokens.at(-1))) command.push(parseOperand(tokens, depth));
  return command;
}

function parseOperand(tokens: string[], depth: number): Operand {
  const first = tokens.pop()?.trimStart() ?? "";
  const term = parseTerm(first, tokens, depth);
  const fields = /^\../.test(first) ? [first] : [];
  while (/^\../.test(tokens.at(-1) ?? "")) fields.push(...tokens.splice(-1));
  return { ...term, fields: fields.map((field) => field.slice(1)) };
}

function parseTerm(token: string, tokens: string[], depth: number): Term {
  if (token === "(") {
    const pipeline = parsePipeline(tokens, depth + 1);
    return tokens.pop() === ")" ? { kind: "group", pipeline } : malformed("a ( has no )");
  }
  if (token.startsWith(".")) return { kind: "dot" };
  if (token.startsWith("$")) return { kind: "variable", name: token };
  if (/^["`\d-]/.test(token)) return { kind: "constant", value: parseConstant(token) };
  if (CONSTANTS.has(token)) return { kind: "constant", value: CONSTANTS.get(token) ?? null };
  return /^[\p{L}_]/u.test(token) ? { kind: "function", name: token } : malformed("an action lacks a value");
}

function parseConstant(token: string): Value {
  if (token.startsWith("`")) return token.slice(1, -1);
  if (/^-?(0|[1-9]\d{0,17})$/.test(token)) return BigInt(token);
  if (/^-?\d+\.\d+$/.test(token)) return Number(token);
  if (!token.startsWith('"')) unsupported("a number that is not written in plain decimal");
  const escapes: Record<string, string> = { n: "\n", t: "\t", r: "\r", '"': '"', "\\": "\\" };
  return token
    .slice(1, -1)
    .replace(/\\(.)/g, (_, letter: string) => escapes[letter] ?? unsupported("a rare escape in a string"));
}
