import { type Span, spanOfError, startOf } from "../../lib/files/span.js";
import { contentOf, OversizedFile, type TreeFile } from "../../lib/git/tree.js";
import type { FieldPath } from "../../lib/json.js";
import { formatBytes, LIMITS } from "../../lib/limits.js";
import { Allowance } from "../../lib/yaml/allowance.js";
import { documentTexts, orYamlError } from "../../lib/yaml/parse.js";
import { SyntaxTree } from "../../lib/yaml/syntax-tree.js";
import { YamlError } from "../../lib/yaml/text.js";

/** Why a Kustomization does not build. */
export interface BuildProblem {
  readonly rule: "build-failed" | "yaml-invalid";
  readonly cause: string;
  readonly help: string;
  /** The lines that cause it, if they are in files of the build. */
  readonly spans: readonly Span[];
  /** The field of the Flux Kustomization's spec that causes it, if any. */
  readonly specPath?: FieldPath;
  /** The error is in the text itself, so it does not depend on which objects the build has. */
  readonly isMalformed?: boolean;
  /** The listed resource that cannot be found or entered. */
  readonly absent?: string;
}

export type ErrorLocation = Pick<BuildProblem, "spans" | "specPath" | "absent">;

export function yamlProblem(path: string, file: TreeFile, error: YamlError): BuildProblem {
  const spans = [spanOfError(file, error)];
  const name = file.repoPath ?? path;
  if (error.overLimit) {
    const cause = `${name} was refused: ${error.message}`;
    return { rule: "build-failed", cause, help: "make the file smaller or simpler", spans };
  }
  const cause = `${name} is not valid YAML: ${error.message}`;
  return { rule: "yaml-invalid", cause, help: "correct the YAML here", isMalformed: true, spans };
}

export function oversizedProblem(path: string, file: TreeFile): BuildProblem {
  const cause = `${file.repoPath ?? path} was refused: it is larger than the limit of ${formatBytes(LIMITS.fileBytes)}`;
  return { rule: "build-failed", cause, help: "split the file", spans: [startOf(file)] };
}

export function isOversized(file: TreeFile): boolean {
  try {
    contentOf(file);
    return false;
  } catch (error) {
    if (error instanceof OversizedFile) return true;
    throw error;
  }
}

const ANCHOR = /(^|[\s[{,:])&\S/;
const ALIAS = /(^|[\s[{,:])\*\S/;
const DEEP_INDENTATION = new RegExp(`^[ ?:-]{${LIMITS.nesting}}`, "m");

export function mayHaveAliases(text: string): boolean {
  return ANCHOR.test(text) && ALIAS.test(text);
}

const BRACKET = /[[\]{}]/g;
const QUOTED_OR_BRACKET = /"[^"\n]*"|'[^'\n]*'|[[\]{}]/g;

function opensTooMany(text: string, tokens: RegExp): boolean {
  let depth = 0;
  for (const [token] of text.matchAll(tokens)) {
    if (token === "[" || token === "{") depth++;
    else if (token.length === 1 && depth > 0) depth--;
    if (depth > LIMITS.nesting) return true;
  }
  return false;
}

/** Prose and CEL have `&&` and `*.example.com`, so a `*` counts only if the name of an anchor follows it. */
function mayBindAlias(text: string): boolean {
  const namesAfter = (sign: RegExp): string[] => [...text.matchAll(sign)].map(([, name = ""]) => name);
  const anchors = new Set(namesAfter(/&(?=([\w-]+|\S))/g));
  return anchors.size > 0 && namesAfter(/\*(?=([\w-]+|\S))/g).some((name) => anchors.has(name));
}

/** Only a document with aliases, very deep indentation or very many open brackets can exceed a limit. */
function needsParsing(text: string): boolean {
  return (
    (mayBindAlias(text) && mayHaveAliases(text)) ||
    DEEP_INDENTATION.test(text) ||
    [BRACKET, QUOTED_OR_BRACKET].some((tokens) => opensTooMany(text, tokens))
  );
}

/** Finds YAML that would exhaust kustomize or helm, before either sees it. */
export function limitExceededBy(content: Buffer | string): YamlError | undefined {
  const documents = orYamlError(() => documentTexts(content));
  if (documents instanceof YamlError) return documents;
  const allowance = new Allowance();
  for (const document of documents) {
    const result = orYamlError(() => {
      allowance.admit(document);
      return needsParsing(document.text) && new SyntaxTree(document, allowance);
    });
    if (result instanceof YamlError && result.overLimit) return result;
  }
  return undefined;
}
