// The commit message template of an ImageUpdateAutomation (image-automation-controller, internal/source/source.go).

import {
  type Operand,
  type Pipeline,
  parseTemplate,
  type TemplateNode,
  TemplateTooDeep,
} from "../lib/go-template/syntax.js";
import { TemplateSyntaxError, tokenize } from "../lib/go-template/tokens.js";
import { nearest } from "../lib/nearest.js";
import type { Behaviours } from "./versions/behaviours.js";

/** Sprig leaves these out of its hermetic functions, and the last few exist only in Helm. */
const UNAVAILABLE =
  /^(now|date|date_?[iI]n_?[zZ]one|date_?[mM]odify|htmlDate(InZone)?|rand(Alpha(Num)?|Ascii|Numeric|Bytes)|uuidv4|env|expandenv|getHostByName|toYaml|fromYaml|include|tpl|required|lookup)$/;

interface Use {
  readonly operand: Operand;
  /** Dot is still the template's data. */
  readonly isAtTop: boolean;
}

function* usesInPipeline(pipeline: Pipeline | undefined, isAtTop: boolean): Generator<Use> {
  for (const operand of pipeline?.commands.flat() ?? []) {
    yield { operand, isAtTop };
    if (operand.kind === "group") yield* usesInPipeline(operand.pipeline, isAtTop);
  }
}

function* usesIn(nodes: readonly TemplateNode[], isAtTop: boolean): Generator<Use> {
  for (const node of nodes) {
    if (typeof node === "string" || !("pipeline" in node)) continue;
    yield* usesInPipeline(node.pipeline, isAtTop);
    if (!("body" in node)) continue;
    yield* usesIn(node.body, isAtTop && node.kind === "if");
    yield* usesIn(node.otherwise, isAtTop);
  }
}

function faultOf({ operand, isAtTop }: Use, { commitTemplateHasUpdated }: Behaviours): string | undefined {
  if (operand.kind === "function")
    return UNAVAILABLE.test(operand.name) ? `the function ${operand.name} is not available there` : undefined;
  const isData = operand.kind === "dot" ? isAtTop : operand.kind === "variable" && operand.name === "$";
  const [first, second] = isData ? operand.fields : [];
  if (first === undefined) return undefined;
  if (first === "Updated" || (first === "Changed" && second === "ImageResult")) {
    const field = first === "Updated" ? ".Updated" : ".Changed.ImageResult";
    return commitTemplateHasUpdated ? undefined : `Flux 2.7 removed ${field}`;
  }
  const unknownField = (field: string | undefined, parent: string, known: readonly string[]): string | undefined => {
    if (field === undefined || known.includes(field)) return undefined;
    const meant = nearest(field, known);
    return `its data has no field ${parent}.${field}${meant ? `, only ${parent}.${meant}` : ""}`;
  };
  return first === "Changed"
    ? unknownField(second, ".Changed", ["FileChanges", "Changes", "Objects"])
    : unknownField(first, "", ["AutomationObject", "Changed", "Values"]);
}

/** Why the template cannot run, if it cannot. */
export function commitTemplateFault(template: string, behaviours: Behaviours): string | undefined {
  try {
    const uses = [...usesIn(parseTemplate(tokenize(template)).nodes, true)];
    return uses.map((use) => faultOf(use, behaviours)).find(Boolean);
  } catch (error) {
    if (!(error instanceof TemplateSyntaxError)) throw error;
    return error instanceof TemplateTooDeep ? undefined : `it does not parse: ${error.message}`;
  }
}
