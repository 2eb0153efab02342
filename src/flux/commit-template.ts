// The commit message template of an ImageUpdateAutomation (image-automation-controller, internal/source/source.go).

import {
  type Block,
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

/** The fields and methods of the template's data, by the path that leads to them. `[]` is an item of a list. */
const FIELDS: ReadonlyMap<string, readonly string[]> = new Map([
  ["", ["AutomationObject", "Changed", "Values"]],
  [".AutomationObject", ["Name", "Namespace", "String", "MarshalLog"]],
  [".Changed", ["FileChanges", "Changes", "Objects"]],
  [".Changed.Changes[]", ["OldValue", "NewValue", "Setter"]],
]);
const REMOVED = [".Updated", ".Changed.ImageResult"];

interface Use {
  readonly operand: Operand;
  /** The path in the template's data that dot stands for, if it is known. */
  readonly dot: string | undefined;
}

function rootOf({ operand, dot }: Use): string | undefined {
  if (operand.kind === "dot") return dot;
  return operand.kind === "variable" && operand.name === "$" ? "" : undefined;
}

function dotInside({ kind, pipeline }: Block, dot: string | undefined): string | undefined {
  if (kind === "if") return dot;
  const [operand, ...rest] = pipeline.commands.flat();
  const root = operand && rest.length === 0 ? rootOf({ operand, dot }) : undefined;
  if (!operand || root === undefined) return undefined;
  return [root, ...operand.fields].join(".") + (kind === "range" ? "[]" : "");
}

function* usesInPipeline(pipeline: Pipeline | undefined, dot: string | undefined): Generator<Use> {
  for (const operand of pipeline?.commands.flat() ?? []) {
    yield { operand, dot };
    if (operand.kind === "group") yield* usesInPipeline(operand.pipeline, dot);
  }
}

function* usesIn(nodes: readonly TemplateNode[], dot: string | undefined): Generator<Use> {
  for (const node of nodes) {
    if (typeof node === "string" || !("pipeline" in node)) continue;
    yield* usesInPipeline(node.pipeline, dot);
    if (!("body" in node)) continue;
    yield* usesIn(node.body, dotInside(node, dot));
    yield* usesIn(node.otherwise, dot);
  }
}

function faultOf(use: Use, { commitTemplateHasUpdated }: Behaviours): string | undefined {
  const { operand } = use;
  if (operand.kind === "function")
    return UNAVAILABLE.test(operand.name) ? `the function ${operand.name} is not available there` : undefined;
  let parent = rootOf(use);
  if (parent === undefined) return undefined;
  for (const field of operand.fields) {
    const path: string = `${parent}.${field}`;
    if (REMOVED.includes(path)) return commitTemplateHasUpdated ? undefined : `Flux 2.7 removed ${path}`;
    const known = FIELDS.get(parent);
    if (known && !known.includes(field)) {
      const meant = nearest(field, known);
      return `its data has no field ${path}${meant ? `, only ${parent}.${meant}` : ""}`;
    }
    parent = path;
  }
  return undefined;
}

/** Why the template cannot run, if it cannot. */
export function commitTemplateFault(template: string, behaviours: Behaviours): string | undefined {
  try {
    const uses = [...usesIn(parseTemplate(tokenize(template)).nodes, "")];
    return uses.map((use) => faultOf(use, behaviours)).find(Boolean);
  } catch (error) {
    if (!(error instanceof TemplateSyntaxError)) throw error;
    return error instanceof TemplateTooDeep ? undefined : `it does not parse: ${error.message}`;
  }
}
