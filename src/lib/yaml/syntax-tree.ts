import { isAlias, isCollection, isNode, isPair, isScalar, type Node, parseDocument, type YAMLError } from "yaml";
import { LIMITS } from "../limits.js";
import type { Allowance } from "./allowance.js";
import { indentContinuations } from "./reindent.js";
import { type DocumentText, positionIn, TooManyAliases, YamlError } from "./text.js";

const PARSE_OPTIONS = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const;
const MOST_ERRORS_TO_REPAIR = 10_000;
/** Mistakes from pasting text from a web page, for which the parser's own errors are unhelpful. */
const PASTE_MISTAKES: readonly (readonly [RegExp, string])[] = [
  [/(^ *-?|:)\u00a0/, "a no-break space stands where a plain space is needed"],
  [/^```/, "a Markdown code fence is left in it"],
];

/** How large a node is with its aliases written out. */
interface Extent {
  readonly nodes: number;
  readonly levels: number;
}

/** An alias inside its own anchor never ends. */
const ENDLESS: Extent = { nodes: Infinity, levels: 0 };

/** Undefined for text that is nested so deeply that the parser runs out of stack. */
function parse(text: string): { root: unknown; errors: YAMLError[] } | undefined {
  // Damaged text may yield an error for each token, and stack traces are most of their cost.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const { contents, errors } = parseDocument(text, PARSE_OPTIONS);
    if (errors.some(({ code }) => code === "RESOURCE_EXHAUSTION")) return undefined;
    // The Go readers take a comment right after a quote or a bracket.
    return {
      root: contents,
      errors: errors.filter(({ message }) => !message.startsWith("Comments must be separated")),
    };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** The nodes of one document, known to be within the limits, with each alias bound to its anchor. */
export class SyntaxTree implements DocumentText {
  readonly root: unknown;
  readonly text: string;
  readonly firstLine: number;
  private readonly allowance: Allowance;
  private readonly anchors = new Map<string, { node: Node; extent: Extent }>();
  private readonly aliasTargets = new Map<unknown, Node>();
  private unboundAlias: Node | undefined;

  /**
   * Throws `YamlError`. An exceeded limit is reported before a syntax error, since the Go tools may accept the syntax.
   */
  constructor(source: DocumentText, allowance: Allowance) {
    this.allowance = allowance;
    this.firstLine = source.firstLine;
    this.text = source.text;
    const parsed = parse(source.text);
    if (!parsed) throw this.tooDeep(undefined);
    const { root, errors } = parsed;
    const mayRepair = errors.length > 0 && errors.length <= MOST_ERRORS_TO_REPAIR;
    const reindented = mayRepair ? indentContinuations(source.text) : source.text;
    const repaired = reindented === source.text ? undefined : parse(reindented);
    const isRepaired = repaired?.errors.length === 0;
    if (isRepaired) this.text = reindented;
    this.root = isRepaired ? repaired.root : root;
    this.measure(this.root, 0);
    if (errors[0] && !isRepaired) throw this.syntaxError(errors[0]);
    if (this.unboundAlias)
      throw this.errorAt(this.unboundAlias, "an alias refers to no anchor before it in this document");
  }

  resolve(node: unknown): unknown {
    return this.aliasTargets.get(node) ?? node;
  }

  positionAt(offset: number): { line: number; column: number } {
    return positionIn(this, offset);
  }

  errorAt(node: unknown, message: string, overLimit = false): YamlError {
    return new YamlError(message, this.positionAt(rangeOf(node)?.[0] ?? 0), overLimit);
  }

  /** Binds each alias to the latest anchor of its name before it, and counts what it adds without expanding it. */
  private measure(node: unknown, depth: number): Extent {
    if (depth > LIMITS.nesting) throw this.tooDeep(node);
    if (isAlias(node)) return this.bind(node, node.source, depth);
    const anchor = isNode(node) && node.anchor ? { node, extent: ENDLESS } : undefined;
    if (anchor) this.anchors.set(anchor.node.anchor ?? "", anchor);
    // A long string weighs more than one node: a few aliases of it can fill memory too.
    const extent = { nodes: isScalar(node) ? 1 + (String(node.value).length >> 7) : 1, levels: 0 };
    for (const item of isCollection(node) ? node.items : []) {
      for (const child of isPair(item) ? [item.key, item.value] : [item]) {
        const { nodes, levels } = this.measure(child, depth + 1);
        extent.nodes += nodes;
        extent.levels = Math.max(extent.levels, levels + 1);
      }
    }
    if (anchor) anchor.extent = extent;
    return extent;
  }

  private bind(alias: Node, name: string, depth: number): Extent {
    const anchor = this.anchors.get(name);
    if (!anchor) {
      this.unboundAlias ??= alias;
      return { nodes: 1, levels: 0 };
    }
    this.aliasTargets.set(alias, anchor.node);
    this.allowance.aliasNodes += anchor.extent.nodes;
    if (this.allowance.aliasNodes > LIMITS.aliasNodes)
      throw new TooManyAliases(
        `its aliases expand to more than the limit of ${LIMITS.aliasNodes} nodes`,
        this.errorAt(alias, ""),
        true,
      );
    if (depth + anchor.extent.levels > LIMITS.nesting) throw this.tooDeep(alias);
    return anchor.extent;
  }

  private tooDeep(node: unknown): YamlError {
    return this.errorAt(node, `it is nested deeper than the limit of ${LIMITS.nesting} levels`, true);
  }

  private syntaxError({ message, pos }: YAMLError): YamlError {
    // The parser quotes the offending text after a colon, and that text may be part of a Secret.
    const cause = message.replace(/(?::| \(|, but found) .*$| \\.*$|(?<=character) (?![a-z]).*$/s, "");
    const at = this.positionAt(Math.min(pos[0], this.text.trimEnd().length));
    const line = this.text.split("\n")[at.line - this.firstLine] ?? "";
    const [, pasted] = PASTE_MISTAKES.find(([pattern]) => pattern.test(line)) ?? [];
    return new YamlError(pasted ?? cause.charAt(0).toLowerCase() + cause.slice(1), at);
  }
}

export function rangeOf(node: unknown): [number, number] | undefined {
  return isNode(node) && node.range ? [node.range[0], node.range[1]] : undefined;
}
