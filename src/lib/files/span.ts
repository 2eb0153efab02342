import { remember } from "../collections.js";
import { contentOf, OversizedFile, type TreeFile } from "../git/tree.js";
import type { FieldPath } from "../json.js";
import type { Field, YamlDocument } from "../yaml/document.js";
import { readableDocuments } from "../yaml/parse.js";
import type { Dialect } from "../yaml/scalars.js";
import { decodeText, type YamlError } from "../yaml/text.js";

/** Part of one line in one version of a file. */
export interface Span {
  readonly file: TreeFile;
  readonly line: number;
  readonly column: number;
  /** Zero means the rest of the line. */
  readonly width: number;
}

export function startOf(file: TreeFile): Span {
  return { file, line: 1, column: 1, width: 0 };
}

export function spanOfError(file: TreeFile, error: YamlError): Span {
  return { file, line: error.line, column: error.column, width: 0 };
}

/** The span of a field's value if that fits on the key's line, and otherwise of its key. */
export function spanOfField(file: TreeFile, field: Field, part: "key" | "value" = "value"): Span {
  const onValue = part === "value" && field.valueWidth > 0 && field.value.line === field.key.line;
  return onValue ? { file, ...field.value, width: field.valueWidth } : { file, ...field.key, width: field.keyWidth };
}

const texts = new WeakMap<TreeFile, string>();
const lines = new WeakMap<TreeFile, readonly string[]>();

/** A file's text, or "" if it is absent or too large. The code that builds from the file reports that. */
export function textOf(file: TreeFile | undefined): string {
  try {
    return file?.type === "file" ? remember(texts, file, () => decodeText(contentOf(file))) : "";
  } catch (error) {
    if (error instanceof OversizedFile) return "";
    throw error;
  }
}

/** Split once, because one file may have thousands of findings. */
export function linesOf(file: TreeFile): readonly string[] {
  return remember(lines, file, () => textOf(file).split("\n"));
}

const parsed = new WeakMap<TreeFile, Map<Dialect, YamlDocument[]>>();

/** The documents of a file that parse. */
export function documentsOf(file: TreeFile, dialect: Dialect): YamlDocument[] {
  const byDialect = remember(parsed, file, () => new Map<Dialect, YamlDocument[]>());
  return remember(byDialect, dialect, () => readableDocuments(textOf(file), dialect));
}

/** A field in a file that holds one document, such as Chart.yaml, a values file or a kustomization file. */
export function spanInFile(file: TreeFile, path: FieldPath, part: "key" | "value" = "value"): Span {
  const [document] = documentsOf(file, "go");
  return document ? spanOfField(file, document.field(path), part) : startOf(file);
}
