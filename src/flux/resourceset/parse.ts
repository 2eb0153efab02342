import type { TemplateNode } from "../../lib/go-template/syntax.js";
import { parseTemplate, TemplateTooDeep } from "../../lib/go-template/syntax.js";
import type { Action } from "../../lib/go-template/tokens.js";
import { TemplateSyntaxError, tokenize } from "../../lib/go-template/tokens.js";
import { malformed, unsupported } from "./not-expandable.js";

const UNSUPPORTED_ACTIONS = ["define", "template", "block", "break", "continue"];

/** Parses a template of a ResourceSet, whose delimiters are `<<` and `>>`. Throws `NotExpandable`. */
export function parseResourceTemplate(text: string): readonly TemplateNode[] {
  try {
    const pieces = tokenize(text, ["<<", ">>"]);
    for (const piece of pieces) if (typeof piece !== "string") refuseUnsupported(piece);
    return parseTemplate(pieces).nodes;
  } catch (error) {
    if (error instanceof TemplateTooDeep) unsupported(error.message);
    if (error instanceof TemplateSyntaxError) malformed(error.message);
    throw error;
  }
}

function refuseUnsupported(action: Action): void {
  if (UNSUPPORTED_ACTIONS.includes(action[0] ?? "")) unsupported(`the ${action[0]} action`);
  for (const token of action) {
    if (token[0] === "'") unsupported("a character constant");
    if (token[0] === '"' && token.replace(/\\[ntr"\\]/g, "").includes("\\")) unsupported("a rare escape in a string");
    if (/^ ?[+-]?\.?\d/.test(token) && !/^-?(0|[1-9]\d{0,17}|\d+\.\d+)$/.test(token)) {
      unsupported("a number that is not written in plain decimal");
    }
  }
}
